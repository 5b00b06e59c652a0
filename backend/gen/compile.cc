// Runs the Gen back end's passes, and chooses the SIMD width.
#include "backend/gen/compile.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "absl/strings/str_format.h"
#include "backend/gen/emit/emit.h"
#include "backend/gen/mir/pass_runner.h"
#include "backend/gen/optimize/passes.h"
#include "backend/gen/prepare/passes.h"
#include "backend/gen/regalloc/passes.h"
#include "backend/gen/select/select.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/text.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::gen {
namespace {

constexpr uint64_t kMostScratchBytes = 2 << 20;
constexpr uint32_t kMostLocalBytes = 64 << 10;

// Enough for the operands of any one instruction, whatever their alignment.
constexpr uint32_t WorkingRegisters(uint32_t simd_width) { return std::max(2 * simd_width, 20U); }

absl::StatusOr<Function> SelectAndSimplify(const StructuredKernel& structured,
                                           program::Kernel& kernel, uint32_t simd_width,
                                           const hardware::GenInfo& gen, const PassRunner& passes) {
  ASSIGN_OR_RETURN(Function function, Select(structured, kernel, simd_width, gen));
  RETURN_IF_ERROR(passes.Accept("Select", function));
  if (!gen.isa.has_qwords) RETURN_IF_ERROR(passes.Run("EmulateQwords", EmulateQwords, function));
  RETURN_IF_ERROR(passes.Run("LegalizeOperands", LegalizeOperands, function));
  RETURN_IF_ERROR(passes.Run("PropagateCopies", PropagateCopies, function));
  RETURN_IF_ERROR(passes.Run("RemoveDeadCode", RemoveDeadCode, function));
  RETURN_IF_ERROR(passes.Run("FoldHalfCopies", FoldHalfCopies, function));
  RETURN_IF_ERROR(passes.Run("LeaveSsa", LeaveSsa, function));
  return function;
}

// The spiller's count leaves out alignment and its own temporaries, so it is given less and less
// room until the allocator succeeds. With none, only single instructions' operands are left.
absl::StatusOr<Function> SpillAndAllocate(const Function& function, uint32_t registers,
                                          const PassRunner& passes) {
  for (uint32_t margin = function.simd_width / 2;; margin += margin / 2) {
    Function spilled = function;
    Spill(spilled, registers - std::min(margin, registers));
    RETURN_IF_ERROR(passes.Accept("Spill", spilled));
    if (Allocate(spilled, registers)) return spilled;
    if (margin >= registers) return absl::InternalError("an instruction needs too many registers");
  }
}

// Starts loads as early as the registers allow.
bool ReorderAndAllocate(Function& function, uint32_t registers, bool keeps_order) {
  if (registers == 0) return false;
  if (keeps_order) return Allocate(function, registers);
  if (!Allocate(function, registers) && !(SinkLoads(function) && Allocate(function, registers)))
    return false;
  // The rest is for alignment, and for the allocator's choice of banks.
  Function hoisted = function;
  if (HoistLoads(hoisted, registers * 3 / 4) && Allocate(hoisted, registers))
    function = std::move(hoisted);
  return true;
}

// The registers that allocation may use, or 0 if the arguments leave too few.
uint32_t UsableRegisters(const program::Kernel& kernel, uint32_t simd_width, uint32_t limit) {
  const uint32_t needed = program::GenArgumentRegister(simd_width) +
                          CeilDiv(kernel.argument_block_bytes, kRegisterBytes) +
                          WorkingRegisters(simd_width);
  return needed > isa::kRegisterCount ? 0
                                      : std::clamp<uint32_t>(limit, needed, isa::kRegisterCount);
}

// Gives up, in this order: SIMD32, addresses kept in registers, SIMD16, and freedom from spills.
absl::StatusOr<Function> ChooseWidthAndAllocate(StructuredKernel& structured,
                                                program::Kernel& kernel,
                                                const hardware::GenInfo& gen,
                                                const Options& options, const PassRunner& passes) {
  // Half of the scratch memory is kept in case of spills.
  const auto has_scratch_for = [&](uint32_t width) {
    return width * structured.private_memory.size_bytes <= kMostScratchBytes / 2;
  };
  const uint32_t fixed_width =
      kernel.required_sub_group_size != 0 ? kernel.required_sub_group_size : options.simd_width;
  uint32_t width = fixed_width != 0 ? fixed_width : PreferredWidth(structured, kernel);
  while (fixed_width == 0 && width > 8 && !has_scratch_for(width)) width /= 2;
  if (fixed_width == 0 && width == 32) {
    ASSIGN_OR_RETURN(Function function, SelectAndSimplify(structured, kernel, 32, gen, passes));
    const uint32_t registers = UsableRegisters(kernel, 32, options.register_count);
    if (ReorderAndAllocate(function, registers, kernel.is_checked)) return function;
    width = 16;
  }
  for (bool is_first_try = true;; is_first_try = false) {
    ASSIGN_OR_RETURN(Function function, SelectAndSimplify(structured, kernel, width, gen, passes));
    const uint32_t registers = UsableRegisters(kernel, width, options.register_count);
    if (ReorderAndAllocate(function, registers, kernel.is_checked)) return function;
    if (is_first_try && RecomputeAddresses(structured)) continue;
    if (width == 16 && fixed_width == 0) {
      width = 8;
    } else if (registers != 0) {
      return SpillAndAllocate(function, registers, passes);
    } else {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "%d bytes of arguments leave too few registers", kernel.argument_block_bytes));
    }
  }
}

uint32_t CountRegisters(const Function& function) {
  std::bitset<isa::kRegisterCount> used;
  for (VariableId id = 0; id < function.assignment.size(); ++id) {
    if (function.assignment[id] == kNone) continue;
    for (uint32_t i = 0; i < function.variables[id].registers(); ++i) {
      used.set(function.assignment[id] / kRegisterBytes + i);
    }
  }
  return used.count();
}

std::vector<program::SourceLine> LineTable(std::span<const Origin> origins,
                                           std::span<const uint32_t> offsets) {
  std::vector<program::SourceLine> lines;
  Origin last;
  for (size_t i = 0; i < origins.size(); ++i) {
    const Origin origin = origins[i];
    if (std::exchange(last, origin) != origin) {
      lines.push_back({offsets[i], origin.file, origin.line});
    }
  }
  return lines;
}

absl::Status CheckMemory(const char* kind, uint64_t bytes, uint64_t most_bytes) {
  if (bytes <= most_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrFormat("it needs %d bytes of %s, and the device has %d", bytes, kind, most_bytes));
}

absl::StatusOr<StructuredKernel> Prepare(llvm::Function& function, program::Kernel& kernel,
                                         const hardware::GenInfo& gen, bool optimize,
                                         bool is_bound) {
  PrivateMemory private_memory = LegalizeMemory(function, kernel, /*interleave_private=*/is_bound);
  RETURN_IF_ERROR(CheckMemory("local memory", kernel.local_bytes, kMostLocalBytes));
  RETURN_IF_ERROR(CheckMemory("private memory", private_memory.size_bytes, kMostScratchBytes / 8));
  kernel.private_bytes = private_memory.size_bytes;
  private_memory.surface =
      gen.messages.has_stateless_bytes
          ? hardware::kStateless
          : kernel.images.size() + (is_bound ? kernel.bound_buffers.size() : 0);
  PrepareSamples(function, kernel);
  NarrowByRange(function);
  ExpandIntegers(function, gen.isa);
  ExpandFloats(function);
  if (!gen.isa.has_macros) ExpandExactOperations(function);
  if (!gen.isa.has_qwords) ExpandQwordConversions(function);
  NarrowIntegers(function);
  if (!gen.isa.has_qwords && UsesDoubles(function))
    return absl::UnimplementedError("it uses double precision, which the device lacks");
  StructuredKernel structured = Structure(function, optimize);
  structured.accesses_by_lane = kernel.is_checked;
  structured.private_memory = private_memory;
  AnalyzeUniformity(structured);
  if (optimize && !kernel.is_checked) {
    RegroupAddresses(structured);
    MergeAccesses(structured);
  }
  Rearrange(structured);
  return structured;
}

// Fills the kernel's fields from `code` to `lines`.
absl::Status Generate(StructuredKernel& structured, program::Kernel& kernel,
                      const hardware::GenInfo& gen, const Options& options,
                      const PassRunner& passes) {
  ASSIGN_OR_RETURN(Function function,
                   ChooseWidthAndAllocate(structured, kernel, gen, options, passes));
  RETURN_IF_ERROR(passes.Accept("Allocate", function));
  // A note for the checks speaks of the accesses that follow it, in any kind of memory.
  if (!kernel.is_checked) RETURN_IF_ERROR(passes.Run("Schedule", Schedule, function));
  RETURN_IF_ERROR(CheckAllocation(function));
  const uint64_t scratch_bytes =
      function.spill_bytes + structured.private_memory.size_bytes * function.simd_width;
  RETURN_IF_ERROR(CheckMemory("scratch memory for each thread", scratch_bytes, kMostScratchBytes));
  ASSIGN_OR_RETURN(const MachineCode emitted, Emit(function));
  const MachineCode code = ApplyWorkarounds(emitted, gen);
  RETURN_IF_ERROR(Validate(code.instructions, gen));
  std::vector<uint32_t> offsets;
  ASSIGN_OR_RETURN(const std::vector<std::byte> bytes,
                   isa::Assemble(code.instructions, gen.isa, isa::Compaction::kOn, &offsets));

  kernel.code.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  kernel.lines = LineTable(code.origins, offsets);
  kernel.simd_width = function.simd_width;
  kernel.scratch_bytes = scratch_bytes;
  kernel.spill_bytes = function.spill_bytes;
  kernel.register_count = CountRegisters(function);
  return absl::OkStatus();
}

absl::Status CompileKernel(lowering::LoweredKernel& lowered, const hardware::GenInfo& gen,
                           Options options, std::string* steps) {
  program::Kernel& kernel = lowered.kernel;
  if (kernel.images.size() > hardware::kBindingTableEntries) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("it needs %d image bindings, and the device has %d", kernel.images.size(),
                        hardware::kBindingTableEntries));
  }
  ExpandFloatAtomics(*lowered.function);
  llvm::Function* const unbound =
      lowered.optimize && !kernel.is_checked ? BindBuffers(*lowered.function, kernel) : nullptr;
  const uint32_t own_local_bytes = kernel.local_bytes;
  ASSIGN_OR_RETURN(StructuredKernel structured,
                   Prepare(*lowered.function, kernel, gen, lowered.optimize, unbound != nullptr));
  RETURN_IF_ERROR(Generate(structured, kernel, gen, options, PassRunner(steps)));
  if (unbound == nullptr) return absl::OkStatus();

  program::Kernel general = kernel;
  general.local_bytes = own_local_bytes;
  ASSIGN_OR_RETURN(structured,
                   Prepare(*unbound, general, gen, lowered.optimize, /*is_bound=*/false));
  if (UsesSubGroups(structured)) options.simd_width = kernel.simd_width;
  RETURN_IF_ERROR(Generate(structured, general, gen, options, PassRunner(nullptr)));
  kernel.general = {std::move(general.code), general.simd_width, general.spill_bytes,
                    std::move(general.lines)};
  kernel.private_bytes = general.private_bytes;
  kernel.scratch_bytes = std::max(kernel.scratch_bytes, general.scratch_bytes);
  kernel.slots = std::move(general.slots);
  kernel.argument_block_bytes = general.argument_block_bytes;
  kernel.source_files = std::move(general.source_files);
  kernel.source_texts = std::move(general.source_texts);
  return absl::OkStatus();
}

class BackEnd final : public lowering::BackEnd {
 public:
  BackEnd(const program::TargetDescription& target, const Options& options)
      : target_(target), gen_(*hardware::FindGen(target.name)), options_(options) {}

  lowering::TargetInfo info() const override {
    return {.sub_group_sizes = target_.sub_group_sizes,
            .records_lines = true,
            .shuffles_read_waiting_lanes = true};
  }

  absl::Status Compile(lowering::LoweredKernel& lowered, std::string* steps) override {
    return CompileKernel(lowered, gen_, options_, steps);
  }

  Listing List(const program::Kernel& kernel) const override {
    return {".asm", isa::Disassemble(std::as_bytes(std::span(kernel.code)), gen_.isa)};
  }

 private:
  const program::TargetDescription& target_;
  const hardware::GenInfo& gen_;
  const Options options_;
};

}  // namespace

std::unique_ptr<lowering::BackEnd> MakeBackEnd(program::Target target, const Options& options) {
  return std::make_unique<BackEnd>(Describe(target), options);
}

}  // namespace cruller::gen
