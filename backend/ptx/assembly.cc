#include "backend/ptx/assembly.h"

#include "backend/lowering/operations.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace cruller::ptx {
namespace {

// The function's attributes hold all that `InlineAsm` does.
constexpr char kText[] = "cruller.text";
constexpr char kConstraints[] = "cruller.constraints";
constexpr char kVolatile[] = "cruller.volatile";

// PTX has registers and constants for operands, and no "m".
bool HasMemoryOperand(const llvm::InlineAsm& assembly) {
  return llvm::any_of(assembly.ParseConstraints(),
                      [](const llvm::InlineAsm::ConstraintInfo& each) { return each.isIndirect; });
}

}  // namespace

llvm::Function* DeclareAssembly(llvm::Module& module, const llvm::InlineAsm& assembly) {
  // LLVM adds a number to a name that is taken.
  llvm::Function* function = llvm::Function::Create(
      assembly.getFunctionType(), llvm::Function::ExternalLinkage, "cruller.assembly", module);
  function->addFnAttr(kText, assembly.getAsmString());
  function->addFnAttr(kConstraints, assembly.getConstraintString());
  if (assembly.hasSideEffects()) function->addFnAttr(kVolatile);
  function->setDoesNotThrow();
  function->addFnAttr(llvm::Attribute::NoMerge);  // An "n" operand must stay a constant.
  return function;
}

llvm::StringRef AssemblyOf(const llvm::CallInst& call) {
  if (lowering::OperationOf(call) != lowering::Operation::kAssembly) return "";
  return call.getCalledFunction()->getFnAttribute(kText).getValueAsString();
}

void WrapAssembly(llvm::Module& module) {
  llvm::DenseMap<const llvm::InlineAsm*, llvm::Function*> wrappers;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr || !call->isInlineAsm()) continue;
      const auto* assembly = llvm::cast<llvm::InlineAsm>(call->getCalledOperand());
      if (HasMemoryOperand(*assembly)) continue;
      llvm::Function*& wrapper = wrappers[assembly];
      if (wrapper == nullptr) wrapper = DeclareAssembly(module, *assembly);
      call->setCalledFunction(wrapper);
      call->setCallingConv(wrapper->getCallingConv());
    }
  }
}

void UnwrapAssembly(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (lowering::OperationOf(instruction) != lowering::Operation::kAssembly) continue;
    auto& call = llvm::cast<llvm::CallInst>(instruction);
    const llvm::Function& wrapper = *call.getCalledFunction();
    call.setCalledOperand(
        llvm::InlineAsm::get(wrapper.getFunctionType(), AssemblyOf(call),
                             wrapper.getFnAttribute(kConstraints).getValueAsString(),
                             wrapper.hasFnAttribute(kVolatile)));
  }
}

}  // namespace cruller::ptx
