#include "driver/cuda/executable.h"

#include <mutex>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "driver/hal/argument_block.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

// What a kernel may have without asking for more.
constexpr uint64_t kDefaultLocalBytes = 48 << 10;

}  // namespace

absl::StatusOr<std::shared_ptr<Executable>> Executable::Create(
    Pools& pools, const hal::DeviceInfo& device, std::shared_ptr<const program::Program> program) {
  if (program->target != program::Target::kPtx) {
    return absl::InvalidArgumentError("the program was not compiled for an NVIDIA GPU");
  }
  std::shared_ptr<Executable> executable(new Executable(pools, device, program));
  const Context::Scope scope(pools.context());
  RETURN_IF_ERROR(executable->LoadData());
  for (uint32_t i = 0; i < program->kernels.size(); ++i) {
    if (!NeedsLoadingAtBuild(program->kernels[i].code)) continue;
    RETURN_IF_ERROR(executable->Function(i).status());
  }
  return executable;
}

Executable::Executable(Pools& pools, const hal::DeviceInfo& device,
                       std::shared_ptr<const program::Program> program)
    : pools_(pools), context_(pools.context()), device_(device), program_(std::move(program)) {
  for (size_t i = 0; i < program_->kernels.size(); ++i) kernels_.emplace_back(context_);
}

absl::Status Executable::LoadData() {
  if (program_->data.empty()) return absl::OkStatus();
  std::vector<std::byte> data(program_->data.size());
  ASSIGN_OR_RETURN(data_, pools_.TakeDeviceBlock(data.size()));
  hal::RelocateProgramData(*program_, data_address(), data);
  RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuMemcpyHtoDAsync, data_address(), data.data(),
                            data.size(), context_.setup_stream()));
  return CUDA_CALL(context_.library(), cuStreamSynchronize, context_.setup_stream());
}

// The code for rare image formats can take a kernel just past the registers that leave room for
// the most threads. If it fits there without spilling, that is faster.
absl::StatusOr<FunctionHandle> Executable::Tighten(const program::Kernel& kernel,
                                                   FunctionHandle function,
                                                   LoadedKernel& loaded) const {
  constexpr int kFullOccupancyRegisters = 32, kNextStepRegisters = 40;
  const Library& cuda = context_.library();
  int registers = 0, private_bytes = 0, tight_private_bytes = 0;
  RETURN_IF_ERROR(
      CUDA_CALL(cuda, cuFuncGetAttribute, &registers, FunctionAttribute::kRegisters, function));
  if (registers <= kFullOccupancyRegisters || registers > kNextStepRegisters) return function;
  if (std::string report; loaded.tight_module.get() == ModuleHandle{}) {
    RETURN_IF_ERROR(LoadModule(pools_, device_.compute_capability, kernel.code, loaded.tight_module,
                               report, kFullOccupancyRegisters));
  }
  FunctionHandle tight = {};
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuModuleGetFunction, &tight, loaded.tight_module.get(),
                            program::kPtxEntryName));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncGetAttribute, &private_bytes,
                            FunctionAttribute::kLocalBytes, function));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncGetAttribute, &tight_private_bytes,
                            FunctionAttribute::kLocalBytes, tight));
  return tight_private_bytes <= private_bytes ? tight : function;
}

absl::Status Executable::Load(const program::Kernel& kernel, LoadedKernel& loaded) const {
  const Library& cuda = context_.library();
  if (loaded.module.get() == ModuleHandle{}) {
    RETURN_IF_ERROR(
        LoadModule(pools_, device_.compute_capability, kernel.code, loaded.module, loaded.log));
  }
  FunctionHandle function = {};
  RETURN_IF_ERROR(
      CUDA_CALL(cuda, cuModuleGetFunction, &function, loaded.module.get(), program::kPtxEntryName));
  if (!kernel.pairs.empty()) {
    ASSIGN_OR_RETURN(function, Tighten(kernel, function, loaded));
  }
  if (device_.local_memory_bytes > kDefaultLocalBytes) {
    // Inline PTX may declare shared memory of its own.
    int static_bytes = 0;
    RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncGetAttribute, &static_bytes,
                              FunctionAttribute::kStaticSharedBytes, function));
    RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncSetAttribute, function,
                              FunctionAttribute::kMaxDynamicSharedBytes,
                              device_.local_memory_bytes - static_bytes));
  }
  loaded.function = function;
  return absl::OkStatus();
}

absl::StatusOr<FunctionHandle> Executable::Function(uint32_t kernel_index) {
  const program::Kernel& kernel = program_->kernels[kernel_index];
  LoadedKernel& loaded = kernels_[kernel_index];
  const std::lock_guard lock(loaded.mutex);
  if (loaded.function != FunctionHandle{}) return loaded.function;
  const absl::Status status = Load(kernel, loaded);
  if (status.ok()) return loaded.function;
  loaded.log = std::string(status.message());
  return absl::Status(status.code(), absl::StrCat("kernel ", kernel.name, ": ", loaded.log));
}

std::string Executable::Log() {
  std::string log;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    const std::lock_guard lock(kernels_[i].mutex);
    if (kernels_[i].log.empty()) continue;
    absl::StrAppend(&log, "kernel ", program_->kernels[i].name, ": ", kernels_[i].log, "\n");
  }
  return log;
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
