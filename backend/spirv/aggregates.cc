// Clang keeps structures and arrays in memory, and SPIR-V also has them as values. Each such value
// is sent through a private variable, which LLVM later splits into its members.
#include "backend/spirv/steps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

namespace cruller::spirv {
namespace {

using llvm::AllocaInst;
using llvm::Value;

void SendThroughVariable(llvm::Instruction& instruction) {
  auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  llvm::Type* const type = store ? store->getValueOperand()->getType() : instruction.getType();
  if (!type->isAggregateType()) return;
  const uint64_t size_bytes = instruction.getDataLayout().getTypeAllocSize(type);
  llvm::IRBuilder<> builder(&instruction);
  const auto hold = [&](Value* value) {
    AllocaInst* variable = builder.CreateAlloca(type);
    builder.CreateStore(value, variable);
    return variable;
  };
  if (store != nullptr) {
    AllocaInst* variable = hold(store->getValueOperand());
    builder.CreateMemCpy(store->getPointerOperand(), store->getAlign(), variable,
                         variable->getAlign(), size_bytes, store->isVolatile());
    store->eraseFromParent();
  } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    AllocaInst* variable = builder.CreateAlloca(type);
    builder.CreateMemCpy(variable, variable->getAlign(), load->getPointerOperand(),
                         load->getAlign(), size_bytes, load->isVolatile());
    load->replaceAllUsesWith(builder.CreateLoad(type, variable));
    load->eraseFromParent();
  } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
    Value* if_true = hold(select->getTrueValue());
    Value* if_false = hold(select->getFalseValue());
    select->replaceAllUsesWith(
        builder.CreateLoad(type, builder.CreateSelect(select->getCondition(), if_true, if_false)));
    select->eraseFromParent();
  } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
    llvm::DemotePHIToStack(phi);
  }
}

}  // namespace

void KeepAggregatesInMemory(llvm::Function& function) {
  if (function.isDeclaration()) return;
  const auto all = [&] {
    return llvm::to_vector(llvm::make_pointer_range(instructions(function)));
  };
  for (llvm::Instruction* instruction : all()) SendThroughVariable(*instruction);

  // LLVM splits only the variables of the first block. The translator puts some elsewhere too.
  llvm::BasicBlock& entry = function.getEntryBlock();
  for (llvm::Instruction* instruction : all()) {
    auto* variable = llvm::dyn_cast<AllocaInst>(instruction);
    if (variable && llvm::isa<llvm::Constant>(variable->getArraySize()) &&
        variable != &entry.front()) {
      variable->moveBefore(&entry.front());
    }
  }
}

}  // namespace cruller::spirv
