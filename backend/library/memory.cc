// Built-in functions that take a pointer into any address space: vector loads and stores, atomics
// and the questions asked of a generic pointer.
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace cruller::library {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;
using llvm::IRBuilderBase;
using llvm::Type;
using llvm::Value;

// vloadN, vload_halfN, vloada_halfN, and the stores that match them.
Value* ExpandVectorAccess(BuiltinCall& call) {
  llvm::StringRef name = call.name;
  const bool is_store = name.consume_front("vstore");
  if (!is_store && !name.consume_front("vload")) return nullptr;
  const Rounding rounding = ConsumeRounding(name).value_or(Rounding::kNearestEven);
  const bool is_aligned = name.consume_front("a");
  const bool is_half = name.consume_front("_half");
  if (name.find_first_not_of("0123456789") != llvm::StringRef::npos) return nullptr;

  IRBuilderBase& builder = call.builder;
  Type* type = is_store ? call[0]->getType() : call.result_type();
  Type* stored = is_half ? type->getWithNewType(builder.getHalfTy()) : type;
  const uint64_t stride = is_aligned ? llvm::PowerOf2Ceil(LaneCount(type)) : LaneCount(type);
  const llvm::Align alignment(stored->getScalarSizeInBits() / 8 * (is_aligned ? stride : 1));
  Value* index = builder.CreateMul(call[call.size() - 2], builder.getInt64(stride));
  Value* address = builder.CreateInBoundsGEP(stored->getScalarType(), call[call.size() - 1], index);

  if (is_store) {
    Value* value = is_half ? ConvertFloat(builder, call[0], stored, rounding) : call[0];
    if (LaneCount(type) != 3) return builder.CreateAlignedStore(value, address, alignment);
    // LLVM 19 takes the wrong lane when it forwards a store of three to a load of a quarter of it.
    builder.CreateAlignedStore(builder.CreateShuffleVector(value, {0, 1}), address, alignment);
    return builder.CreateAlignedStore(
        Lane(builder, value, 2),
        builder.CreateConstInBoundsGEP1_64(stored->getScalarType(), address, 2),
        llvm::commonAlignment(alignment, 2 * stored->getScalarSizeInBits() / 8));
  }
  Value* value = builder.CreateAlignedLoad(stored, address, alignment);
  return is_half ? builder.CreateFPExt(value, type) : value;
}

AtomicRMWInst::BinOp ModifyOperation(llvm::StringRef name, bool is_signed) {
  return llvm::StringSwitch<AtomicRMWInst::BinOp>(name)
      .Cases("add", "inc", AtomicRMWInst::Add)
      .Cases("sub", "dec", AtomicRMWInst::Sub)
      .Cases("xchg", "exchange", AtomicRMWInst::Xchg)
      .Case("and", AtomicRMWInst::And)
      .Case("or", AtomicRMWInst::Or)
      .Case("xor", AtomicRMWInst::Xor)
      .Case("min", is_signed ? AtomicRMWInst::Min : AtomicRMWInst::UMin)
      .Case("max", is_signed ? AtomicRMWInst::Max : AtomicRMWInst::UMax)
      .Default(AtomicRMWInst::BAD_BINOP);
}

// The bits of the atomic object that the first parameter points to, or 0 for another type.
unsigned ObjectBits(const BuiltinCall& call) {
  llvm::StringRef object = call.prototype.parameters[0];
  object.consume_front("unsigned ");
  return llvm::StringSwitch<unsigned>(object.split(' ').first)
      .Cases("int", "float", 32)
      .Cases("long", "double", 64)
      .Default(0);
}

// Floats move as their bits.
Type* WordType(BuiltinCall& call) { return call.builder.getIntNTy(ObjectBits(call)); }
llvm::Align WordAlignment(const BuiltinCall& call) { return llvm::Align(ObjectBits(call) / 8); }

Value* AsWord(BuiltinCall& call, Value* value) {
  return call.builder.CreateBitCast(value, WordType(call));
}

Value* ModifyFloat(BuiltinCall& call, llvm::StringRef name, AtomicOrdering order) {
  const auto operation = llvm::StringSwitch<AtomicRMWInst::BinOp>(name)
                             .Case("add", AtomicRMWInst::FAdd)
                             .Case("sub", AtomicRMWInst::FSub)
                             .Case("min", AtomicRMWInst::FMin)
                             .Case("max", AtomicRMWInst::FMax)
                             .Default(AtomicRMWInst::BAD_BINOP);
  if (operation == AtomicRMWInst::BAD_BINOP) return nullptr;
  return call.builder.CreateAtomicRMW(operation, call[0], call[1], WordAlignment(call), order);
}

Value* Modify(BuiltinCall& call, llvm::StringRef name, AtomicOrdering order) {
  IRBuilderBase& builder = call.builder;
  const AtomicRMWInst::BinOp operation = ModifyOperation(name, call.prototype.IsSigned(0));
  if (operation == AtomicRMWInst::BAD_BINOP) return nullptr;
  if (call.result_type()->isFloatingPointTy() && operation != AtomicRMWInst::Xchg) {
    return ModifyFloat(call, name, order);
  }
  Value* operand =
      call.size() == 1 ? llvm::ConstantInt::get(WordType(call), 1) : AsWord(call, call[1]);
  return builder.CreateBitCast(
      builder.CreateAtomicRMW(operation, call[0], operand, WordAlignment(call), order),
      call.result_type());
}

// The functions of OpenCL C 1.x, which order nothing.
Value* ExpandRelaxedAtomic(BuiltinCall& call, llvm::StringRef name) {
  constexpr AtomicOrdering kRelaxed = AtomicOrdering::Monotonic;
  if (name != "cmpxchg") return Modify(call, name, kRelaxed);
  return call.builder.CreateExtractValue(
      call.builder.CreateAtomicCmpXchg(call[0], call[1], call[2], WordAlignment(call), kRelaxed,
                                       kRelaxed),
      0);
}

// The memory_order at `position`. One that is absent or not constant is the strongest.
AtomicOrdering Order(const BuiltinCall& call, unsigned position) {
  const auto* known =
      position < call.size() ? llvm::dyn_cast<llvm::ConstantInt>(call[position]) : nullptr;
  if (known == nullptr) return AtomicOrdering::SequentiallyConsistent;
  switch (llvm::AtomicOrderingCABI(known->getZExtValue() % 8)) {
    case llvm::AtomicOrderingCABI::relaxed:
      return AtomicOrdering::Monotonic;
    case llvm::AtomicOrderingCABI::acquire:
      return AtomicOrdering::Acquire;
    case llvm::AtomicOrderingCABI::release:
      return AtomicOrdering::Release;
    case llvm::AtomicOrderingCABI::acq_rel:
      return AtomicOrdering::AcquireRelease;
    default:
      return AtomicOrdering::SequentiallyConsistent;
  }
}

// The half of `order` that a load can have.
AtomicOrdering ForLoad(AtomicOrdering order) {
  return llvm::AtomicCmpXchgInst::getStrongestFailureOrdering(order);
}

AtomicOrdering ForStore(AtomicOrdering order) {
  if (order == AtomicOrdering::Acquire) return AtomicOrdering::Monotonic;
  return order == AtomicOrdering::AcquireRelease ? AtomicOrdering::Release : order;
}

Value* Store(BuiltinCall& call, Value* value, AtomicOrdering order) {
  llvm::StoreInst* store =
      call.builder.CreateAlignedStore(AsWord(call, value), call[0], WordAlignment(call));
  store->setAtomic(ForStore(order));
  return store;
}

Value* CompareExchange(BuiltinCall& call) {
  IRBuilderBase& builder = call.builder;
  Value* expected = builder.CreateAlignedLoad(WordType(call), call[1], WordAlignment(call));
  Value* outcome =
      builder.CreateAtomicCmpXchg(call[0], expected, AsWord(call, call[2]), WordAlignment(call),
                                  Order(call, 3), ForLoad(Order(call, 4)));
  Value* succeeded = builder.CreateExtractValue(outcome, 1);
  // A success may hand the expected value's memory to another work-item, so it must not write
  // there.
  builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(builder.CreateNot(succeeded), &call.call,
                                                         /*Unreachable=*/false));
  builder.CreateAlignedStore(builder.CreateExtractValue(outcome, 0), call[1], WordAlignment(call));
  return succeeded;
}

// The functions of OpenCL C 3.0. Each takes the widest scope, whichever it is given.
Value* ExpandOrderedAtomic(BuiltinCall& call, llvm::StringRef name) {
  IRBuilderBase& builder = call.builder;
  name.consume_back("_explicit");
  if (name.consume_front("fetch_") || name == "exchange") return Modify(call, name, Order(call, 2));
  if (name == "compare_exchange_strong" || name == "compare_exchange_weak") {
    return CompareExchange(call);
  }
  if (name == "init") return builder.CreateAlignedStore(call[1], call[0], WordAlignment(call));
  if (name == "store") return Store(call, call[1], Order(call, 2));
  if (name == "flag_clear") return Store(call, builder.getInt32(0), Order(call, 1));
  if (name == "flag_test_and_set") {
    return builder.CreateIsNotNull(builder.CreateAtomicRMW(
        AtomicRMWInst::Xchg, call[0], builder.getInt32(1), WordAlignment(call), Order(call, 1)));
  }
  if (name != "load") return nullptr;
  llvm::LoadInst* load = builder.CreateAlignedLoad(WordType(call), call[0], WordAlignment(call));
  load->setAtomic(ForLoad(Order(call, 1)));
  return builder.CreateBitCast(load, call.result_type());
}

Value* ExpandAtomic(BuiltinCall& call) {
  llvm::StringRef name = call.name;
  if (!name.consume_front("atomic_") && !name.consume_front("atom_")) return nullptr;
  if (call.size() == 0 || ObjectBits(call) == 0) return nullptr;
  const llvm::StringRef object = call.prototype.parameters[0];
  return object.contains("_Atomic") ? ExpandOrderedAtomic(call, name)
                                    : ExpandRelaxedAtomic(call, name);
}

Value* IsInSpace(IRBuilderBase& builder, Value* pointer, unsigned space) {
  return CreateOperation(builder, lowering::Operation::kIsInSpace, builder.getInt1Ty(),
                         {pointer, builder.getInt32(space)});
}

Value* ExpandAddressSpace(BuiltinCall& call) {
  IRBuilderBase& builder = call.builder;
  if (call.name == "get_fence") {
    return builder.CreateSelect(IsInSpace(builder, call[0], lowering::kLocalSpace),
                                builder.getInt32(lowering::kLocalFence),
                                builder.getInt32(lowering::kGlobalFence));
  }
  if (call.name != "__to_global" && call.name != "__to_local" && call.name != "__to_private") {
    return nullptr;
  }
  Type* type = call.result_type();
  Value* is_there = IsInSpace(builder, call[0], type->getPointerAddressSpace());
  return builder.CreateSelect(is_there, builder.CreateAddrSpaceCast(call[0], type),
                              llvm::Constant::getNullValue(type));
}

}  // namespace

Value* ExpandMemory(BuiltinCall& call) {
  if (call.name == "prefetch") return call[0];  // A hint, which neither target takes.
  if (Value* result = ExpandVectorAccess(call)) return result;
  if (Value* result = ExpandAtomic(call)) return result;
  return ExpandAddressSpace(call);
}

}  // namespace cruller::library
