// Under -cruller-check, shows the simulator what the optimiser would hide: variables that have no
// value yet, and accesses outside a variable. `program::VariableNote` is the means.
#include "backend/frontend/annotations.h"
#include "backend/lowering/operations.h"
#include "backend/lowering/passes/passes.h"
#include "backend/program/variable_note.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

namespace cruller::lowering {
namespace {

using llvm::IRBuilder;
using llvm::Type;
using llvm::Value;
using program::VariableNote;

constexpr char kNumber[] = "cruller.variable";

// Gives an alloca or a global variable the next number.
template <typename Object>
void Number(Object& object, std::string name, Type* type, program::Program& program) {
  if (program.checked_variables.size() == VariableNote::kMaxVariables) return;
  IRBuilder<> b(object.getContext());
  llvm::Metadata* number =
      llvm::ConstantAsMetadata::get(b.getInt32(program.checked_variables.size()));
  object.setMetadata(kNumber, llvm::MDNode::get(object.getContext(), number));
  program.checked_variables.push_back(
      {std::move(name), 0, object.getDataLayout().getTypeAllocSize(type)});
}

std::optional<uint32_t> NumberOf(const Value* object) {
  const llvm::MDNode* node = nullptr;
  if (const auto* own = llvm::dyn_cast<llvm::AllocaInst>(object)) node = own->getMetadata(kNumber);
  if (const auto* shared = llvm::dyn_cast<llvm::GlobalVariable>(object)) {
    node = shared->getMetadata(kNumber);
  }
  if (node == nullptr) return std::nullopt;
  return llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0))->getZExtValue();
}

bool HasPadding(Type* type, const llvm::DataLayout& layout) {
  if (type->isArrayTy()) return HasPadding(type->getArrayElementType(), layout);
  if (!type->isStructTy())
    return layout.getTypeSizeInBits(type) != layout.getTypeAllocSizeInBits(type);
  uint64_t bytes = 0;
  for (Type* field : type->subtypes()) {
    if (HasPadding(field, layout)) return true;
    bytes += layout.getTypeAllocSize(field);
  }
  return bytes != layout.getTypeAllocSize(type);
}

// Fills one variable with values that count as never written. Padding is left out, since a right
// program may copy it.
class Unset {
 public:
  Unset(IRBuilder<>& builder, uint32_t number) : b_(builder), number_(number) {}

  void Fill(Value* pointer, Type* type, llvm::Align alignment) {
    constexpr uint64_t kMaxPaddedElements = 16;
    const llvm::DataLayout& layout = b_.GetInsertBlock()->getDataLayout();
    Type* const scalar = type->getScalarType();
    if (scalar->isIntOrPtrTy() || scalar->isFloatingPointTy()) {
      const uint64_t bits = layout.getTypeSizeInBits(scalar);
      if (bits < 8 || bits > 64 || !llvm::isPowerOf2_64(bits)) return;
      Value* value = b_.CreateBitOrPointerCast(Read(b_.getIntNTy(bits)), scalar);
      if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
        value = b_.CreateVectorSplat(vector->getNumElements(), value);
      }
      b_.CreateAlignedStore(value, pointer, alignment);
    } else if (type->isAggregateType() && !HasPadding(type, layout)) {
      b_.CreateMemSet(pointer, Read(b_.getInt8Ty()), layout.getTypeAllocSize(type), alignment);
    } else if (type->isStructTy()) {
      for (unsigned i = 0; i < type->getStructNumElements(); ++i) FillPart(pointer, type, i);
    } else if (type->isArrayTy() && type->getArrayNumElements() <= kMaxPaddedElements) {
      for (unsigned i = 0; i < type->getArrayNumElements(); ++i) FillPart(pointer, type, i);
    }
  }

 private:
  void FillPart(Value* pointer, Type* whole, unsigned index) {
    Fill(b_.CreateConstInBoundsGEP2_32(whole, pointer, 0, index),
         llvm::GetElementPtrInst::getTypeAtIndex(whole, index), llvm::Align());
  }

  Value* Read(Type* type) {
    Value* address = b_.getInt64(VariableNote{number_}.address());
    llvm::LoadInst* load =
        b_.CreateLoad(type, b_.CreateIntToPtr(address, b_.getPtrTy(kGlobalSpace)));
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
    return load;
  }

  IRBuilder<>& b_;
  const uint32_t number_;
};

// The pointer and the type of a load, a store or an atomic.
std::pair<Value*, Type*> AccessOf(llvm::Instruction& instruction) {
  if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    return {instruction.getOperand(0), instruction.getOperand(1)->getType()};
  }
  Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  return {pointer, pointer != nullptr ? llvm::getLoadStoreType(&instruction) : nullptr};
}

// Leaves a note in place of the access, if that is outside the variable or the array field that its
// pointer comes from.
void Guard(llvm::Instruction& access, const program::Program& program) {
  auto [pointer, type] = AccessOf(access);
  llvm::SmallVector<llvm::GEPOperator*> steps;
  while (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(pointer)) {
    if (auto* step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) steps.push_back(step);
    pointer = llvm::cast<llvm::User>(pointer)->getOperand(0);
  }
  const std::optional<uint32_t> number = NumberOf(pointer);
  if (!number) return;

  const llvm::DataLayout& layout = access.getDataLayout();
  IRBuilder<> b(&access);
  const uint64_t access_bytes = layout.getTypeStoreSize(type);
  Value* offset = b.getInt64(0);
  const auto fits_in = [&](uint64_t size_bytes) {
    return b.CreateICmpULT(
        offset, b.getInt64(access_bytes <= size_bytes ? size_bytes - access_bytes + 1 : 0));
  };
  Value* is_in_fields = b.getTrue();
  for (llvm::GEPOperator* step : steps) {
    if (step->getSourceElementType()->isStructTy() && step->getResultElementType()->isArrayTy()) {
      is_in_fields =
          b.CreateAnd(fits_in(layout.getTypeAllocSize(step->getResultElementType())), is_in_fields);
    }
    Value* part = llvm::emitGEPOffset(&b, layout, step, /*NoAssumptions=*/true);
    offset = b.CreateAdd(offset, b.CreateSExtOrTrunc(part, b.getInt64Ty()));
  }
  Value* is_in_variable = fits_in(program.checked_variables[*number].size_bytes);
  Value* is_inside = b.CreateAnd(is_in_variable, is_in_fields);
  if (is_inside == b.getTrue()) return;

  llvm::Instruction *inside, *outside;
  llvm::SplitBlockAndInsertIfThenElse(is_inside, &access, &inside, &outside);
  llvm::BasicBlock* after = access.getParent();
  access.moveBefore(inside);
  b.SetInsertPoint(outside);
  const bool is_write = access.mayWriteToMemory() && !llvm::isa<llvm::LoadInst>(access);
  Value* address = b.CreateOr(
      b.CreateAnd(offset, VariableNote::kOffsetMask),
      b.CreateSelect(is_in_variable,
                     b.getInt64(VariableNote{*number, is_write, /*leaves_field=*/true}.address()),
                     b.getInt64(VariableNote{*number, is_write}.address())));
  b.CreateStore(b.getInt8(0), b.CreateIntToPtr(address, b.getPtrTy(kGlobalSpace)),
                /*isVolatile=*/true);
  if (access.getType()->isVoidTy()) return;
  llvm::PHINode* result = llvm::PHINode::Create(access.getType(), 2, "", after->begin());
  access.replaceAllUsesWith(result);
  result->addIncoming(&access, inside->getParent());
  result->addIncoming(llvm::Constant::getNullValue(access.getType()), outside->getParent());
}

// The load whose element `lane` this is, if it has kept its place.
llvm::LoadInst* UnchangedSource(Value* vector, int lane) {
  int from = lane;
  if (auto* insert = llvm::dyn_cast<llvm::InsertElementInst>(vector)) {
    const auto* index = llvm::dyn_cast<llvm::ConstantInt>(insert->getOperand(2));
    if (index == nullptr || index->equalsInt(lane)) return nullptr;
  } else if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(vector)) {
    from = shuffle->getMaskValue(lane);
  } else {
    return nullptr;
  }
  auto* load = llvm::dyn_cast<llvm::LoadInst>(llvm::cast<llvm::User>(vector)->getOperand(0));
  return from == lane && load != nullptr && load->getType() == vector->getType() ? load : nullptr;
}

// Clang assigns to `p->xy` by reading and writing all of the vector, and the program did neither.
void StoreOnlyAssignedElements(llvm::StoreInst& store) {
  Value* const vector = store.getValueOperand();
  Value* const pointer = store.getPointerOperand();
  const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  if (type == nullptr || llvm::isa<llvm::AllocaInst>(pointer)) return;
  llvm::SmallVector<unsigned> assigned;
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane) {
    const llvm::LoadInst* load = UnchangedSource(vector, lane);
    if (load == nullptr || load->getPointerOperand() != pointer) assigned.push_back(lane);
  }
  if (assigned.size() == type->getNumElements()) return;
  IRBuilder<> b(&store);
  Type* const element = type->getElementType();
  const llvm::Align alignment =
      llvm::commonAlignment(store.getAlign(), element->getScalarSizeInBits() / 8);
  for (const unsigned lane : assigned) {
    b.CreateAlignedStore(b.CreateExtractElement(vector, lane),
                         b.CreateConstGEP1_32(element, pointer, lane), alignment,
                         store.isVolatile());
  }
  store.eraseFromParent();
}

}  // namespace

std::string VariableName(const llvm::Value& variable) {
  // Clang writes "function.name" for one that is not on the stack, and may add ".2" or ".addr".
  const auto [first, rest] = variable.getName().split('.');
  const llvm::StringRef second = rest.split('.').first;
  const bool is_in_function = llvm::isa<llvm::GlobalVariable>(variable) && !second.empty() &&
                              !llvm::isDigit(second.front());
  return (is_in_function ? second : first).str();
}

void NumberVariables(llvm::Module& module, program::Program& program) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (variable.isDeclaration() || variable.hasPrivateLinkage()) continue;
    Number(variable, VariableName(variable), variable.getValueType(), program);
  }
}

void UnsetPrivateVariables(llvm::Function& function, program::Program& program) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction))
      StoreOnlyAssignedElements(*store);
  }
  llvm::BasicBlock& entry = function.getEntryBlock();
  std::vector<llvm::AllocaInst*> variables;
  for (llvm::Instruction& instruction : entry) {
    auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction);
    if (variable != nullptr && !variable->isArrayAllocation()) variables.push_back(variable);
  }
  IRBuilder<> b(&*entry.getFirstNonPHIOrDbgOrAlloca());
  for (llvm::AllocaInst* variable : variables) {
    // The others hold parameters, or are the compiler's own, as a block's captures are.
    const auto* record = llvm::dyn_cast<llvm::StructType>(variable->getAllocatedType());
    if (!variable->hasName() || variable->getName().contains('.') ||
        (record && record->isLiteral()))
      continue;
    Number(*variable, VariableName(*variable), variable->getAllocatedType(), program);
    if (const std::optional<uint32_t> number = NumberOf(variable)) {
      Unset(b, *number).Fill(variable, variable->getAllocatedType(), variable->getAlign());
    }
  }
  std::erase_if(variables, std::not_fn(llvm::isAllocaPromotable));
  llvm::DominatorTree dominators(function);
  llvm::PromoteMemToReg(variables, dominators);
}

void GuardVariables(llvm::Function& function, const program::Program& program) {
  std::vector<llvm::Instruction*> accesses;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (AccessOf(instruction).first != nullptr) accesses.push_back(&instruction);
  }
  // From the end, so that no split moves an instruction twice.
  for (llvm::Instruction* access : llvm::reverse(accesses)) Guard(*access, program);
}

}  // namespace cruller::lowering
