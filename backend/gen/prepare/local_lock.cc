// Gen's local memory has no 64-bit atomics, so a work-group takes a lock around each.
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace cruller::gen {
namespace {

using llvm::Value;
using lowering::Operation;

constexpr uint32_t kLockBytes = 4;

bool NeedsLock(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) &&
         instruction.getOperand(0)->getType()->getPointerAddressSpace() == lowering::kLocalSpace &&
         BitsOf(*instruction.getOperand(1)->getType()) == 64;
}

// Local memory starts as junk, and no thread may take the lock until all have cleared it.
Value* CreateLock(llvm::Function& function, program::Kernel& kernel) {
  llvm::IRBuilder<> b(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  const uint32_t offset_bytes = llvm::alignTo(kernel.local_bytes, kLockBytes);
  kernel.local_bytes = offset_bytes + kLockBytes;
  kernel.uses_barrier = true;
  Value* base = CreateOperation(b, Operation::kLocalBase, b.getPtrTy(lowering::kLocalSpace), {});
  Value* lock = b.CreatePtrAdd(base, b.getInt64(offset_bytes));
  b.CreateStore(b.getInt32(0), lock);
  CreateOperation(b, Operation::kBarrier, b.getVoidTy(), {b.getInt32(lowering::kLocalFence)});
  return lock;
}

// The lane that wins the lock releases it in the same iteration. After the loop would be too late,
// since it waits there for the lanes that lost.
void Guard(llvm::Instruction& atomic, Value* lock) {
  llvm::BasicBlock* attempt = llvm::SplitBlock(atomic.getParent(), &atomic);
  llvm::BasicBlock* after = llvm::SplitBlock(attempt, atomic.getNextNode());
  llvm::IRBuilder<> b(&atomic);
  const auto exchange = [&](uint32_t state) {
    return b.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, lock, b.getInt32(state), {},
                             llvm::AtomicOrdering::Monotonic);
  };
  Value* won = b.CreateIsNull(exchange(1));
  llvm::Instruction* held_end = llvm::SplitBlockAndInsertIfThen(won, &atomic, false);
  llvm::BasicBlock* latch = atomic.getParent();
  atomic.moveBefore(held_end);
  const auto fence_before = [&](llvm::Instruction* next) {
    b.SetInsertPoint(next);
    CreateOperation(b, Operation::kFence, b.getVoidTy(), {b.getInt32(lowering::kLocalFence)});
  };
  fence_before(&atomic);
  fence_before(held_end);
  exchange(0);

  latch->getTerminator()->eraseFromParent();
  b.SetInsertPoint(latch);
  llvm::PHINode* result = b.CreatePHI(atomic.getType(), 2);
  atomic.replaceAllUsesWith(result);
  result->addIncoming(&atomic, atomic.getParent());
  result->addIncoming(llvm::Constant::getNullValue(atomic.getType()), attempt);
  b.CreateCondBr(won, after, attempt);

  if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&atomic)) {
    llvm::lowerAtomicRMWInst(update);
  } else {
    llvm::lowerAtomicCmpXchgInst(llvm::cast<llvm::AtomicCmpXchgInst>(&atomic));
  }
}

}  // namespace

void LockWideLocalAtomics(llvm::Function& function, program::Kernel& kernel) {
  std::vector<llvm::Instruction*> atomics;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (NeedsLock(instruction)) atomics.push_back(&instruction);
  }
  if (atomics.empty()) return;
  Value* lock = CreateLock(function, kernel);
  for (llvm::Instruction* atomic : atomics) Guard(*atomic, lock);
}

}  // namespace cruller::gen
