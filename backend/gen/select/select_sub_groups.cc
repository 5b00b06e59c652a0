// Instruction selection for the operations of a sub-group, which is the lanes of one thread.
#include <bit>

#include "backend/gen/select/block_messages.h"
#include "backend/gen/select/lanes.h"
#include "backend/gen/select/selector.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using lowering::Combiner;
using lowering::ConstantArgument;
using lowering::Operation;

Operand Combine(Builder& builder, Combiner combiner, const Operand& a, const Operand& b) {
  const auto extreme = [&](Condition condition, Type type) {
    return builder.Extreme(condition, a.As(type), b.As(type));
  };
  const Type unsigned_type = IntegerType(a.type_bytes(), false);
  switch (combiner) {
    case Combiner::kAdd:
      return builder.Compute(kAdd, a.type, {a, b});
    case Combiner::kMultiply:
      if (isa::IsFloat(a.type)) return builder.Compute(kMul, a.type, {a, b});
      return a.type == kD ? builder.Multiply32(a, b) : builder.Multiply64(a, false, b, false);
    case Combiner::kMin:
      return extreme(Condition::kLess, a.type);
    case Combiner::kMax:
      return extreme(Condition::kGreaterEqual, a.type);
    case Combiner::kUnsignedMin:
      return extreme(Condition::kLess, unsigned_type);
    case Combiner::kUnsignedMax:
      return extreme(Condition::kGreaterEqual, unsigned_type);
    case Combiner::kAnd:
      return builder.Compute(kAnd, a.type, {a, b});
    case Combiner::kOr:
      return builder.Compute(kOr, a.type, {a, b});
    case Combiner::kXor:
      break;
  }
  return builder.Compute(kXor, a.type, {a, b});
}

struct CombiningAtomic {
  hardware::AtomicOperation operation;
  Combiner combiner;
  uint32_t identity;
};

constexpr CombiningAtomic kCombiningAtomics[] = {
    {hardware::AtomicOperation::kAdd, Combiner::kAdd, 0},
    {hardware::AtomicOperation::kSubtract, Combiner::kAdd, 0},
    {hardware::AtomicOperation::kAnd, Combiner::kAnd, UINT32_MAX},
    {hardware::AtomicOperation::kOr, Combiner::kOr, 0},
    {hardware::AtomicOperation::kXor, Combiner::kXor, 0},
    {hardware::AtomicOperation::kSignedMax, Combiner::kMax, 1U << 31},
    {hardware::AtomicOperation::kSignedMin, Combiner::kMin, INT32_MAX},
    {hardware::AtomicOperation::kUnsignedMax, Combiner::kUnsignedMax, 0},
    {hardware::AtomicOperation::kUnsignedMin, Combiner::kUnsignedMin, UINT32_MAX},
};

BlockShape ShapeOf(const llvm::Value& rows) {
  const auto* type = llvm::cast<llvm::FixedVectorType>(rows.getType());
  return {.element_bytes = static_cast<int>(type->getScalarSizeInBits() / 8),
          .rows = static_cast<int>(type->getNumElements())};
}

}  // namespace

Operands Selector::SelectSubGroupOperation(const llvm::CallInst& call, Operation operation) {
  switch (operation) {
    case Operation::kLane:
      return {builder_.Convert(kD, builder_.LaneNumbers())};
    case Operation::kWidthLog2:
      return {Literal(kD, std::countr_zero(function_.simd_width))};
    case Operation::kMemberId:
      return {builder_.Convert(kD, {.kind = Operand::Kind::kVariable,
                                    .type = kUW,
                                    .variable = local_ids_[ConstantArgument(call, 0)]})};
    case Operation::kBallot:
      return {Ballot(builder_, Scalar(call.getArgOperand(0)), TakeFlag({}))};
    case Operation::kShuffle:
      return {SelectShuffle(call)};
    case Operation::kReduce:
    case Operation::kScan:
      return {SelectCombination(call, operation == Operation::kScan)};
    case Operation::kSubGroupBarrier:
      // The lanes run in step.
      return SelectOperation(call, Operation::kFence);
    default:
      return SelectBlockAccess(call, operation);
  }
}

Operand Selector::SelectShuffle(const llvm::CallInst& call) {
  const Operand value = Scalar(call.getArgOperand(0));
  const Operand lane = Scalar(call.getArgOperand(1));
  if (value.is_uniform() || lane.is_immediate()) {
    return ReadLane(builder_, value, lane.bits % function_.simd_width);
  }
  // The elements of a vector come one after another.
  const llvm::CallInst* last = std::exchange(last_shuffle_, &call);
  if (last == nullptr || last->getParent() != call.getParent() ||
      last->getArgOperand(1) != call.getArgOperand(1)) {
    last_shuffle_offsets_ = ShuffleOffsets(builder_, lane);
  }
  return Shuffle(builder_, value, last_shuffle_offsets_);
}

Operand Selector::SelectCombination(const llvm::CallInst& call, bool is_scan) {
  const auto combine = [&](Builder& builder, const Operand& a, const Operand& b) {
    return Combine(builder, Combiner(ConstantArgument(call, 2)), a, b);
  };
  const Combination combination = {Scalar(call.getArgOperand(0)), Scalar(call.getArgOperand(1)),
                                   combine};
  const uint32_t form = ConstantArgument(call, 3);
  if (is_scan) return Scan(builder_, combination, form != 0);
  return form == 0 ? Reduce(builder_, combination) : ReduceClusters(builder_, combination, form);
}

// Lanes that update one address would take turns there, so one message carries their combined
// update.
std::optional<Operand> Selector::SelectSharedAtomic(const llvm::AtomicRMWInst& update,
                                                    const Access& access,
                                                    hardware::AtomicOperation operation) {
  const Operand address = Scalar(update.getPointerOperand());
  const Operand value = Scalar(update.getValOperand()).As(kD);
  const auto* combining = llvm::find_if(
      kCombiningAtomics, [&](const CombiningAtomic& each) { return each.operation == operation; });
  if (kernel_.is_checked || !address.is_uniform() || access.element_bytes != 4 ||
      combining == std::end(kCombiningAtomics)) {
    return std::nullopt;
  }
  const bool needed = !update.use_empty();
  const auto send = [&](const Operand& total) {
    return messages_.Atomic(access, operation, address, {total}, needed, /*once=*/true);
  };
  if (combining->combiner == Combiner::kAdd && value.is_uniform()) {
    const auto times_lanes = [&](const Operand& lanes) {
      const Operand count = builder_.Compute(kCbit, kUD, {lanes.As(kUD)}).As(kD);
      return value == Literal(kD, 1) ? count : builder_.Multiply32(count, value);
    };
    const Operand running = Ballot(builder_, Literal(kD, -1), TakeFlag({}));
    const Operand old = send(times_lanes(running));
    if (!needed) return old;
    const Operand from_own =
        builder_.Compute(kShl, kD, {Literal(kD, -1), builder_.Convert(kD, builder_.LaneNumbers())});
    const Operand earlier = times_lanes(builder_.Compute(
        kAnd, kD, {builder_.Compute(kXor, kD, {from_own, Literal(kD, -1)}), running}));
    return builder_.Compute(
        kAdd, kD,
        {old, operation == hardware::AtomicOperation::kAdd ? earlier : earlier.Negated()});
  }
  if (needed) return std::nullopt;
  if (value.is_uniform() && combining->combiner != Combiner::kXor) return send(value);
  const auto combine = [&](Builder& builder, const Operand& a, const Operand& b) {
    return Combine(builder, combining->combiner, a, b);
  };
  return send(Reduce(builder_, {value, Literal(kD, combining->identity), combine}));
}

// Every lane is running and names the same place, whether or not the compiler can tell.
Operands Selector::SelectBlockAccess(const llvm::CallInst& call, Operation operation) {
  const auto access = [&](const auto& where) {
    if (!call.getType()->isVoidTy()) return ReadBlock(builder_, ShapeOf(call), where);
    const llvm::Value* rows = call.getArgOperand(call.arg_size() - 1);
    WriteBlock(builder_, ShapeOf(*rows), where, Scalars(rows));
    return Operands{};
  };
  if (operation == Operation::kBlockLoad || operation == Operation::kBlockStore) {
    const Access bytes =
        AccessOf(*call.getArgOperand(0), *llvm::Type::getInt8Ty(call.getContext()));
    const Operand address = ReadLane(builder_, Scalar(call.getArgOperand(0)), 0);
    const llvm::Value* rows = call.getType()->isVoidTy() ? call.getArgOperand(1) : &call;
    const BlockShape shape = ShapeOf(*rows);
    if (shape.element_bytes * shape.rows * function_.simd_width > 8)
      return access(BufferPlace{bytes.surface, address});
    // A byte for each of eight lanes is less than any block.
    const Operand own = builder_.Compute(kAdd, address.type,
                                         {address, builder_.Convert(kD, builder_.LaneNumbers())});
    if (rows == &call) return messages_.Load(bytes, own);
    messages_.Store(bytes, own, {Scalars(rows)[0].As(kD)});
    return {};
  }
  const Operands at = Scalars(call.getArgOperand(1));
  return access(SurfacePlace{ConstantArgument(call, 0), ReadLane(builder_, at[0].As(kD), 0),
                             ReadLane(builder_, at[1].As(kD), 0),
                             static_cast<int>(ConstantArgument(call, 2)),
                             static_cast<int>(ConstantArgument(call, 3))});
}

}  // namespace cruller::gen
