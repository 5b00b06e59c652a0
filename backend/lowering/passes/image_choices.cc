// A call that is given one of several images or samplers becomes a branch to a call for each, since
// the bindings of an image operation are constants.
#include "backend/library/builtin.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::lowering {
namespace {

using llvm::CallInst;
using llvm::Value;

// What `choice` may be, other than undefined.
std::vector<Value*> Candidates(Value* choice) {
  llvm::SetVector<Value*> seen;
  seen.insert(choice);
  std::vector<Value*> candidates;
  for (size_t i = 0; i < seen.size(); ++i) {
    if (auto* select = llvm::dyn_cast<llvm::SelectInst>(seen[i])) {
      seen.insert(select->getTrueValue());
      seen.insert(select->getFalseValue());
    } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(seen[i])) {
      seen.insert(phi->op_begin(), phi->op_end());
    } else if (!llvm::isa<llvm::UndefValue>(seen[i])) {
      candidates.push_back(seen[i]);
    }
  }
  return candidates;
}

class Splitter {
 public:
  // Returns the calls that stand for `call`, which is one of them.
  std::vector<CallInst*> Split(CallInst& call, unsigned position) {
    Value* choice = call.getArgOperand(position);
    std::vector<CallInst*> calls = {&call};
    const std::vector<Value*> candidates = Candidates(choice);
    if (candidates.empty()) return calls;
    call.setArgOperand(position, candidates.front());
    for (Value* candidate : llvm::drop_begin(candidates)) {
      Value* is_chosen = llvm::IRBuilder<>(&call).CreateICmpEQ(Number(choice), Number(candidate));
      calls.push_back(BranchToCopy(call, is_chosen));
      calls.back()->setArgOperand(position, candidate);
    }
    return calls;
  }

 private:
  // An integer that tells candidates apart, and is chosen just as they are.
  Value* Number(Value* value) {
    if (Value* known = numbers_.lookup(value)) return known;
    llvm::Type* type = llvm::Type::getInt32Ty(value->getContext());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      llvm::PHINode* number = llvm::IRBuilder<>(phi).CreatePHI(type, phi->getNumIncomingValues());
      numbers_[value] = number;
      for (const llvm::Use& use : phi->incoming_values()) {
        number->addIncoming(Number(use), phi->getIncomingBlock(use));
      }
      return number;
    }
    auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
    Value* number = select == nullptr ? llvm::ConstantInt::get(type, numbers_.size())
                                      : llvm::IRBuilder<>(select).CreateSelect(
                                            select->getCondition(), Number(select->getTrueValue()),
                                            Number(select->getFalseValue()));
    return numbers_[value] = number;
  }

  // The copy runs in place of `call` where `condition` holds.
  static CallInst* BranchToCopy(CallInst& call, Value* condition) {
    llvm::Instruction* then_end = nullptr;
    llvm::Instruction* else_end = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(condition, &call, &then_end, &else_end);
    auto* copy = llvm::cast<CallInst>(call.clone());
    copy->insertBefore(then_end);
    if (!call.use_empty()) {
      llvm::PHINode* result = llvm::IRBuilder<>(&call).CreatePHI(call.getType(), 2);
      call.replaceAllUsesWith(result);
      result->addIncoming(copy, then_end->getParent());
      result->addIncoming(&call, else_end->getParent());
    }
    call.moveBefore(else_end);
    return copy;
  }

  llvm::DenseMap<Value*, Value*> numbers_;
};

}  // namespace

void SplitImageChoices(llvm::Function& function) {
  std::vector<CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<CallInst>(&instruction);
    if (call != nullptr && library::TakesImage(*call->getCalledFunction())) calls.push_back(call);
  }
  Splitter splitter;
  for (CallInst* call : llvm::reverse(calls)) {
    // A second argument is a sampler, or else coordinates.
    const llvm::Type* second = call->arg_size() > 1 ? call->getArgOperand(1)->getType() : nullptr;
    const bool has_sampler =
        second != nullptr && (second->isTargetExtTy() || second->isPointerTy());
    for (CallInst* with_image :
         splitter.Split(*call, *library::ImageParameter(*call->getCalledFunction()))) {
      if (has_sampler) splitter.Split(*with_image, 1);
    }
  }
}

}  // namespace cruller::lowering
