// Makes floating-point atomics of a compare-and-exchange, which is tried until it succeeds.
#include "backend/gen/prepare/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace cruller::gen {
namespace {

// The first try guesses 0, and so serves as the load.
void Expand(llvm::AtomicRMWInst& update) {
  llvm::BasicBlock* before = update.getParent();
  llvm::BasicBlock* attempt = before->splitBasicBlock(&update);
  llvm::BasicBlock* after = attempt->splitBasicBlock(&update);
  attempt->getTerminator()->eraseFromParent();
  llvm::IRBuilder<> b(attempt);
  b.SetCurrentDebugLocation(update.getDebugLoc());
  llvm::Type* word = b.getIntNTy(BitsOf(*update.getType()));
  llvm::PHINode* guess = b.CreatePHI(word, 2);
  llvm::Value* old = b.CreateBitCast(guess, update.getType());
  llvm::Value* changed =
      llvm::buildAtomicRMWValue(update.getOperation(), b, old, update.getValOperand());
  llvm::Value* outcome = b.CreateAtomicCmpXchg(
      update.getPointerOperand(), guess, b.CreateBitCast(changed, word), update.getAlign(),
      update.getOrdering(), llvm::AtomicOrdering::Monotonic);
  guess->addIncoming(llvm::Constant::getNullValue(word), before);
  guess->addIncoming(b.CreateExtractValue(outcome, 0), attempt);
  b.CreateCondBr(b.CreateExtractValue(outcome, 1), after, attempt);
  update.replaceAllUsesWith(old);
  update.eraseFromParent();
}

}  // namespace

void ExpandFloatAtomics(llvm::Function& function) {
  std::vector<llvm::AtomicRMWInst*> updates;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction);
    if (update != nullptr && update->isFloatingPointOperation()) updates.push_back(update);
  }
  for (llvm::AtomicRMWInst* update : llvm::reverse(updates)) Expand(*update);
}

}  // namespace cruller::gen
