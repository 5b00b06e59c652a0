// A program on one GPU. NVIDIA's driver compiles each kernel's PTX when the kernel is first needed.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>

#include "driver/cuda/memory/pools.h"
#include "driver/cuda/module.h"
#include "driver/hal/device.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Executable : public hal::Executable {
 public:
  static absl::StatusOr<std::shared_ptr<Executable>> Create(
      Pools& pools, const hal::DeviceInfo& device, std::shared_ptr<const program::Program> program);

  const program::Program& program() const override { return *program_; }
  absl::StatusOr<hal::KernelLimits> Limits(uint32_t kernel_index) override;
  std::string Log() override;

  struct Entry {
    FunctionHandle function = {};
    hal::KernelLimits limits;
  };
  // Loads the kernel, the first time.
  absl::StatusOr<Entry> EntryOf(uint32_t kernel_index);
  DeviceAddress data_address() const { return data_ ? data_->get() : 0; }

 private:
  struct LoadedKernel {
    explicit LoadedKernel(const Context& context) : module(context), tight_module(context) {}

    Mutex mutex;
    OwnedModule module, tight_module;
    Entry entry;
    std::string log;
  };

  Executable(Pools& pools, const hal::DeviceInfo& device,
             std::shared_ptr<const program::Program> program);
  absl::Status LoadData();
  absl::Status Load(const program::Kernel& kernel, LoadedKernel& loaded) const;
  absl::StatusOr<FunctionHandle> Tighten(const program::Kernel& kernel, FunctionHandle function,
                                         LoadedKernel& loaded) const;

  Pools& pools_;
  const Context& context_;
  const hal::DeviceInfo& device_;
  const std::shared_ptr<const program::Program> program_;
  std::shared_ptr<DeviceBlock> data_;
  std::deque<LoadedKernel> kernels_;
};

}  // namespace cruller::cuda
