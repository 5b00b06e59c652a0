// Undoes those of LLVM's canonical forms that cost time on NVIDIA's GPUs.
#include "backend/ptx/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::ptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

// Of loops that may end early.
constexpr size_t kMaxLoopInstructions = 32;
constexpr uint32_t kUnrollCount = 8;

// LLVM makes p[a + b] into (p + a)[b]. Each step is a multiplication and a 64-bit sum, and a short
// kernel waits for them all before its first load.
Value* JoinIndices(llvm::GetElementPtrInst& outer) {
  auto* inner = llvm::dyn_cast<llvm::GetElementPtrInst>(outer.getPointerOperand());
  if (inner == nullptr || !inner->hasOneUse() || inner->getParent() != outer.getParent() ||
      inner->getSourceElementType() != outer.getSourceElementType() ||
      inner->getNumIndices() != 1 || outer.getNumIndices() != 1 || inner->hasAllConstantIndices() ||
      outer.hasAllConstantIndices()) {
    return nullptr;
  }
  Value *first = inner->getOperand(1), *second = outer.getOperand(1);
  if (!first->getType()->isIntegerTy(64) || !second->getType()->isIntegerTy(64)) return nullptr;
  llvm::IRBuilder<> b(&outer);
  return b.CreateGEP(outer.getSourceElementType(), inner->getPointerOperand(),
                     b.CreateAdd(first, second));
}

// LLVM makes -(a * b) into -a * b, which no longer matches another a * b. A user negates for free.
Value* NegateProduct(llvm::Instruction& product) {
  Value *negated = nullptr, *other = nullptr;
  if (!match(&product, m_c_FMul(m_FNeg(m_Value(negated)), m_Value(other))) ||
      !llvm::all_of(product.users(), [](const llvm::User* user) {
        return match(user, m_Intrinsic<llvm::Intrinsic::fmuladd>()) ||
               match(user, m_Intrinsic<llvm::Intrinsic::fma>());
      })) {
    return nullptr;
  }
  llvm::IRBuilder<> b(&product);
  return b.CreateFNeg(b.CreateFMulFMF(negated, other, &product));
}

// Whether it compares a constant with a number that `loop` counts from another.
bool TestsCounter(Value* condition, const llvm::BasicBlock& loop) {
  llvm::CmpInst::Predicate predicate;
  Value* counter = nullptr;
  if (!match(condition, m_ICmp(predicate, m_Value(counter), m_ConstantInt()))) return false;
  if (Value* before = nullptr; match(counter, m_Add(m_Value(before), m_ConstantInt()))) {
    counter = before;
  }
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(counter);
  return phi != nullptr && phi->getParent() == &loop && phi->getNumIncomingValues() == 2 &&
         llvm::any_of(phi->incoming_values(), llvm::IsaPred<llvm::ConstantInt>) &&
         match(phi->getIncomingValueForBlock(&loop), m_Add(m_Specific(phi), m_ConstantInt()));
}

void AskToUnroll(llvm::BranchInst& latch) {
  llvm::IRBuilder<> b(&latch);
  llvm::LLVMContext& context = latch.getContext();
  llvm::Metadata* count =
      llvm::MDNode::get(context, {llvm::MDString::get(context, "llvm.loop.unroll.count"),
                                  llvm::ConstantAsMetadata::get(b.getInt32(kUnrollCount))});
  llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, count});
  loop->replaceOperandWith(0, loop);
  latch.setMetadata(llvm::LLVMContext::MD_loop, loop);
}

// LLVM joins the tests of `for (i = 0; i < 100 && more; ++i)`. Apart, they let it unroll the loop
// and test the counter only once in several trips.
void SeparateCounterTest(llvm::BasicBlock& loop) {
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(loop.getTerminator());
  if (branch == nullptr || !branch->isConditional() || loop.size() > kMaxLoopInstructions ||
      llvm::count(branch->successors(), &loop) != 1 ||
      llvm::any_of(loop, [](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        return call != nullptr && call->isConvergent();
      })) {
    return;
  }
  const bool stays_if_true = branch->getSuccessor(0) == &loop;
  Value *counted = nullptr, *other = nullptr;
  if (stays_if_true
          ? !match(branch->getCondition(), m_LogicalAnd(m_Value(counted), m_Value(other)))
          : !match(branch->getCondition(), m_LogicalOr(m_Value(counted), m_Value(other)))) {
    return;
  }
  if (TestsCounter(other, loop)) std::swap(counted, other);
  if (!TestsCounter(counted, loop)) return;

  llvm::BasicBlock* exit = branch->getSuccessor(stays_if_true);
  llvm::BasicBlock* latch = llvm::SplitBlock(&loop, branch);
  branch->setCondition(counted);
  // The program's own pragma stands.
  if (!branch->hasMetadata(llvm::LLVMContext::MD_loop)) AskToUnroll(*branch);
  for (llvm::PHINode& phi : exit->phis())
    phi.addIncoming(phi.getIncomingValueForBlock(latch), &loop);
  loop.getTerminator()->eraseFromParent();
  llvm::IRBuilder<> b(&loop);
  b.CreateCondBr(b.CreateFreeze(other), stays_if_true ? latch : exit, stays_if_true ? exit : latch);
}

}  // namespace

void Reshape(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (Value* replacement = address ? JoinIndices(*address) : NegateProduct(instruction)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
  for (llvm::BasicBlock& block : function) SeparateCounterTest(block);
}

}  // namespace cruller::ptx
