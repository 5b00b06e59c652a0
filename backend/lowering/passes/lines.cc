// Keeps the source lines of a program built with -g.
#include "backend/lowering/passes/passes.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cruller::lowering {
namespace {

bool HasLine(const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return instruction != nullptr && instruction->getDebugLoc() &&
         instruction->getDebugLoc().getLine() != 0;
}

template <typename Values>
void BorrowLine(llvm::Instruction& instruction, Values&& neighbours) {
  if (HasLine(&instruction)) return;
  const auto found = llvm::find_if(neighbours, HasLine);
  if (found == neighbours.end()) return;
  instruction.setDebugLoc(llvm::cast<llvm::Instruction>(*found)->getDebugLoc());
}

// Clang gives every loop a node for its extent in the source. LLVM takes any such node for a
// pragma, and keeps the empty blocks whose branches have one.
void RemoveLoopExtents(llvm::Function& function) {
  for (llvm::BasicBlock& block : function) {
    llvm::Instruction& branch = *block.getTerminator();
    const llvm::MDNode* loop = branch.getMetadata(llvm::LLVMContext::MD_loop);
    if (loop != nullptr && llvm::all_of(llvm::drop_begin(loop->operands()), [](const auto& part) {
          return llvm::isa_and_nonnull<llvm::DILocation>(part.get());
        })) {
      branch.setMetadata(llvm::LLVMContext::MD_loop, nullptr);
    }
  }
}

}  // namespace

bool ReduceDebugInformation(llvm::Module& module, bool keep_lines) {
  if (module.debug_compile_units().empty()) return false;
  if (!keep_lines) {
    llvm::StripDebugInfo(module);
    return false;
  }
  llvm::stripNonLineTableDebugInfo(module);
  for (llvm::Function& function : module) RemoveLoopExtents(function);
  return true;
}

void FillMissingLines(llvm::Function& function) {
  for (llvm::BasicBlock* block : llvm::post_order(&function)) {
    for (llvm::Instruction& instruction : llvm::reverse(*block)) {
      BorrowLine(instruction, instruction.users());
    }
  }
  // What is left is mostly stores, whose last operand is their address.
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    BorrowLine(instruction, llvm::reverse(instruction.operand_values()));
  }
}

}  // namespace cruller::lowering
