// The sub-group functions that take any type, and what sub_group.cl and work_group.cl are made of.
#include "backend/library/builtin.h"
#include "backend/lowering/operations.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/Module.h"

namespace cruller::library {
namespace {

using llvm::IRBuilderBase;
using llvm::StringRef;
using llvm::Type;
using llvm::Value;
using lowering::Combiner;
using lowering::Operation;

constexpr uint32_t kWidestSubGroup = 32;
// Gen's limit on the threads of a group. NVIDIA's on warps is lower.
constexpr uint32_t kMostSubGroups = 64;

Value* LaneId(IRBuilderBase& builder) {
  return CreateOperation(builder, Operation::kLane, builder.getInt32Ty(), {});
}

Value* Width(IRBuilderBase& builder) {
  return builder.CreateShl(builder.getInt32(1), CreateOperation(builder, Operation::kWidthLog2,
                                                                builder.getInt32Ty(), {}));
}

Value* Ballot(IRBuilderBase& builder, Value* condition) {
  return CreateOperation(builder, Operation::kBallot, builder.getInt32Ty(), {condition});
}

Value* Shuffle(IRBuilderBase& builder, Value* value, Value* lane) {
  return FromLanes(builder, value->getType(), [&](unsigned element) {
    return lowering::MapDwords(builder, Lane(builder, value, element), [&](Value* dword) {
      return CreateOperation(builder, Operation::kShuffle, dword->getType(), {dword, lane});
    });
  });
}

Value* BroadcastFirst(IRBuilderBase& builder, Value* value) {
  return Shuffle(builder, value,
                 builder.CreateBinaryIntrinsic(
                     llvm::Intrinsic::cttz, Ballot(builder, builder.getTrue()), builder.getTrue()));
}

// Intel's forms take a second value, for the lanes that reach past the sub-group's end.
Value* ShuffleRelative(BuiltinCall& call, bool is_up) {
  IRBuilderBase& builder = call.builder;
  Value* delta = call[call.size() == 3 ? 2 : 1];
  Value* lane = builder.CreateAdd(LaneId(builder), is_up ? builder.CreateNeg(delta) : delta);
  if (call.size() != 3) return Shuffle(builder, call[0], lane);
  Value* own = Shuffle(builder, call[is_up ? 1 : 0], lane);
  Value* other = Shuffle(builder, call[is_up ? 0 : 1], lane);
  return builder.CreateSelect(builder.CreateICmpULT(lane, Width(builder)), own, other);
}

Value* ExpandShuffle(BuiltinCall& call, StringRef name) {
  IRBuilderBase& builder = call.builder;
  if (name == "shuffle" || name == "broadcast") return Shuffle(builder, call[0], call[1]);
  if (name == "broadcast_first") return BroadcastFirst(builder, call[0]);
  if (name == "shuffle_up" || name == "shuffle_down") {
    return ShuffleRelative(call, name == "shuffle_up");
  }
  if (name == "shuffle_xor") {
    return Shuffle(builder, call[0], builder.CreateXor(LaneId(builder), call[1]));
  }
  if (name == "rotate") {
    return Shuffle(builder, call[0], builder.CreateAdd(LaneId(builder), call[1]));
  }
  if (name == "clustered_rotate") {
    Value* lane = LaneId(builder);
    Value* within = builder.CreateAnd(builder.CreateAdd(lane, call[1]),
                                      builder.CreateSub(call[2], builder.getInt32(1)));
    Value* first = builder.CreateAnd(lane, builder.CreateNeg(call[2]));
    return Shuffle(builder, call[0], builder.CreateOr(first, within));
  }
  if (name != "all_equal") return nullptr;
  Value* differs = builder.CreateCmp(
      call[0]->getType()->isFloatingPointTy() ? llvm::CmpInst::FCMP_UNE : llvm::CmpInst::ICMP_NE,
      call[0], BroadcastFirst(builder, call[0]));
  return builder.CreateZExt(builder.CreateIsNull(Ballot(builder, differs)), call.result_type());
}

std::optional<Combiner> CombinerNamed(StringRef name, bool is_signed) {
  return llvm::StringSwitch<std::optional<Combiner>>(name)
      .Case("add", Combiner::kAdd)
      .Case("mul", Combiner::kMultiply)
      .Case("min", is_signed ? Combiner::kMin : Combiner::kUnsignedMin)
      .Case("max", is_signed ? Combiner::kMax : Combiner::kUnsignedMax)
      .Case("and", Combiner::kAnd)
      .Case("or", Combiner::kOr)
      .Case("xor", Combiner::kXor)
      .Default(std::nullopt);
}

Value* IdentityOf(Combiner combiner, Type* type) {
  const bool is_float = type->isFloatingPointTy();
  const unsigned bits = type->getScalarSizeInBits();
  switch (combiner) {
    case Combiner::kMultiply:
      return is_float ? llvm::ConstantFP::get(type, 1) : llvm::ConstantInt::get(type, 1);
    case Combiner::kMin:
      return is_float ? llvm::ConstantFP::getInfinity(type)
                      : llvm::ConstantInt::get(type, llvm::APInt::getSignedMaxValue(bits));
    case Combiner::kMax:
      return is_float ? llvm::ConstantFP::getInfinity(type, /*Negative=*/true)
                      : llvm::ConstantInt::get(type, llvm::APInt::getSignedMinValue(bits));
    case Combiner::kUnsignedMin:
    case Combiner::kAnd:
      return llvm::Constant::getAllOnesValue(type);
    default:
      return llvm::Constant::getNullValue(type);
  }
}

// Reductions and scans, such as clustered_reduce_logical_and.
Value* ExpandCombination(BuiltinCall& call, StringRef name) {
  const bool is_clustered = name.consume_front("clustered_");
  const bool is_exclusive = name.consume_front("scan_exclusive_");
  const bool is_scan = is_exclusive || name.consume_front("scan_inclusive_");
  if ((!is_scan && !name.consume_front("reduce_")) || call.size() == 0) return nullptr;
  const bool is_logical = name.consume_front("logical_");
  const bool is_signed = !is_logical && call.prototype.IsSigned(0);
  const std::optional<Combiner> combiner = CombinerNamed(name, is_signed);
  if (!combiner) return nullptr;

  // The targets combine 32 or 64 bits.
  IRBuilderBase& builder = call.builder;
  Value* value = is_logical ? builder.CreateIsNotNull(call[0]) : call[0];
  const auto widen = [&](Value* narrow) {
    if (narrow->getType()->getScalarSizeInBits() >= 32) return narrow;
    return narrow->getType()->isHalfTy()
               ? builder.CreateFPExt(narrow, builder.getFloatTy())
               : builder.CreateIntCast(narrow, builder.getInt32Ty(), is_signed);
  };
  Value* identity = widen(IdentityOf(*combiner, value->getType()));
  value = widen(value);
  const auto combine = [&](Operation operation, uint32_t form) -> Value* {
    return CreateOperation(
        builder, operation, value->getType(),
        {value, identity, builder.getInt32(uint32_t(*combiner)), builder.getInt32(form)});
  };

  Value* result = value;
  if (!is_clustered) {
    result = is_scan ? combine(Operation::kScan, is_exclusive) : combine(Operation::kReduce, 0);
  }
  // The size of a cluster may become a constant only once its caller is inlined.
  for (uint32_t size = 2; is_clustered && size <= kWidestSubGroup; size *= 2) {
    Value* matches = builder.CreateICmpEQ(call[1], builder.getInt32(size));
    if (matches == builder.getFalse()) continue;
    result = builder.CreateSelect(matches, combine(Operation::kReduce, size), result);
  }
  return call.result_type()->isFloatingPointTy() ? builder.CreateFPCast(result, call.result_type())
                                                 : builder.CreateTrunc(result, call.result_type());
}

Value* Barrier(BuiltinCall& call) {
  IRBuilderBase& builder = call.builder;
  Value* flags = FenceFlags(builder, call[0]);
  // A scope may be wider than the sub-group.
  if (call.size() > 1) CreateOperation(builder, Operation::kFence, builder.getVoidTy(), {flags});
  return CreateOperation(builder, Operation::kSubGroupBarrier, builder.getVoidTy(), {flags});
}

// A qword of local memory for each sub-group.
Value* GroupSlots(BuiltinCall& call) {
  constexpr char kName[] = "cruller.group_slots";
  llvm::Module& module = *call.call.getModule();
  Type* type = llvm::ArrayType::get(call.builder.getInt64Ty(), kMostSubGroups);
  if (Value* slots = module.getNamedGlobal(kName)) return slots;
  auto* slots = new llvm::GlobalVariable(module, type, /*isConstant=*/false,
                                         llvm::GlobalValue::InternalLinkage,
                                         llvm::UndefValue::get(type), kName, nullptr,
                                         llvm::GlobalValue::NotThreadLocal, lowering::kLocalSpace);
  slots->setAlignment(llvm::Align(sizeof(uint64_t)));
  return slots;
}

}  // namespace

Value* ExpandBlockAccess(BuiltinCall& call, llvm::ArrayRef<Value*> where, Value* written) {
  IRBuilderBase& builder = call.builder;
  const bool is_buffer = where.size() == 1;
  const auto as_vector = [](Type* type) {
    return llvm::FixedVectorType::get(type->getScalarType(), LaneCount(type));
  };
  if (written == nullptr) {
    Value* rows =
        CreateOperation(builder, is_buffer ? Operation::kBlockLoad : Operation::kImageBlockLoad,
                        as_vector(call.result_type()), where);
    return FromLanes(builder, call.result_type(),
                     [&](unsigned i) { return Lane(builder, rows, i); });
  }
  llvm::SmallVector<Value*> arguments(where);
  arguments.push_back(FromLanes(builder, as_vector(written->getType()),
                                [&](unsigned i) { return Lane(builder, written, i); }));
  return CreateOperation(builder, is_buffer ? Operation::kBlockStore : Operation::kImageBlockStore,
                         builder.getVoidTy(), arguments);
}

Value* ExpandSubGroup(BuiltinCall& call) {
  IRBuilderBase& builder = call.builder;
  StringRef name = call.name;
  if (name == "get_sub_group_local_id") return LaneId(builder);
  if (name == "get_max_sub_group_size" || name == "get_simd_size") return Width(builder);
  if (name == "__cruller_ballot") return Ballot(builder, builder.CreateIsNotNull(call[0]));
  if (name == "__cruller_group_slots") return GroupSlots(call);
  if (name == "__cruller_member_id") {
    return CreateOperation(builder, Operation::kMemberId, builder.getInt32Ty(), {call[0]});
  }
  name.consume_front("intel_");
  if (!name.consume_front("sub_group_")) return nullptr;
  // Every operation acts on the work-items that reach it, so these need no code of their own.
  name.consume_front("non_uniform_");
  if (name == "barrier") return Barrier(call);
  if (name.starts_with("block_")) {
    return call[0]->getType() == builder.getPtrTy(lowering::kGlobalSpace) &&
                   !TakesImage(*call.call.getCalledFunction())
               ? ExpandBlockAccess(call, call[0],
                                   name.starts_with("block_write") ? call[1] : nullptr)
               : nullptr;
  }
  if (Value* result = ExpandShuffle(call, name)) return result;
  return ExpandCombination(call, name);
}

}  // namespace cruller::library
