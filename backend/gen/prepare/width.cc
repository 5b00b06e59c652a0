// Chooses the number of lanes that suits a kernel, registers permitting.
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/Instructions.h"

namespace cruller::gen {
namespace {

using lowering::Operation;

// Issue cycles at 16 lanes, rounded from hardware/isa/cost.cc.
constexpr double kVaryingCycles = 4;
constexpr double kScalarCycles = 2;
constexpr double kBranchCycles = 8;
constexpr double kStartAndEndCycles = 6;

// Twice the lanes halve the share of what a thread does once. Below this share, that does not make
// up for the lanes that idle and the registers that the scheduler loses.
constexpr double kLeastSharedPart = 0.04;
// A longer kernel seldom fits, and trying costs time.
constexpr size_t kMostInstructions = 1500;

bool AnyOperation(const StructuredKernel& structured, llvm::function_ref<bool(Operation)> test) {
  return llvm::any_of(structured.blocks, [&](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [&](const llvm::Instruction& instruction) {
      const std::optional<Operation> operation = lowering::OperationOf(instruction);
      return operation && test(*operation);
    });
  });
}

// Whether it only renames what is in a register already.
bool IsFree(const llvm::Instruction& instruction) {
  const std::optional<Operation> operation = lowering::OperationOf(instruction);
  return operation == Operation::kSlot || operation == Operation::kGroupId ||
         operation == Operation::kLocalId || instruction.isTerminator() ||
         llvm::isa<llvm::PHINode, llvm::BitCastInst, llvm::IntToPtrInst, llvm::PtrToIntInst,
                   llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst, llvm::FreezeInst,
                   llvm::ExtractElementInst, llvm::InsertElementInst, llvm::ShuffleVectorInst>(
             instruction);
}

bool GainsFrom32Lanes(const StructuredKernel& structured) {
  double shared = kStartAndEndCycles;
  double varying = 0;
  size_t count = 0;
  for (BlockId id = 0; id < structured.blocks.size(); ++id) {
    const FlowNode& node = structured.flow.nodes[id];
    const double weight = AssumedExecutions(node);
    if (node.successors.size() == 2) shared += weight * kBranchCycles * (node.diverges ? 2 : 1);
    for (const llvm::Instruction& instruction : *structured.blocks[id]) {
      if (IsFree(instruction)) continue;
      if (++count > kMostInstructions) return false;
      const bool varies = structured.varying.contains(&instruction);
      (varies ? varying : shared) += weight * (varies ? kVaryingCycles : kScalarCycles);
    }
  }
  return shared >= kLeastSharedPart * (shared + varying);
}

}  // namespace

bool UsesSubGroups(const StructuredKernel& structured) {
  return AnyOperation(structured, lowering::IsOfSubGroup);
}

uint32_t PreferredWidth(const StructuredKernel& structured, const program::Kernel& kernel) {
  const auto [x, y, z] = kernel.required_group_size;
  const uint32_t items = x * y * z;
  // Programs for Intel's GPUs rely on the width that its compiler happens to give them: 8 for a
  // kernel that shuffles along rows of 8, and 32 for one that reduces its group in one step.
  const bool reduces =
      AnyOperation(structured, [](Operation operation) { return operation == Operation::kReduce; });
  const bool uses_sub_groups = UsesSubGroups(structured);
  if (uses_sub_groups && !reduces && x == 8) return 8;
  if (items != 0 && items <= 16) return items <= 8 ? 8 : 16;
  if (uses_sub_groups) return reduces ? 32 : 16;
  const bool may_widen = items % 32 == 0 && structured.private_memory.size_bytes == 0;
  return may_widen && GainsFrom32Lanes(structured) ? 32 : 16;
}

}  // namespace cruller::gen
