// Turns pointers into integers, and memory accesses into pieces that fit a message.
#include <algorithm>
#include <bit>

#include "backend/gen/mir/short_pointer.h"
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace cruller::gen {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;
using lowering::Operation;
using enum lowering::AddressSpace;

// A generic pointer's top bits. Those of a global address are all equal, so it needs no tag.
constexpr unsigned kTagShift = 61;
constexpr uint64_t TagOf(unsigned space) { return space == kPrivateSpace ? 1 : 2; }

constexpr bool IsShort(unsigned space) {
  return space == kPrivateSpace || space == kLocalSpace || IsBound(space);
}

constexpr uint64_t kMostLaneBytes = 16;  // Of one message.

// Some of a value's bits, as an integer.
struct Part {
  llvm::WeakTrackingVH bits;  // It may yet be rewritten.
  uint64_t first_bit;
};
using Parts = llvm::SmallVector<Part, 4>;

llvm::Use* PointerOf(llvm::Instruction& instruction) {
  if (isa<llvm::StoreInst>(instruction)) return &instruction.getOperandUse(1);
  if (!isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    return nullptr;
  }
  return &instruction.getOperandUse(0);
}

unsigned SpaceOf(const Value* pointer) { return pointer->getType()->getPointerAddressSpace(); }

llvm::AtomicOrdering OrderingOf(const llvm::Instruction& atomic) {
  if (const auto* load = dyn_cast<llvm::LoadInst>(&atomic)) return load->getOrdering();
  if (const auto* store = dyn_cast<llvm::StoreInst>(&atomic)) return store->getOrdering();
  if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&atomic)) return update->getOrdering();
  return llvm::cast<llvm::AtomicCmpXchgInst>(atomic).getMergedOrdering();
}

class MemoryLegalizer {
 public:
  explicit MemoryLegalizer(llvm::Function& function)
      : function_(function), layout_(function.getDataLayout()), b_(function) {}

  PrivateMemory Run(program::Kernel& kernel, bool interleave_private) {
    std::vector<llvm::Instruction*> accesses;
    for (llvm::Instruction& instruction : llvm::instructions(function_)) {
      if (instruction.getType()->isPointerTy()) spaces_.insert(SpaceOf(&instruction));
      if (PointerOf(instruction) != nullptr) accesses.push_back(&instruction);
    }
    // From the end, so that no split moves an instruction twice.
    for (llvm::Instruction* access : llvm::reverse(accesses)) {
      if (access->isAtomic()) AddFences(*access);
      if (SpaceOf(*PointerOf(*access)) == kGenericSpace) DispatchOnTag(*access);
    }
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function_))) {
      if (PointerOf(instruction) != nullptr && instruction.isAtomic()) LegalizeAtomic(instruction);
    }
    LockWideLocalAtomics(function_, kernel);
    if (interleave_private) ChooseGranule();
    b_.RewriteAll([&](llvm::Instruction& instruction) { return Rewrite(instruction); });
    return {llvm::alignTo(private_bytes_, std::max(granule_bytes_, 4U)), granule_bytes_};
  }

 private:
  // The widest that no access is narrower than, in its size or its alignment.
  void ChooseGranule() {
    granule_bytes_ = kMostLaneBytes;
    for (llvm::Instruction& access : llvm::instructions(function_)) {
      const Value* pointer = llvm::getLoadStorePointerOperand(&access);
      if (pointer == nullptr || SpaceOf(pointer) != kPrivateSpace) continue;
      const llvm::Align whole =
          llvm::commonAlignment(llvm::getLoadStoreAlignment(&access),
                                layout_.getTypeStoreSize(llvm::getLoadStoreType(&access)));
      granule_bytes_ = std::clamp<uint64_t>(whole.value(), 4, granule_bytes_);
    }
  }

  Value* Address(Value* pointer) {
    return b_.CreatePtrToInt(pointer, b_.getIntNTy(BitsOf(*pointer->getType())));
  }

  Value* IsIn(Value* generic, unsigned space) {
    if (!IsShort(space)) {
      return b_.CreateNot(b_.CreateOr(IsIn(generic, kPrivateSpace), IsIn(generic, kLocalSpace)));
    }
    Value* tag = b_.CreateTrunc(b_.CreateLShr(Address(generic), kTagShift), b_.getInt32Ty());
    return b_.CreateICmpEQ(tag, b_.getInt32(TagOf(space)));
  }

  Value* CastPointer(Value* pointer, unsigned space) {
    Value* address = Address(pointer);
    if (IsShort(SpaceOf(pointer)) && space == kGenericSpace) {
      Value* tagged = b_.CreateOr(b_.CreateZExt(address, b_.getInt64Ty()), TagOf(SpaceOf(pointer))
                                                                               << kTagShift);
      address = b_.CreateSelect(b_.CreateIsNull(address), b_.getInt64(0), tagged);
    }
    llvm::Type* type = b_.getPtrTy(space);
    return b_.CreateIntToPtr(b_.CreateZExtOrTrunc(address, b_.getIntNTy(BitsOf(*type))), type);
  }

  // Gives a generic access a copy for each kind of memory that the kernel has.
  void DispatchOnTag(llvm::Instruction& access) {
    Value* pointer = *PointerOf(access);
    llvm::Instruction* rest = &access;
    for (unsigned space : {kPrivateSpace, kLocalSpace}) {
      if (!spaces_.contains(space)) continue;
      b_.SetInsertPoint(rest);
      llvm::Instruction* then_end = nullptr;
      llvm::Instruction* else_end = nullptr;
      llvm::SplitBlockAndInsertIfThenElse(IsIn(pointer, space), rest, &then_end, &else_end);
      llvm::BasicBlock* tail = rest->getParent();
      rest->moveBefore(else_end);
      b_.SetInsertPoint(then_end);
      Value* named = CastPointer(pointer, space);
      llvm::Instruction* copy = b_.Insert(rest->clone());
      PointerOf(*copy)->set(named);
      if (rest->getType()->isVoidTy()) continue;
      llvm::PHINode* result = llvm::PHINode::Create(rest->getType(), 2, "", tail->begin());
      rest->replaceAllUsesWith(result);
      result->addIncoming(copy, copy->getParent());
      result->addIncoming(rest, rest->getParent());
    }
    b_.SetInsertPoint(rest);
    PointerOf(*rest)->set(CastPointer(pointer, kGlobalSpace));
  }

  // Messages to global memory may complete in any order.
  void AddFences(llvm::Instruction& atomic) {
    const auto fence_before = [&](llvm::Instruction* next) {
      b_.SetInsertPoint(next);
      lowering::CreateOperation(b_, Operation::kFence, b_.getVoidTy(),
                                {b_.getInt32(lowering::kGlobalFence)});
    };
    if (llvm::isReleaseOrStronger(OrderingOf(atomic))) fence_before(&atomic);
    if (llvm::isAcquireOrStronger(OrderingOf(atomic))) fence_before(atomic.getNextNode());
  }

  // Atomic loads and stores become updates, and nothing in private memory needs to be atomic.
  void LegalizeAtomic(llvm::Instruction& atomic) {
    Value* pointer = *PointerOf(atomic);
    const unsigned space = NamedSpace(SpaceOf(pointer));
    const bool is_shared = space == kGlobalSpace || space == kLocalSpace;
    const auto update = [&](llvm::AtomicRMWInst::BinOp operation, Value* value) {
      return b_.CreateAtomicRMW(operation, pointer, value, {}, llvm::AtomicOrdering::Monotonic);
    };
    b_.SetInsertPoint(&atomic);
    if (auto* load = dyn_cast<llvm::LoadInst>(&atomic)) {
      if (!is_shared) return load->setAtomic(llvm::AtomicOrdering::NotAtomic);
      Value* bits = update(llvm::AtomicRMWInst::Or, b_.getIntN(SizeBits(load->getType()), 0));
      load->replaceAllUsesWith(b_.CreateBitOrPointerCast(bits, load->getType()));
      load->eraseFromParent();
    } else if (auto* store = dyn_cast<llvm::StoreInst>(&atomic)) {
      if (!is_shared) return store->setAtomic(llvm::AtomicOrdering::NotAtomic);
      update(llvm::AtomicRMWInst::Xchg, store->getValueOperand());
      store->eraseFromParent();
    } else if (auto* exchange = dyn_cast<llvm::AtomicCmpXchgInst>(&atomic)) {
      if (!is_shared) llvm::lowerAtomicCmpXchgInst(exchange);
    } else if (!is_shared) {
      llvm::lowerAtomicRMWInst(llvm::cast<llvm::AtomicRMWInst>(&atomic));
    }
  }

  Value* Rewrite(llvm::Instruction& instruction) {
    if (pieces_.contains(&instruction)) return nullptr;
    llvm::Type* type = instruction.getType();
    if (auto* alloca = dyn_cast<llvm::AllocaInst>(&instruction)) {
      const uint64_t offset_bytes = llvm::alignTo(private_bytes_, alloca->getAlign());
      private_bytes_ = offset_bytes + *alloca->getAllocationSize(layout_);
      return b_.CreateIntToPtr(b_.getInt32(kFirstShortPointer + offset_bytes), type);
    }
    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) return SplitLoad(*load);
    if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) return SplitStore(*store);
    if (auto* element = dyn_cast<llvm::GetElementPtrInst>(&instruction)) return Offset(*element);
    if (isa<llvm::AddrSpaceCastInst>(instruction)) {
      return CastPointer(instruction.getOperand(0), type->getPointerAddressSpace());
    }
    if (isa<llvm::BitCastInst>(instruction) &&
        (type->isVectorTy() || instruction.getOperand(0)->getType()->isVectorTy())) {
      return Assemble(type, PartsOf(instruction.getOperand(0)));
    }
    const std::optional<Operation> operation = lowering::OperationOf(instruction);
    if (operation == Operation::kLocalBase) {
      return b_.CreateIntToPtr(b_.getInt32(kFirstShortPointer), type);
    }
    if (operation == Operation::kIsInSpace) {
      return IsIn(instruction.getOperand(0),
                  lowering::ConstantArgument(llvm::cast<llvm::CallInst>(instruction), 1));
    }
    return nullptr;
  }

  // Takes constant terms out of an index, so that neighbouring elements share the rest. Only its
  // low `bits` count.
  Value* WithoutConstant(Value* index, unsigned bits, int64_t& constant) {
    using namespace llvm::PatternMatch;
    Value* rest = nullptr;
    const llvm::APInt* term = nullptr;
    if (match(index, m_NSWAddLike(m_Value(rest), m_APInt(term))) ||
        (WidthOf(index) >= bits && match(index, m_Add(m_Value(rest), m_APInt(term))))) {
      constant += term->getSExtValue();
      return WithoutConstant(rest, bits, constant);
    }
    // The caller extends the sign, so that p[i] and p[i + 1] get the same extension of i.
    if (match(index, m_SExtLike(m_Value(rest))) ||
        (match(index, m_ZExt(m_Value(rest))) && WidthOf(rest) >= bits)) {
      return WithoutConstant(rest, bits, constant);
    }
    if (match(index, m_ZExt(m_NUWAddLike(m_Value(rest), m_APInt(term))))) {
      constant += term->getZExtValue();
      return b_.CreateZExt(rest, index->getType());
    }
    return index;
  }

  // The address as base + terms + constant, with the constant moved out past other offsets.
  Value* Offset(llvm::GetElementPtrInst& element) {
    using namespace llvm::PatternMatch;
    llvm::MapVector<Value*, llvm::APInt> terms;
    llvm::APInt fixed(64, 0);
    element.collectOffset(layout_, 64, terms, fixed);
    uint64_t constant = fixed.getZExtValue();
    Value* address = nullptr;
    const llvm::APInt* earlier = nullptr;
    Value* base = element.getPointerOperand();
    llvm::Type* type = b_.getIntNTy(BitsOf(*base->getType()));
    if (match(base, m_IntToPtr(m_Add(m_Value(address), m_APInt(earlier)))) &&
        address->getType() == type) {
      constant += earlier->getZExtValue();
    } else {
      address = Address(base);
    }
    if (const auto* known = dyn_cast<llvm::ConstantInt>(address)) {
      constant += known->getZExtValue();
      address = llvm::ConstantInt::get(type, 0);
    }
    for (const auto& [index, scale] : terms) {
      int64_t steps = 0;
      Value* term = b_.CreateSExtOrTrunc(WithoutConstant(index, WidthOf(address), steps), type);
      constant += steps * scale.getZExtValue();
      term = scale.isPowerOf2()
                 ? b_.CreateShl(term, scale.logBase2())
                 : b_.CreateMul(term, llvm::ConstantInt::get(type, scale.getZExtValue()));
      address = b_.CreateAdd(address, term);
    }
    return b_.CreateIntToPtr(b_.CreateAdd(address, llvm::ConstantInt::get(type, constant)),
                             element.getType());
  }

  uint64_t SizeBits(llvm::Type* type) const { return layout_.getTypeSizeInBits(type); }

  // Calls `visit` with the index, type and first bit of each member of a vector or an aggregate.
  void ForEachMember(llvm::Type* type,
                     llvm::function_ref<void(unsigned, llvm::Type*, uint64_t)> visit) const {
    if (auto* structure = dyn_cast<llvm::StructType>(type)) {
      for (unsigned i = 0; i < structure->getNumElements(); ++i) {
        visit(i, structure->getElementType(i),
              layout_.getStructLayout(structure)->getElementOffsetInBits(i));
      }
      return;
    }
    llvm::Type* member = type->getContainedType(0);
    const auto* vector = dyn_cast<llvm::FixedVectorType>(type);
    const uint64_t step =
        vector ? SizeBits(member) : uint64_t{layout_.getTypeAllocSizeInBits(member)};
    for (unsigned i = 0; i < (vector ? vector->getNumElements() : type->getArrayNumElements());
         ++i) {
      visit(i, member, i * step);
    }
  }

  void Collect(Value* value, uint64_t first_bit, Parts& parts) {
    llvm::Type* type = value->getType();
    if (!type->isVectorTy() && !type->isAggregateType()) {
      parts.push_back({b_.CreateBitOrPointerCast(value, b_.getIntNTy(SizeBits(type))), first_bit});
      return;
    }
    ForEachMember(type, [&](unsigned i, llvm::Type*, uint64_t offset) {
      Collect(
          type->isVectorTy() ? b_.CreateExtractElement(value, i) : b_.CreateExtractValue(value, i),
          first_bit + offset, parts);
    });
  }

  Parts PartsOf(Value* value) {
    Parts parts = assembled_.lookup(value);
    if (parts.empty()) Collect(value, 0, parts);
    return parts;
  }

  Value* Extract(const Parts& parts, uint64_t first_bit, unsigned count) {
    llvm::IntegerType* type = b_.getIntNTy(count);
    Value* result = llvm::ConstantInt::get(type, 0);
    for (const auto& [handle, start] : parts) {
      Value* bits = handle;
      if (start >= first_bit + count || start + SizeBits(bits->getType()) <= first_bit) continue;
      // A member that is poison must not spoil its neighbours.
      if (start > first_bit || start + SizeBits(bits->getType()) < first_bit + count) {
        if (isa<llvm::UndefValue>(bits)) continue;
        if (!isa<llvm::ConstantInt>(bits)) bits = b_.CreateFreeze(bits);
      }
      Value* piece = start < first_bit ? b_.CreateLShr(bits, first_bit - start) : bits;
      piece = b_.CreateZExtOrTrunc(piece, type);
      result =
          b_.CreateOr(result, start > first_bit ? b_.CreateShl(piece, start - first_bit) : piece);
    }
    return result;
  }

  Value* AssembleFrom(llvm::Type* type, const Parts& parts, uint64_t first_bit) {
    if (!type->isVectorTy() && !type->isAggregateType()) {
      return b_.CreateBitOrPointerCast(Extract(parts, first_bit, SizeBits(type)), type);
    }
    Value* result = llvm::PoisonValue::get(type);
    ForEachMember(type, [&](unsigned i, llvm::Type* member_type, uint64_t offset) {
      Value* member = AssembleFrom(member_type, parts, first_bit + offset);
      result = type->isVectorTy() ? b_.CreateInsertElement(result, member, i)
                                  : b_.CreateInsertValue(result, member, i);
    });
    return result;
  }

  // Remembers the parts, so that a value that is only moved is not taken apart and put together.
  Value* Assemble(llvm::Type* type, const Parts& parts) {
    Value* result = AssembleFrom(type, parts, 0);
    if (isa<llvm::InsertElementInst>(result)) assembled_.try_emplace(result, parts);
    return result;
  }

  // Calls `visit` with the type, address, alignment and first bit of each piece of an access.
  void ForEachPiece(llvm::Instruction& access,
                    llvm::function_ref<void(llvm::Type*, Value*, llvm::Align, uint64_t)> visit) {
    llvm::Type* type = llvm::getLoadStoreType(&access);
    Value* pointer = *PointerOf(access);
    const bool is_global = !IsShort(SpaceOf(pointer));
    const uint64_t size_bytes = layout_.getTypeStoreSize(type);
    llvm::Align start = llvm::getLoadStoreAlignment(&access);
    // A bound buffer is aligned, so the offset tells more than the type may.
    if (IsBound(SpaceOf(pointer)) && start < 4)
      start = std::max(start, llvm::getKnownAlignment(pointer, layout_));
    for (uint64_t done = 0; done < size_bytes;) {
      const llvm::Align alignment = llvm::commonAlignment(start, done);
      uint64_t left = std::min(size_bytes - done, kMostLaneBytes);
      if (granule_bytes_ != 0 && SpaceOf(pointer) == kPrivateSpace) {
        left = std::min({left, alignment.value(), uint64_t{granule_bytes_}});
      }
      const bool by_qword =
          is_global && alignment >= 8 && left >= 8 && SizeBits(type->getScalarType()) == 64;
      const uint64_t element_bytes = by_qword ? 8 : std::bit_floor(std::min<uint64_t>(left, 4));
      const uint64_t count = element_bytes >= 4 && alignment >= 4 ? left / element_bytes : 1;
      llvm::Type* piece = b_.getIntNTy(8 * element_bytes);
      if (count > 1) piece = llvm::FixedVectorType::get(piece, count);
      visit(piece, b_.CreatePtrAdd(pointer, b_.getInt64(done)), alignment, 8 * done);
      done += count * element_bytes;
    }
  }

  Value* SplitLoad(llvm::LoadInst& load) {
    Parts parts;
    ForEachPiece(load, [&](llvm::Type* type, Value* pointer, llvm::Align alignment, uint64_t bit) {
      Value* piece = b_.CreateAlignedLoad(type, pointer, alignment, load.isVolatile());
      pieces_.insert(piece);
      Collect(piece, bit, parts);
    });
    return Assemble(load.getType(), parts);
  }

  Value* SplitStore(llvm::StoreInst& store) {
    const Parts parts = PartsOf(store.getValueOperand());
    ForEachPiece(store, [&](llvm::Type* type, Value* pointer, llvm::Align alignment, uint64_t bit) {
      pieces_.insert(b_.CreateAlignedStore(AssembleFrom(type, parts, bit), pointer, alignment,
                                           store.isVolatile()));
    });
    return &store;
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  Rewriter b_;
  llvm::SmallDenseSet<unsigned, 8> spaces_;
  llvm::DenseSet<const Value*> pieces_;
  llvm::DenseMap<const Value*, Parts> assembled_;
  uint64_t private_bytes_ = 0;
  uint32_t granule_bytes_ = 0;
};

}  // namespace

unsigned BitsOf(const llvm::Type& type) {
  if (type.isPointerTy()) return IsShort(type.getPointerAddressSpace()) ? 32 : 64;
  return type.getPrimitiveSizeInBits();
}

PrivateMemory LegalizeMemory(llvm::Function& function, program::Kernel& kernel,
                             bool interleave_private) {
  return MemoryLegalizer(function).Run(kernel, interleave_private);
}

}  // namespace cruller::gen
