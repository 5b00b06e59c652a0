// A program on one GPU. NVIDIA's driver compiles each kernel's PTX when the kernel is first needed.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "driver/cuda/context.h"
#include "driver/hal/resources.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Executable : public hal::Executable {
 public:
  static absl::StatusOr<std::shared_ptr<Executable>> Create(
      const Context& context, std::shared_ptr<const program::Program> program);

  const program::Program& program() const override { return *program_; }
  absl::StatusOr<hal::KernelLimits> Limits(uint32_t kernel_index) override;

  // The context must be current.
  absl::StatusOr<FunctionHandle> Function(uint32_t kernel_index);
  DeviceAddress data_address() const { return data_ ? data_->device_address() : 0; }

 private:
  struct LoadedKernel {
    explicit LoadedKernel(const Context& context) : module(context) {}

    Mutex mutex;
    Owned<ModuleHandle, &Library::cuModuleUnload> module;
    FunctionHandle function = {};
  };

  Executable(const Context& context, std::shared_ptr<const program::Program> program);
  absl::Status LoadData();
  absl::Status LoadModule(const program::Kernel& kernel, ModuleHandle* module) const;

  const Context& context_;
  const std::shared_ptr<const program::Program> program_;
  std::shared_ptr<hal::Memory> data_;
  std::deque<LoadedKernel> kernels_;
};

}  // namespace cruller::cuda
