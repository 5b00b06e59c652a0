#include "driver/cuda/executable.h"

#include <algorithm>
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
// With up to the first number of registers each, a multiprocessor holds the most threads.
constexpr int kFullOccupancyRegisters = 32, kNextStepRegisters = 40;

// A GPU starts only about one group in each cycle. Groups that wait for no load can end faster than
// that, and then it pays to have half as many.
uint32_t BulkGroupSize(const program::Kernel& kernel, int registers) {
  const bool waits =
      kernel.uses_barrier || kernel.indirect_effects.reads ||
      std::ranges::any_of(kernel.arguments, [](const auto& each) { return each.effects.reads; });
  return waits || registers > kFullOccupancyRegisters ? hal::kUsualGroupSize
                                                      : 2 * hal::kUsualGroupSize;
}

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
    RETURN_IF_ERROR(executable->EntryOf(i).status());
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
  const Context::Scope scope(context_);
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
  int max_group_size = 0, private_bytes = 0, registers = 0;
  RETURN_IF_ERROR(
      CUDA_CALL(cuda, cuFuncGetAttribute, &registers, FunctionAttribute::kRegisters, function));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncGetAttribute, &max_group_size,
                            FunctionAttribute::kMaxThreadsPerBlock, function));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuFuncGetAttribute, &private_bytes,
                            FunctionAttribute::kLocalBytes, function));
  loaded.entry = {
      function,
      {uint32_t(max_group_size), uint64_t(private_bytes), BulkGroupSize(kernel, registers)}};
  return absl::OkStatus();
}

absl::StatusOr<Executable::Entry> Executable::EntryOf(uint32_t kernel_index) {
  const program::Kernel& kernel = program_->kernels[kernel_index];
  LoadedKernel& loaded = kernels_[kernel_index];
  const std::lock_guard lock(loaded.mutex);
  if (loaded.entry.function != FunctionHandle{}) return loaded.entry;
  const absl::Status status = Load(kernel, loaded);
  if (status.ok()) return loaded.entry;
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
  ASSIGN_OR_RETURN(const Entry entry, EntryOf(kernel_index));
  return entry.limits;
}

}  // namespace cruller::cuda
