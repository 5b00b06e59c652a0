#include "backend/ptx/builder.h"

#include <string>

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"

namespace cruller::ptx {
namespace {

std::string RegisterConstraint(const llvm::Type* type) {
  if (type->isFloatTy()) return "f";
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
  llvm::BasicBlock* before = GetInsertBlock();
  llvm::Instruction* next = &*GetInsertPoint();
  llvm::BasicBlock* after = before->splitBasicBlock(next);
  before->getTerminator()->eraseFromParent();
  SetInsertPoint(before);
  llvm::SwitchInst* branch = CreateSwitch(CreateZExt(selector, getInt32Ty()), after);

  llvm::PHINode* result = nullptr;
  for (const uint32_t each : cases) {
    auto* block = llvm::BasicBlock::Create(getContext(), "", before->getParent(), after);
    if (each == cases.back()) {
      branch->setDefaultDest(block);
    } else {
      branch->addCase(getInt32(each), block);
    }
    SetInsertPoint(llvm::BranchInst::Create(after, block));
    llvm::Value* value = emit(each);
    if (value == nullptr) continue;
    if (result == nullptr) {
      result = llvm::PHINode::Create(value->getType(), cases.size(), "", after->begin());
    }
    result->addIncoming(value, GetInsertBlock());
  }
  SetInsertPoint(next);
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
