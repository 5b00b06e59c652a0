// One launch as the checks see it: the memory that it may reach, and the names of all that.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "driver/hal/argument_block.h"
#include "driver/hal/queue.h"
#include "hardware/batch_checks.h"
#include "support/checks/records.h"

namespace cruller::i915 {

// It keeps no memory alive.
class CheckedWalker {
 public:
  CheckedWalker(const hal::Dispatch& dispatch, const hal::Launch& launch);

  const program::Kernel& kernel() const { return executable_->program().kernels[kernel_index_]; }
  const hardware::WalkerBounds& bounds() const { return bounds_; }

  // Null unless the program was built with -g.
  const program::SourceLine* LineAt(uint32_t code_offset_bytes) const;
  SourcePlace PlaceAt(uint32_t code_offset_bytes) const;

  // `node_text` is for a fault that is neither an access nor a barrier.
  Finding Describe(const hardware::ThreadFault& fault, const std::string& node_text) const;

 private:
  // Memory that the user knows by a name.
  struct Region {
    std::string name;
    hardware::BadAccess::Memory memory;
    hardware::Bound bound;
  };

  void AddGlobal(std::string name, const hal::BufferRef& buffer, bool is_output);
  void AddLocal(std::string name, hardware::Bound bound);
  std::string DescribeWorkItem(const hardware::ThreadPlace& place) const;
  const program::Variable* NotedVariable(const hardware::BadAccess& access) const;
  std::string DescribeMemory(const hardware::BadAccess& access, bool with_size) const;
  std::string DescribeAccess(const hardware::BadAccess& access) const;

  std::shared_ptr<hal::Executable> executable_;
  uint32_t kernel_index_;
  bool is_general_;
  hal::Launch launch_;
  std::array<uint32_t, 3> enqueued_group_size_;
  hal::Size3 first_item_ = {};  // The global ID of the launch's first work-item.
  std::vector<Region> regions_;
  std::vector<hal::Size3> image_extents_;  // By binding.
  hardware::WalkerBounds bounds_;
};

}  // namespace cruller::i915
