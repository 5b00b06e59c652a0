// Traces pointers to the buffers that they come from, and computes them again as offsets.
#include <map>

#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "backend/program/slots.h"
#include "hardware/messages/message.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace cruller::gen {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;
using lowering::Operation;
using program::SlotKind;
using enum lowering::AddressSpace;

struct Source {
  uint32_t buffer = 0;
  unsigned named_space = kGenericSpace;  // That if the pointer may come from anywhere.

  bool is_known() const { return named_space != kGenericSpace; }
  bool operator==(const Source&) const = default;
};

bool PassesPointerOn(const Value& value) {
  return value.getType()->isPointerTy() &&
         isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst, llvm::PHINode, llvm::SelectInst,
             llvm::FreezeInst>(value);
}

// Of an access that has a message with a binding table index.
llvm::Use* BindablePointer(Instruction& access) {
  const std::optional<Operation> operation = lowering::OperationOf(access);
  llvm::Use* pointer = nullptr;
  if (isa<llvm::LoadInst, llvm::StoreInst>(access)) {
    if (access.isAtomic() && BitsOf(*llvm::getLoadStoreType(&access)) != 32) return nullptr;
    pointer = &access.getOperandUse(isa<llvm::StoreInst>(access) ? 1 : 0);
  } else if (isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(access)) {
    if (BitsOf(*access.getOperand(1)->getType()) != 32) return nullptr;
    pointer = &access.getOperandUse(0);
  } else if (operation == Operation::kBlockLoad || operation == Operation::kBlockStore) {
    pointer = &access.getOperandUse(0);
  } else {
    return nullptr;
  }
  const unsigned space = pointer->get()->getType()->getPointerAddressSpace();
  return space == kPrivateSpace || space == kLocalSpace ? nullptr : pointer;
}

// An operation is declared for one type of pointer.
void Redirect(llvm::Use& pointer, Value* offset) {
  pointer.set(offset);
  auto* call = dyn_cast<llvm::CallInst>(pointer.getUser());
  if (call == nullptr) return;
  llvm::IRBuilder<> builder(call);
  call->replaceAllUsesWith(lowering::CreateOperation(builder, *lowering::OperationOf(*call),
                                                     call->getType(),
                                                     llvm::SmallVector<Value*>(call->args())));
  call->eraseFromParent();
}

class Binder {
 public:
  Binder(llvm::Function& function, program::Kernel& kernel)
      : function_(function), kernel_(kernel) {}

  // Returns whether any access is to be bound.
  bool Plan() {
    Trace();
    for (Instruction& instruction : llvm::instructions(function_)) {
      llvm::Use* pointer = BindablePointer(instruction);
      const Source source = pointer ? sources_.lookup(pointer->get()) : Source{};
      if (!source.is_known()) continue;
      const uint32_t next = kernel_.images.size() + surfaces_.size();
      if (!surfaces_.contains(source.buffer)) {
        if (next + 1 >= hardware::kBindingTableEntries) continue;  // One may show private memory.
        surfaces_[source.buffer] = next;
        kernel_.bound_buffers.push_back(source.buffer);
      }
      pointers_.push_back(pointer);
    }
    return !pointers_.empty();
  }

  // The pointers stay, for their other uses.
  void Rewrite() {
    std::vector<llvm::PHINode*> phis;
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function_)) {
      for (Instruction& instruction : *block) {
        const Source source = sources_.lookup(&instruction);
        if (!source.is_known() || !surfaces_.contains(source.buffer)) continue;
        Value* offset = Offset(
            instruction,
            llvm::PointerType::get(function_.getContext(),
                                   BoundSpace(source.named_space, surfaces_[source.buffer])));
        offsets_[&instruction] = offset;
        if (auto* phi = dyn_cast<llvm::PHINode>(&instruction)) phis.push_back(phi);
      }
    }
    for (llvm::PHINode* phi : phis) {
      auto* copy = llvm::cast<llvm::PHINode>(offsets_[phi]);
      for (const llvm::Use& use : phi->incoming_values()) {
        copy->addIncoming(OffsetOf(use, copy->getType()), phi->getIncomingBlock(use));
      }
    }
    for (llvm::Use* pointer : pointers_) {
      if (Value* offset = offsets_.lookup(pointer->get())) Redirect(*pointer, offset);
    }
  }

 private:
  Source RootSource(const Instruction& instruction) const {
    if (lowering::OperationOf(instruction) != Operation::kSlot) return {};
    const lowering::SlotReference slot = lowering::SlotOf(llvm::cast<llvm::CallInst>(instruction));
    const unsigned space = instruction.getType()->getPointerAddressSpace();
    if (slot.kind == SlotKind::kProgramData) return {program::kProgramDataBuffer, space};
    if (slot.kind != SlotKind::kAddress) return {};
    const program::ArgumentKind kind = kernel_.arguments[slot.index].kind;
    const bool is_buffer =
        kind == program::ArgumentKind::kGlobal || kind == program::ArgumentKind::kConstant;
    return is_buffer ? Source{slot.index, space} : Source{};
  }

  void Trace() {
    std::vector<const Value*> work;
    const auto join = [&](const Value* pointer, Source source) {
      const auto [entry, is_new] = sources_.try_emplace(pointer, source);
      if (!is_new && (entry->second == source || !entry->second.is_known())) return;
      if (!is_new) entry->second = {};
      work.push_back(pointer);
    };
    const auto is_fixed_address = [](const Value* operand) {
      return operand->getType()->isPointerTy() && isa<llvm::Constant>(operand) &&
             !isa<llvm::UndefValue>(operand);
    };
    for (const Instruction& instruction : llvm::instructions(function_)) {
      if (!instruction.getType()->isPointerTy()) continue;
      if (!PassesPointerOn(instruction) ||
          llvm::any_of(instruction.operand_values(), is_fixed_address)) {
        join(&instruction, RootSource(instruction));
      }
    }
    while (!work.empty()) {
      const Value* pointer = work.back();
      work.pop_back();
      for (const llvm::User* user : pointer->users()) {
        if (PassesPointerOn(*user)) join(user, sources_.lookup(pointer));
      }
    }
  }

  // A pointer that has none is undefined.
  Value* OffsetOf(Value* pointer, llvm::Type* type) const {
    Value* offset = offsets_.lookup(pointer);
    return offset != nullptr ? offset : llvm::UndefValue::get(type);
  }

  Value* Offset(Instruction& pointer, llvm::PointerType* type) const {
    const auto operand = [&](unsigned i) { return OffsetOf(pointer.getOperand(i), type); };
    Instruction* copy = nullptr;
    if (auto* element = dyn_cast<llvm::GetElementPtrInst>(&pointer)) {
      copy = llvm::GetElementPtrInst::Create(element->getSourceElementType(), operand(0),
                                             llvm::SmallVector<Value*>(element->indices()));
    } else if (isa<llvm::SelectInst>(pointer)) {
      copy = llvm::SelectInst::Create(pointer.getOperand(0), operand(1), operand(2));
    } else if (isa<llvm::PHINode>(pointer)) {
      copy = llvm::PHINode::Create(type, pointer.getNumOperands());
    } else {
      return PassesPointerOn(pointer) ? operand(0) : llvm::ConstantPointerNull::get(type);
    }
    copy->insertBefore(&pointer);
    copy->setDebugLoc(pointer.getDebugLoc());
    return copy;
  }

  llvm::Function& function_;
  program::Kernel& kernel_;
  llvm::DenseMap<const Value*, Source> sources_;
  std::map<uint32_t, uint32_t> surfaces_;  // By buffer.
  std::vector<llvm::Use*> pointers_;
  llvm::DenseMap<const Value*, Value*> offsets_;
};

// The greatest value that a work-item function's part has in a short launch.
std::optional<uint64_t> ShortLimit(const Instruction& instruction) {
  const std::optional<Operation> operation = lowering::OperationOf(instruction);
  if (operation == Operation::kGroupId) return program::kMaxShortGroupCount;
  if (operation != Operation::kSlot) return std::nullopt;
  switch (lowering::SlotOf(llvm::cast<llvm::CallInst>(instruction)).kind) {
    case SlotKind::kGroupOffset:
    case SlotKind::kGroupCount:
      return program::kMaxShortGroupCount;
    case SlotKind::kGlobalOffset:
    case SlotKind::kGlobalSize:
      return program::kMaxShortGlobalId;
    case SlotKind::kLocalSize:
    case SlotKind::kEnqueuedLocalSize:
      return program::kMaxGenGroupSize;
    default:
      return std::nullopt;
  }
}

void AssumeShortLaunch(llvm::Function& function) {
  llvm::MDBuilder metadata(function.getContext());
  for (Instruction& instruction : llvm::instructions(function)) {
    const std::optional<uint64_t> limit = ShortLimit(instruction);
    if (!limit) continue;
    const unsigned bits = BitsOf(*instruction.getType());
    instruction.setMetadata(
        llvm::LLVMContext::MD_range,
        metadata.createRange(llvm::APInt(bits, 0), llvm::APInt(bits, *limit + 1)));
  }
}

}  // namespace

llvm::Function* BindBuffers(llvm::Function& function, program::Kernel& kernel) {
  Binder binder(function, kernel);
  if (!binder.Plan()) return nullptr;
  // The two functions share the argument block, whose size limits the width of each.
  for (const uint32_t buffer : kernel.bound_buffers) {
    if (buffer != program::kProgramDataBuffer)
      program::ReserveSlot(kernel, SlotKind::kAddress, buffer);
  }
  llvm::ValueToValueMapTy unused;
  llvm::Function* general = llvm::CloneFunction(&function, unused);
  binder.Rewrite();
  AssumeShortLaunch(function);
  return general;
}

}  // namespace cruller::gen
