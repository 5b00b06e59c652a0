// What the passes that replace LLVM instructions have in common.
#pragma once

#include <vector>

#include "backend/gen/prepare/passes.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cruller::gen {

inline unsigned WidthOf(const llvm::Value* value) { return BitsOf(*value->getType()); }

// Constants of another value's type.
inline llvm::Value* Integer(const llvm::Value* like, uint64_t bits) {
  return llvm::ConstantInt::get(like->getType(), bits);
}
inline llvm::Value* Real(const llvm::Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

// A builder that simplifies as it goes, and whose instructions are rewritten in their turn.
class Rewriter : public llvm::IRBuilder<llvm::InstSimplifyFolder, llvm::IRBuilderCallbackInserter> {
 public:
  explicit Rewriter(llvm::Function& function)
      : IRBuilder(function.getContext(), llvm::InstSimplifyFolder(function.getDataLayout()),
                  llvm::IRBuilderCallbackInserter(
                      [this](llvm::Instruction* added) { work_.push_back(added); })),
        function_(function) {}

  // `rewrite` builds ahead of an instruction, and returns what replaces it or null to keep it.
  void RewriteAll(llvm::function_ref<llvm::Value*(llvm::Instruction&)> rewrite) {
    work_.clear();
    for (llvm::Instruction& instruction : llvm::instructions(function_)) {
      work_.push_back(&instruction);
    }
    for (size_t i = 0; i < work_.size(); ++i) {
      llvm::Instruction& instruction = *work_[i];
      SetInsertPoint(&instruction);
      llvm::Value* replacement = rewrite(instruction);
      if (replacement == nullptr) continue;
      if (!instruction.getType()->isVoidTy()) instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }

 private:
  llvm::Function& function_;
  std::vector<llvm::Instruction*> work_;
};

}  // namespace cruller::gen
