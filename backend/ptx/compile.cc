#include "backend/ptx/compile.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "backend/program/language.h"
#include "backend/program/ptx_notes.h"
#include "backend/ptx/assembly.h"
#include "backend/ptx/passes.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Scalar.h"
#include "support/status.h"

namespace cruller::ptx {
namespace {

struct Options {
  uint32_t compute_capability = 0;

  // The -cl-nv-* options.
  uint32_t max_registers = 0;  // 0 for no limit.
  std::optional<uint32_t> optimization_level;
  bool verbose = false;
};

// Under the OpenCL triple, ptxas rejects texture and surface objects.
constexpr char kTriple[] = "nvptx64-nvidia-cuda";

// Drivers compile a baseline's PTX for later GPUs. They keep a warp's lanes in lockstep, as many
// programs assume, only if the baseline is from before Volta.
struct Baseline {
  const char* processor;
  const char* features;
  uint32_t max_parameter_bytes = 4096;
  bool has_half_arithmetic = false;
  bool has_dot_instruction = false;
};
// The oldest GPU with funnel shifts and read-only loads.
constexpr Baseline kKepler = {"sm_35", "+ptx60"};
constexpr Baseline kMobileMaxwell = {"sm_53", "+ptx60", 4096, true};
constexpr Baseline kPascal = {"sm_61", "+ptx60", 4096, true, true};
// Only for a kernel whose parameters need it, as those of well over a hundred images do.
constexpr Baseline kVolta = {"sm_70", "+ptx81", 32764, true, true};

const Baseline& BaselineFor(uint32_t compute_capability) {
  // On 6.1, `half` instructions run at a sixty-fourth of the rate of `float`.
  if (compute_capability < 53 || compute_capability == 61) return kKepler;
  return compute_capability < 61 ? kMobileMaxwell : kPascal;
}

// The most of any GPU. The driver checks a launch against its own.
constexpr uint32_t kMaxLocalBytes = 227 << 10;
constexpr uint32_t kMaxRegisters = 255;
constexpr uint32_t kMaxOptimizationLevel = 4;
constexpr uint64_t kMaxPrivateBytes = 512 << 10;

std::unique_ptr<llvm::TargetMachine> CreateTargetMachine(const Baseline& baseline, bool optimize) {
  static const llvm::Target* const target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(kTriple, error);
  }();
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      kTriple, baseline.processor, baseline.features, {}, std::nullopt, std::nullopt,
      optimize ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::None));
}

uint64_t PrivateBytes(const llvm::Function& function) {
  uint64_t size_bytes = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
      size_bytes += *variable->getAllocationSize(function.getDataLayout());
    }
  }
  return size_bytes;
}

absl::Status CheckSize(const char* what, uint64_t size_bytes, uint64_t limit_bytes) {
  if (size_bytes <= limit_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat(what, " take ", size_bytes, " bytes, and NVIDIA GPUs allow ", limit_bytes));
}

// Whether any assembly may be more than the baseline has.
bool HasUncheckedAssembly(const llvm::Function& function, const Baseline& baseline) {
  return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
    return lowering::OperationOf(instruction) == lowering::Operation::kAssembly &&
           !(baseline.has_dot_instruction && IsDotProduct(llvm::cast<llvm::CallInst>(instruction)));
  });
}

std::string Notes(const llvm::Function& function, const Baseline& baseline,
                  const Options& options) {
  std::string notes;
  if (HasUncheckedAssembly(function, baseline)) notes += program::kPtxNoteInlineAssembly;
  if (options.verbose) notes += program::kPtxNoteVerbose;
  if (options.optimization_level) {
    notes += program::kPtxNoteOptimizationLevel;
    notes += std::to_string(std::min(*options.optimization_level, kMaxOptimizationLevel)) + "\n";
  }
  return notes;
}

absl::Status CompileKernel(lowering::LoweredKernel& lowered, const Options& options) {
  llvm::Module& module = *lowered.module;
  program::Kernel& kernel = lowered.kernel;
  const Baseline& baseline = BaselineFor(options.compute_capability);
  auto machine = CreateTargetMachine(baseline, lowered.optimize);
  llvm::StripDebugInfo(module);
  module.setTargetTriple(kTriple);
  module.setDataLayout(machine->createDataLayout());

  const std::string notes = Notes(*lowered.function, baseline, options);
  AccumulateInDotProducts(*lowered.function);
  UnwrapAssembly(*lowered.function);
  RETURN_IF_ERROR(LowerSubGroups(*lowered.function));
  if (lowered.optimize) Reshape(*lowered.function);
  LowerArithmetic(*lowered.function, baseline.has_half_arithmetic);
  if (baseline.has_half_arithmetic && lowered.optimize) PairHalves(*lowered.function);
  LowerImages(*lowered.function, kernel);
  LowerInstructions(*lowered.function, kernel);
  lowered.function =
      &CreateEntry(*lowered.function, kernel, std::min(options.max_registers, kMaxRegisters));
  RemapAddressSpaces(*lowered.function);
  const uint64_t private_bytes = PrivateBytes(*lowered.function);
  RETURN_IF_ERROR(CheckSize("its private variables", private_bytes, kMaxPrivateBytes));
  RETURN_IF_ERROR(CheckSize("its local variables", kernel.local_bytes, kMaxLocalBytes));
  RETURN_IF_ERROR(
      CheckSize("its arguments", kernel.argument_block_bytes, kVolta.max_parameter_bytes));
  if (kernel.argument_block_bytes > baseline.max_parameter_bytes) {
    machine = CreateTargetMachine(kVolta, lowered.optimize);
  }
  std::string problems;
  llvm::raw_string_ostream problem_stream(problems);
  if (llvm::verifyModule(module, &problem_stream)) {
    return absl::InternalError("invalid IR for NVPTX: " + problems);
  }
  kernel.private_bytes = private_bytes;
  kernel.simd_width = kWarpSize;

  llvm::SmallString<0> text;
  {
    llvm::raw_svector_ostream stream(text);
    llvm::legacy::PassManager passes;  // It flushes the stream when destroyed.
    passes.add(new llvm::TargetLibraryInfoWrapperPass(llvm::Triple(kTriple)));
    if (lowered.optimize) {
      // Overlaps the loads of a loop whose trip count is unknown, which ptxas does not always do.
      passes.add(llvm::createTargetTransformInfoWrapperPass(machine->getTargetIRAnalysis()));
      passes.add(llvm::createLoopUnrollPass(/*OptLevel=*/3));
    }
    machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  kernel.code = notes + text.c_str();
  return absl::OkStatus();
}

class BackEnd final : public lowering::BackEnd {
 public:
  explicit BackEnd(uint32_t compute_capability) : options_{compute_capability} {}

  lowering::TargetInfo info() const override {
    return {.sub_group_sizes = program::kPtxSubGroupSizes, .has_accurate_exp2 = true};
  }

  void Prepare(llvm::Module& module) override {
    using frontend::Setting;
    options_.max_registers = GetSetting(module, Setting::kMaxRegisters).value_or(0);
    options_.optimization_level = GetSetting(module, Setting::kOptimizationLevel);
    options_.verbose = GetSetting(module, Setting::kVerbose).has_value();
    WrapAssembly(module);
    ChooseBuiltins(module, program::HasDotInstruction(options_.compute_capability));
  }

  absl::Status Compile(lowering::LoweredKernel& lowered, std::string*) override {
    return CompileKernel(lowered, options_);
  }

  Listing List(const program::Kernel& kernel) const override { return {".ptx", kernel.code}; }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<lowering::BackEnd> MakeBackEnd(uint32_t compute_capability) {
  return std::make_unique<BackEnd>(compute_capability);
}

}  // namespace cruller::ptx
