// Programs shuffle in a branch from a lane that is outside it, and expect the value that the lane
// computed before the branch. So whatever prepares that value must run before the branch too.
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"

namespace cruller::lowering {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;

// Enough to take an element from a vector, recast it and widen it, however the optimiser spells
// that. A longer computation is the program's own, and stays in its branch.
constexpr int kMaxHoistedDepth = 6;

constexpr int kGuardDepth = 4;

// Lanes outside the branch may have a divisor that is undefined to divide by. They divide by 1.
void GuardDivisor(Instruction& division) {
  llvm::IRBuilder<> b(&division);
  llvm::Value* divisor = b.CreateFreeze(division.getOperand(1));
  llvm::Type* type = divisor->getType();
  llvm::Value* is_undefined = b.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    llvm::Value* least =
        llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(type->getScalarSizeInBits()));
    is_undefined = b.CreateOr(
        is_undefined, b.CreateAnd(b.CreateICmpEQ(division.getOperand(0), least),
                                  b.CreateICmpEQ(divisor, llvm::Constant::getAllOnesValue(type))));
  }
  division.setOperand(1, b.CreateSelect(is_undefined, llvm::ConstantInt::get(type, 1), divisor));
}

class Hoister {
 public:
  explicit Hoister(llvm::Function& function)
      : dominators_(function), post_dominators_(function), loops_(dominators_) {}

  void HoistComputation(llvm::Value* value, int depth = kMaxHoistedDepth, bool may_divide = true) {
    auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr || depth == 0 || instruction->mayReadFromMemory()) return;
    if (!llvm::isSafeToSpeculativelyExecute(instruction)) {
      if (!instruction->isIntDivRem() || !std::exchange(may_divide, false)) return;
      GuardDivisor(*instruction);
      depth += kGuardDepth;
    }
    for (llvm::Value* operand : instruction->operands())
      HoistComputation(operand, depth - 1, may_divide);
    Hoist(*instruction);
  }

  // Moves it up until every lane that has its operands runs it, but never into another loop.
  void Hoist(Instruction& instruction) {
    BasicBlock* const origin = instruction.getParent();
    const BasicBlock* const earliest = BlockOfLastOperand(instruction);
    BasicBlock* target = origin;
    for (BasicBlock* block = origin; block != earliest && !HasAllLanesOf(target, earliest);) {
      block = dominators_.getNode(block)->getIDom()->getBlock();
      if (IsInLoopOf(origin, block)) target = block;
    }
    if (target == origin) return;
    instruction.moveBefore(target->getTerminator());
    instruction.dropPoisonGeneratingFlags();  // They may follow from the branch's condition.
  }

 private:
  const BasicBlock* BlockOfLastOperand(const Instruction& instruction) const {
    const BasicBlock* last = dominators_.getRoot();
    for (const llvm::Value* operand : instruction.operands()) {
      const auto* source = llvm::dyn_cast<Instruction>(operand);
      if (source != nullptr && dominators_.dominates(last, source->getParent())) {
        last = source->getParent();
      }
    }
    return last;
  }

  bool IsInLoopOf(const BasicBlock* block, const BasicBlock* other) const {
    const llvm::Loop* loop = loops_.getLoopFor(other);
    return loop == nullptr || loop->contains(block);
  }

  bool HasAllLanesOf(const BasicBlock* block, const BasicBlock* earlier) const {
    return IsInLoopOf(earlier, block) && post_dominators_.dominates(block, earlier);
  }

  const llvm::DominatorTree dominators_;
  const llvm::PostDominatorTree post_dominators_;
  const llvm::LoopInfo loops_;
};

}  // namespace

void HoistShuffledValues(llvm::Function& function, const TargetInfo& target) {
  llvm::SmallVector<Instruction*> shuffles;
  for (BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (Instruction& instruction : *block) {
      if (OperationOf(instruction) == Operation::kShuffle) shuffles.push_back(&instruction);
    }
  }
  if (shuffles.empty()) return;
  Hoister hoister(function);
  for (Instruction* shuffle : shuffles) {
    hoister.HoistComputation(shuffle->getOperand(0));
    if (target.shuffles_read_waiting_lanes) continue;
    hoister.HoistComputation(shuffle->getOperand(1));
    hoister.Hoist(*shuffle);
  }
}

}  // namespace cruller::lowering
