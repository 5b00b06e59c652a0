// An IR builder that can also write PTX instructions and branch on a value.
#pragma once

#include <cstdint>

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/IRBuilder.h"

namespace cruller::ptx {

class Builder : public llvm::IRBuilder<> {
 public:
  using IRBuilder::IRBuilder;

  enum class Effect { kPure, kTouchesMemory };

  // One instruction in LLVM's inline assembly syntax: $N counts the results, then the operands.
  // Several results come as a structure.
  llvm::Value* CreateInstruction(const llvm::Twine& text, llvm::Type* result,
                                 llvm::ArrayRef<llvm::Value*> operands, Effect effect);

  // Runs the code that `emit` writes for the case that `selector` equals, or else for the last.
  // The cases are tested in order. Returns the value of the case that ran; null if the cases have
  // none.
  llvm::Value* CreateCases(llvm::Value* selector, llvm::ArrayRef<uint32_t> cases,
                           llvm::function_ref<llvm::Value*(uint32_t)> emit);
  llvm::Value* CreateIf(llvm::Value* condition, llvm::function_ref<llvm::Value*()> then,
                        llvm::function_ref<llvm::Value*()> otherwise);

  llvm::Value* CreateVector(llvm::ArrayRef<llvm::Value*> elements);
  llvm::SmallVector<llvm::Value*, 4> CreateElements(llvm::Value* vector_or_structure);

  llvm::Value* CreateClamp(llvm::Value* value, llvm::Value* low, llvm::Value* high);
};

}  // namespace cruller::ptx
