// Finds which memory a kernel may read and write. The driver needs that to tell what a failed
// launch has spoiled, and which launches may follow pointers into shared virtual memory.
#include <vector>

#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace cruller::lowering {
namespace {

using program::Effects;
using Pointers = std::vector<const llvm::Value*>;

constexpr Effects kNoEffects = {.reads = false, .writes = false};

bool PassesPointerOn(const llvm::Value& value) {
  return llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::BitCastInst,
                   llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(value);
}

// Whether it makes a pointer to the device's memory other than from another pointer.
bool MakesUnknownPointer(const llvm::Instruction& instruction) {
  if (!instruction.getType()->isPtrOrPtrVectorTy()) return false;
  const unsigned space = instruction.getType()->getPointerAddressSpace();
  if (space == kPrivateSpace || space == kLocalSpace) return false;
  // An offset from null is an integer in disguise.
  const auto* offset = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
  return offset ? llvm::isa<llvm::Constant>(offset->getPointerOperand())
                : !PassesPointerOn(instruction);
}

void Merge(Effects& effects, Effects more) {
  effects.reads |= more.reads;
  effects.writes |= more.writes;
}

// The effects through these pointers and all that derive from them. One that is stored or made an
// integer may come back as an unknown pointer, and so has the effects of those too.
Effects Follow(Pointers pending, Effects of_unknown_pointers) {
  Effects effects = kNoEffects;
  llvm::SmallPtrSet<const llvm::Value*, 32> seen(pending.begin(), pending.end());
  while (!pending.empty()) {
    const llvm::Value* const pointer = pending.back();
    pending.pop_back();
    for (const llvm::User* user : pointer->users()) {
      const auto& instruction = *llvm::cast<llvm::Instruction>(user);
      const auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      if (PassesPointerOn(instruction)) {
        if (seen.insert(user).second) pending.push_back(user);
      } else if (llvm::isa<llvm::LoadInst>(user)) {
        effects.reads = true;
      } else if (store != nullptr) {
        effects.writes |= store->getPointerOperand() == pointer;
        if (store->getValueOperand() == pointer) Merge(effects, of_unknown_pointers);
      } else if (!llvm::isa<llvm::ICmpInst>(user)) {
        Merge(effects, {instruction.mayReadFromMemory(), instruction.mayWriteToMemory()});
        Merge(effects, of_unknown_pointers);
      }
    }
  }
  return effects;
}

}  // namespace

void FindEffects(const llvm::Function& function, program::Kernel& kernel) {
  std::vector<Pointers> arguments(kernel.arguments.size());
  Pointers variables, unknown;
  Effects indirect = kNoEffects;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (OperationOf(instruction) == Operation::kSlot) {
      const SlotReference slot = SlotOf(*call);
      if (slot.kind == program::SlotKind::kAddress) arguments[slot.index].push_back(call);
      if (slot.kind == program::SlotKind::kProgramData &&
          call->getType()->getPointerAddressSpace() == kGlobalSpace) {
        variables.push_back(call);
      }
      // Its children may do anything with the pointers that their blocks capture.
      if (slot.kind == program::SlotKind::kEnqueueLog) indirect = {};
      if (slot.kind != program::SlotKind::kValue) continue;
    }
    if (MakesUnknownPointer(instruction)) unknown.push_back(&instruction);
    if (OperationOf(instruction) == Operation::kAssembly && call->mayReadOrWriteMemory())
      indirect = {};
  }
  Merge(indirect, Follow(unknown, kNoEffects));
  kernel.indirect_effects = indirect;
  // A variable's address may be in another's initialiser.
  kernel.variable_effects = Follow(variables, indirect);
  Merge(kernel.variable_effects, indirect);
  for (size_t i = 0; i < arguments.size(); ++i) {
    program::Argument& argument = kernel.arguments[i];
    argument.effects = argument.kind == program::ArgumentKind::kImage
                           ? Effects{.reads = argument.access != program::Access::kWrite,
                                     .writes = argument.access != program::Access::kRead}
                           : Follow(arguments[i], indirect);
  }
}

}  // namespace cruller::lowering
