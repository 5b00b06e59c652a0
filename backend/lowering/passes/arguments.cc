// What a kernel learns from its launch: its arguments and the size of its groups.
#include <algorithm>

#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"

namespace cruller::lowering {
namespace {

using llvm::Value;
using program::ArgumentKind;
using program::SlotKind;

// The largest group of any target.
constexpr uint32_t kMaxGroupSize = 1024;

Value* ReadValue(llvm::IRBuilderBase& builder, llvm::Type* type, uint32_t index) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) return CreateSlotRead(builder, type, SlotKind::kValue, index);
  Value* result = llvm::PoisonValue::get(type);
  for (uint32_t lane = 0; lane < vector->getNumElements(); ++lane) {
    Value* element = CreateSlotRead(builder, vector->getElementType(), SlotKind::kValue, index,
                                    lane * type->getScalarSizeInBits() / 8);
    result = builder.CreateInsertElement(result, element, lane);
  }
  return result;
}

Value* ReadArgument(llvm::IRBuilderBase& builder, const llvm::Argument& parameter,
                    ArgumentKind kind) {
  llvm::Type* type = parameter.getType();
  const uint32_t index = parameter.getArgNo();
  if (kind == ArgumentKind::kValue) return ReadValue(builder, type, index);
  if (kind != ArgumentKind::kLocal) return CreateSlotRead(builder, type, SlotKind::kAddress, index);
  Value* base = CreateOperation(builder, Operation::kLocalBase, type, {});
  Value* offset = CreateSlotRead(builder, builder.getInt32Ty(), SlotKind::kLocalOffset, index);
  return builder.CreateInBoundsPtrAdd(base, builder.CreateZExt(offset, builder.getInt64Ty()));
}

void SetRange(llvm::CallInst& call, uint32_t least, uint32_t greatest) {
  call.setMetadata(llvm::LLVMContext::MD_range,
                   llvm::MDBuilder(call.getContext())
                       .createRange(llvm::APInt(32, least), llvm::APInt(32, greatest + 1)));
}

void ConstrainLocalSize(llvm::CallInst& call, const program::Kernel& kernel) {
  const SlotReference slot = SlotOf(call);
  if (slot.kind != SlotKind::kLocalSize && slot.kind != SlotKind::kEnqueuedLocalSize) return;
  const uint32_t required = kernel.required_group_size[slot.index];
  const bool is_enqueued =
      slot.kind == SlotKind::kEnqueuedLocalSize || kernel.requires_uniform_groups;
  if (required != 0 && is_enqueued) {
    call.replaceAllUsesWith(llvm::ConstantInt::get(call.getType(), required));
  } else {
    SetRange(call, 1, kMaxGroupSize);
  }
}

}  // namespace

void CopyStructArguments(llvm::Function& function, const program::Kernel& kernel) {
  llvm::IRBuilder<> builder(&function.getEntryBlock().front());
  for (llvm::Argument& parameter : function.args()) {
    if (!parameter.hasByValAttr()) continue;
    llvm::AllocaInst* copy = builder.CreateAlloca(parameter.getParamByValType());
    copy->setAlignment(std::max(parameter.getParamAlign().valueOrOne(), llvm::Align(4)));
    parameter.replaceAllUsesWith(copy);
    // By words and not by members, since a union's type shows only one of them.
    const uint32_t size_bytes = kernel.arguments[parameter.getArgNo()].size_bytes;
    const uint32_t word_bytes = llvm::MinAlign(size_bytes, 4);
    for (uint32_t offset = 0; offset < size_bytes; offset += word_bytes) {
      Value* word = CreateSlotRead(builder, builder.getIntNTy(8 * word_bytes), SlotKind::kValue,
                                   parameter.getArgNo(), offset);
      builder.CreateStore(word, builder.CreateInBoundsPtrAdd(copy, builder.getInt64(offset)));
    }
  }
}

void ConstrainGroupSize(llvm::Function& function, const program::Kernel& kernel) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const std::optional<Operation> operation = OperationOf(instruction);
    if (!operation.has_value()) continue;
    auto& call = llvm::cast<llvm::CallInst>(instruction);
    if (operation == Operation::kSlot) ConstrainLocalSize(call, kernel);
    if (operation == Operation::kLocalId) {
      const uint32_t required = kernel.required_group_size[ConstantArgument(call, 0)];
      SetRange(call, 0, (required != 0 ? std::min(required, kMaxGroupSize) : kMaxGroupSize) - 1);
    }
  }
}

void ReadArgumentsFromSlots(llvm::Function& function, const program::Kernel& kernel) {
  llvm::IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (llvm::Argument& parameter : function.args()) {
    if (parameter.use_empty()) continue;
    parameter.replaceAllUsesWith(
        ReadArgument(builder, parameter, kernel.arguments[parameter.getArgNo()].kind));
  }
}

}  // namespace cruller::lowering
