#include "backend/ptx/builder.h"

#include <string>

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::ptx {
namespace {

std::string RegisterConstraint(const llvm::Type* type) {
  if (type->isFloatTy()) return "f";
  if (type->isIntegerTy(16)) return "h";
  return type->isIntegerTy(64) ? "l" : "r";
}

}  // namespace

llvm::Value* Builder::CreateInstruction(const llvm::Twine& text, llvm::Type* result,
                                        llvm::ArrayRef<llvm::Value*> operands, Effect effect) {
  llvm::SmallVector<std::string> constraints;
  if (result->isStructTy()) {
    for (const llvm::Type* type : result->subtypes()) {
      constraints.push_back("=" + RegisterConstraint(type));
    }
  } else if (!result->isVoidTy()) {
    constraints.push_back("=" + RegisterConstraint(result));
  }
  llvm::SmallVector<llvm::Type*> types;
  for (const llvm::Value* operand : operands) {
    types.push_back(operand->getType());
    constraints.push_back(RegisterConstraint(types.back()));
  }
  auto* assembly =
      llvm::InlineAsm::get(llvm::FunctionType::get(result, types, false), text.str(),
                           llvm::join(constraints, ","), effect == Effect::kTouchesMemory);
  llvm::CallInst* call = CreateCall(assembly, operands);
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  if (effect == Effect::kPure) call->setDoesNotAccessMemory();
  return call;
}

llvm::Value* Builder::CreateCases(llvm::Value* selector, llvm::ArrayRef<uint32_t> cases,
                                  llvm::function_ref<llvm::Value*(uint32_t)> emit) {
  if (cases.size() == 1) return emit(cases.front());
  return CreateIf(
      CreateICmpEQ(selector, getInt32(cases.front())), [&] { return emit(cases.front()); },
      [&] { return CreateCases(selector, cases.drop_front(), emit); });
}

llvm::Value* Builder::CreateIf(llvm::Value* condition, llvm::function_ref<llvm::Value*()> then,
                               llvm::function_ref<llvm::Value*()> otherwise) {
  llvm::Instruction* next = &*GetInsertPoint();
  llvm::Instruction* then_end = nullptr;
  llvm::Instruction* otherwise_end = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(condition, next, &then_end, &otherwise_end);
  SetInsertPoint(then_end);
  llvm::Value* then_value = then();
  SetInsertPoint(otherwise_end);
  llvm::Value* otherwise_value = otherwise();
  SetInsertPoint(next);
  if (then_value == nullptr) return nullptr;
  llvm::PHINode* result = CreatePHI(then_value->getType(), 2);
  result->addIncoming(then_value, then_end->getParent());
  result->addIncoming(otherwise_value, otherwise_end->getParent());
  return result;
}

llvm::Value* Builder::CreateVector(llvm::ArrayRef<llvm::Value*> elements) {
  llvm::Value* vector =
      llvm::PoisonValue::get(llvm::FixedVectorType::get(elements[0]->getType(), elements.size()));
  for (size_t i = 0; i < elements.size(); ++i) vector = CreateInsertElement(vector, elements[i], i);
  return vector;
}

llvm::SmallVector<llvm::Value*, 4> Builder::CreateElements(llvm::Value* vector_or_structure) {
  llvm::SmallVector<llvm::Value*, 4> elements;
  llvm::Type* type = vector_or_structure->getType();
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    for (unsigned i = 0; i < vector->getNumElements(); ++i) {
      elements.push_back(CreateExtractElement(vector_or_structure, i));
    }
  } else {
    for (unsigned i = 0; i < type->getStructNumElements(); ++i) {
      elements.push_back(CreateExtractValue(vector_or_structure, i));
    }
  }
  return elements;
}

llvm::Value* Builder::CreateClamp(llvm::Value* value, llvm::Value* low, llvm::Value* high) {
  if (value->getType()->isFPOrFPVectorTy()) return CreateMinNum(CreateMaxNum(value, low), high);
  return CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                               CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, low), high);
}

}  // namespace cruller::ptx
