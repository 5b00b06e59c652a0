// For a render node that checks accesses: gives it each kernel's bounds, and puts names to a fault.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "driver/hal/argument_block.h"
#include "driver/hal/queue.h"
#include "hardware/batch_checks.h"

namespace cruller::i915 {

// Those of one batch.
class Checks {
 public:
  // To be called before a launch is encoded, with the number of walkers that the batch has so far.
  void SetWalker(size_t place, const hal::Dispatch& dispatch, const hal::Launch& launch);

  const std::shared_ptr<hardware::BatchChecks>& shared() const { return shared_; }

  // The batch's fault in the program's terms. Empty if it had none.
  std::string Explain() const;

 private:
  // Memory that the user knows by a name. It keeps nothing alive.
  struct Region {
    std::string name;
    hardware::BadAccess::Memory memory;
    hardware::Bound bound;
  };

  struct Walker {
    std::shared_ptr<hal::Executable> executable;
    uint32_t kernel_index = 0;
    hal::Launch launch = {};
    hal::Size3 first_item = {};  // The global ID of the launch's first work-item.
    std::array<uint32_t, 3> enqueued_group_size = {};
    std::vector<Region> regions;
    std::vector<hal::Size3> image_extents;  // By binding.

    const program::Kernel& kernel() const { return executable->program().kernels[kernel_index]; }
    std::string DescribeAccess(const hardware::BadAccess& access) const;
    std::string DescribeWorkItem(const hardware::ThreadFault& fault) const;
  };

  static std::vector<Region> RegionsOf(const hal::Dispatch& dispatch);

  std::shared_ptr<hardware::BatchChecks> shared_ = std::make_shared<hardware::BatchChecks>();
  std::vector<Walker> walkers_;
};

}  // namespace cruller::i915
