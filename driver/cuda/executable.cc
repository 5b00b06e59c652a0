#include "driver/cuda/executable.h"

#include <array>
#include <utility>
#include <vector>

#include "driver/cuda/memory.h"
#include "driver/hal/argument_block.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::cuda {

absl::StatusOr<std::shared_ptr<Executable>> Executable::Create(
    const Context& context, std::shared_ptr<const program::Program> program) {
  if (program->target != program::Target::kPtx) {
    return absl::InvalidArgumentError("the program was not compiled for an NVIDIA GPU");
  }
  std::shared_ptr<Executable> executable(new Executable(context, std::move(program)));
  RETURN_IF_ERROR(executable->LoadData());
  return executable;
}

Executable::Executable(const Context& context, std::shared_ptr<const program::Program> program)
    : context_(context), program_(std::move(program)) {
  for (size_t i = 0; i < program_->kernels.size(); ++i) kernels_.emplace_back(context);
}

absl::Status Executable::LoadData() {
  if (program_->data.empty()) return absl::OkStatus();
  std::vector<std::byte> data(program_->data.size());
  ASSIGN_OR_RETURN(data_, AllocateMemory(context_, data.size(), hal::Placement::kDevice));
  hal::RelocateProgramData(*program_, data_address(), data);
  const Context::Scope scope(context_);
  RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuMemcpyHtoDAsync, data_address(), data.data(),
                            data.size(), context_.setup_stream()));
  return CUDA_CALL(context_.library(), cuStreamSynchronize, context_.setup_stream());
}

absl::Status Executable::LoadModule(const program::Kernel& kernel, ModuleHandle* module) const {
  std::array<char, 1024> log = {};
  std::array options = {JitOption::kErrorLog, JitOption::kErrorLogBytes};
  std::array<uintptr_t, 2> values = {reinterpret_cast<uintptr_t>(log.data()), log.size() - 1};
  const absl::Status status =
      CUDA_CALL(context_.library(), cuModuleLoadDataEx, module, kernel.code.c_str(), options.size(),
                options.data(), values.data());
  if (status.ok()) return status;
  return absl::Status(status.code(),
                      FormatText("kernel %s: %s\n%s", kernel.name, status.message(), log.data()));
}

absl::StatusOr<FunctionHandle> Executable::Function(uint32_t kernel_index) {
  LoadedKernel& kernel = kernels_[kernel_index];
  const std::lock_guard lock(kernel.mutex);
  if (kernel.module.get() == ModuleHandle{}) {
    RETURN_IF_ERROR(LoadModule(program_->kernels[kernel_index], kernel.module.receive()));
  }
  if (kernel.function == FunctionHandle{}) {
    RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuModuleGetFunction, &kernel.function,
                              kernel.module.get(), program::kPtxEntryName));
  }
  return kernel.function;
}

absl::StatusOr<hal::KernelLimits> Executable::Limits(uint32_t kernel_index) {
  const Context::Scope scope(context_);
  ASSIGN_OR_RETURN(const FunctionHandle function, Function(kernel_index));
  int max_group_size = 0;
  int private_bytes = 0;
  RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuFuncGetAttribute, &max_group_size,
                            FunctionAttribute::kMaxThreadsPerBlock, function));
  RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuFuncGetAttribute, &private_bytes,
                            FunctionAttribute::kLocalBytes, function));
  return hal::KernelLimits{uint32_t(max_group_size), uint64_t(private_bytes)};
}

}  // namespace cruller::cuda
