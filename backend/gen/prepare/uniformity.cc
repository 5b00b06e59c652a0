// Finds the values that may differ among a thread's lanes. All others live in scalars.
#include <queue>

#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cruller::gen {
namespace {

using lowering::Operation;

// Whether the result differs by lane, or has no scalar instruction, whatever the operands.
bool AlwaysVaries(const llvm::Instruction& instruction) {
  if (const std::optional<Operation> operation = lowering::OperationOf(instruction)) {
    if (operation == Operation::kReduce) {
      return lowering::ConstantArgument(llvm::cast<llvm::CallInst>(instruction), 3) !=
             0;  // In clusters.
    }
    return llvm::is_contained(
        {Operation::kLocalId, Operation::kImageSample, Operation::kImageLoad, Operation::kLane,
         Operation::kScan, Operation::kBlockLoad, Operation::kImageBlockLoad},
        *operation);
  }
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    return load->getPointerAddressSpace() == lowering::kPrivateSpace;
  }
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const bool is_unusual_mad = call != nullptr && !call->getType()->isFloatTy() &&
                              (call->getIntrinsicID() == llvm::Intrinsic::fma ||
                               call->getIntrinsicID() == llvm::Intrinsic::fmuladd);
  return is_unusual_mad || instruction.isAtomic() || IsExact(instruction);
}

// Whether the result differs by lane, given that an operand does.
bool FollowsOperand(const llvm::Instruction& instruction, const StructuredKernel& structured) {
  const std::optional<Operation> operation = lowering::OperationOf(instruction);
  if (operation == Operation::kShuffle) {
    return structured.varying.contains(instruction.getOperand(0)) &&
           structured.varying.contains(instruction.getOperand(1));
  }
  return operation != Operation::kBallot && operation != Operation::kReduce;
}

}  // namespace

void AnalyzeUniformity(StructuredKernel& structured) {
  structured.varying.clear();
  std::vector<const llvm::Instruction*> work;
  const auto mark = [&](const llvm::Instruction& instruction) {
    if (structured.varying.insert(&instruction).second) work.push_back(&instruction);
  };
  for (const llvm::BasicBlock* block : structured.blocks) {
    for (const llvm::Instruction& instruction : *block) {
      const bool is_access = llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction);
      if (AlwaysVaries(instruction) || (is_access && structured.accesses_by_lane))
        mark(instruction);
    }
  }
  std::vector<bool> is_join(structured.blocks.size());
  std::priority_queue<BlockId> branches;
  while (!work.empty() || !branches.empty()) {
    if (!work.empty()) {
      const llvm::Instruction& instruction = *work.back();
      work.pop_back();
      for (const llvm::User* user : instruction.users()) {
        const auto& reader = *llvm::cast<llvm::Instruction>(user);
        if (FollowsOperand(reader, structured)) mark(reader);
      }
      if (instruction.isTerminator()) branches.push(structured.block_ids[instruction.getParent()]);
      continue;
    }
    const BlockId block = branches.top();
    branches.pop();
    if (structured.flow.nodes[block].successors.size() < 2) continue;
    for (BlockId join : MarkDivergent(structured.flow, block)) {
      if (is_join[join]) continue;
      is_join[join] = true;
      for (const llvm::PHINode& phi : structured.blocks[join]->phis()) mark(phi);
    }
  }
  PlanBranches(structured.flow);
}

}  // namespace cruller::gen
