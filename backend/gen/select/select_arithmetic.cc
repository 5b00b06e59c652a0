// Instruction selection for scalar arithmetic, comparisons and conversions.
#include <utility>

#include "backend/gen/select/selector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using isa::MathFunction;
using llvm::dyn_cast;
using llvm::Value;
using Op = llvm::Instruction;
using namespace llvm::PatternMatch;

Condition ConditionOf(llvm::CmpInst::Predicate predicate) {
  using enum llvm::CmpInst::Predicate;
  switch (llvm::CmpInst::isIntPredicate(predicate) ? llvm::ICmpInst::getSignedPredicate(predicate)
                                                   : predicate) {
    case ICMP_EQ:
    case FCMP_OEQ:
      return Condition::kEqual;
    case ICMP_SGT:
    case FCMP_OGT:
      return Condition::kGreater;
    case ICMP_SGE:
    case FCMP_OGE:
      return Condition::kGreaterEqual;
    case ICMP_SLT:
    case FCMP_OLT:
      return Condition::kLess;
    case ICMP_SLE:
    case FCMP_OLE:
      return Condition::kLessEqual;
    default:
      return Condition::kNotEqual;
  }
}

}  // namespace

Operand Selector::Extended(const Value* value, bool is_signed) {
  const unsigned bits = BitsOf(*value->getType());
  if (bits >= 32) return builder_.Extend(Scalar(value), bits, is_signed);
  const auto [entry, is_new] = extensions_[is_signed].try_emplace(value);
  if (is_new) entry->second = builder_.Extend(Scalar(value), bits, is_signed);
  return entry->second;
}

Operand Selector::LowBytes(const Value* value, int bytes) {
  const Value* whole = nullptr;
  uint64_t count = 0;
  const Type type = IntegerType(bytes, false);
  if (match(value, m_Shr(m_Value(whole), m_ConstantInt(count))) && count % (8 * bytes) == 0 &&
      count + 8 * bytes <= BitsOf(*value->getType())) {
    return Scalar(whole).As(type, count / 8);
  }
  return Scalar(value).As(type);
}

std::optional<Operand> Selector::SelectScalar(const llvm::Instruction& instruction) {
  if (const std::optional<Operand> result = SelectSaturation(instruction)) return result;
  if (const auto* cast = dyn_cast<llvm::CastInst>(&instruction)) return SelectCast(*cast);
  if (const auto* comparison = dyn_cast<llvm::CmpInst>(&instruction)) {
    return SelectComparison(*comparison);
  }
  if (const auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction)) return SelectIntrinsic(*call);
  const Type type = TypeOf(*instruction.getType());
  const bool is_boolean = instruction.getType()->isIntegerTy(1);
  const auto operand = [&](unsigned i) { return Scalar(instruction.getOperand(i)); };
  const auto divide = [&](MathFunction math, bool is_signed) {
    const Type as = is_signed ? kD : kUD;
    return builder_.Math(math, as, {operand(0).As(as), operand(1).As(as)});
  };
  switch (instruction.getOpcode()) {
    case Op::Add:
      // A true boolean is -1.
      if (const Value *other = nullptr, *bit = nullptr;
          type == kD && match(&instruction, m_c_Add(m_Value(other), m_ZExt(m_Value(bit)))) &&
          bit->getType()->isIntegerTy(1)) {
        return builder_.Compute(kAdd, type, {Scalar(other), Scalar(bit).Negated()});
      }
      [[fallthrough]];
    case Op::FAdd:
      if (is_boolean) return SelectLogic(instruction, kXor);
      return builder_.Compute(kAdd, type, {operand(0), operand(1)});
    case Op::Sub:
    case Op::FSub:
      if (is_boolean) return SelectLogic(instruction, kXor);
      return builder_.Compute(kAdd, type, {operand(0), operand(1).Negated()});
    case Op::FNeg:
      return builder_.Compute(kMov, type, {operand(0).Negated()});
    case Op::Mul:
      return is_boolean ? SelectLogic(instruction, kAnd) : SelectProduct(instruction);
    case Op::FMul:
      return builder_.Compute(kMul, type, {operand(0), operand(1)});
    case Op::FDiv:
      if (IsExact(instruction)) return builder_.Exact({operand(0), operand(1)}, TakeFlag({}));
      if (match(instruction.getOperand(0), m_FPOne())) {
        return builder_.Math(MathFunction::kInv, type, {operand(1)});
      }
      return builder_.Math(MathFunction::kFdiv, type, {operand(0), operand(1)});
    case Op::UDiv:
    case Op::SDiv:
      return divide(MathFunction::kQuotient, instruction.getOpcode() == Op::SDiv);
    case Op::URem:
    case Op::SRem:
      return divide(MathFunction::kRemainder, instruction.getOpcode() == Op::SRem);
    case Op::And:
      return SelectLogic(instruction, kAnd);
    case Op::Or:
      return SelectLogic(instruction, kOr);
    case Op::Xor:
      return SelectLogic(instruction, kXor);
    case Op::Shl:
      return SelectShift(instruction, kShl);
    case Op::LShr:
      return SelectShift(instruction, kShr);
    case Op::AShr:
      return SelectShift(instruction, kAsr);
    default:
      return std::nullopt;
  }
}

Operand Selector::SelectCast(const llvm::CastInst& cast) {
  const Value* source = cast.getOperand(0);
  const Type type = TypeOf(*cast.getType());
  const unsigned from_bits = BitsOf(*source->getType());
  const unsigned to_bits = BitsOf(*cast.getType());
  const auto low_bit = [&](const Operand& value) {
    const Operand bit = builder_.Compute(kAnd, kD, {value.As(kD), Literal(kD, 1)});
    return builder_.Compute(kMov, kD, {bit.Negated()});
  };
  switch (const unsigned opcode = cast.getOpcode()) {
    case Op::FPExt:
    case Op::FPTrunc:
      return builder_.Convert(type, Scalar(source));
    case Op::UIToFP:
    case Op::SIToFP:
      return builder_.Convert(type, Extended(source, opcode == Op::SIToFP));
    case Op::FPToUI:
    case Op::FPToSI: {
      const Operand result =
          builder_.Convert(IntegerType(SizeBytes(type), opcode == Op::FPToSI), Scalar(source));
      return to_bits == 1 ? low_bit(result) : result;
    }
    default:
      if (to_bits > from_bits) {
        const Operand extended = Extended(source, opcode == Op::SExt);
        return extended.type_bytes() == SizeBytes(type) ? extended
                                                        : builder_.Convert(type, extended);
      }
      if (type == kHF && !Scalar(source).is_uniform()) {
        return builder_.Emit(kMov, builder_.NewValue(kUW, false, 2), {Scalar(source).As(kUW)}).dst;
      }
      if (source->getType()->isHalfTy()) return builder_.Convert(kD, Scalar(source).As(kUW));
      if (to_bits == from_bits) return Scalar(source);
      if (to_bits == 1) return low_bit(Scalar(source));
      return builder_.Convert(kD, LowBytes(source, to_bits / 8));
  }
}

Operand Selector::SelectComparison(const llvm::CmpInst& comparison) {
  const auto operand = [&](unsigned i) {
    const Value* value = comparison.getOperand(i);
    if (comparison.isFPPredicate()) return Scalar(value);
    // Where the sign does not matter, a signed type lets more constants be immediates.
    return Extended(value, comparison.isSigned() ||
                               (comparison.isEquality() && BitsOf(*value->getType()) >= 32));
  };
  const Operand a = operand(0);
  const Condition condition = ConditionOf(comparison.getPredicate());
  const Operand result = Compare(&comparison, condition, a, operand(1));
  // An and that only this reads can set the flag itself.
  const auto masking = tests_.find(comparison.getOperand(0));
  if (masking != tests_.end() && masking->first->getType()->isIntegerTy(32) &&
      masking->first->hasOneUse() && comparison.isEquality() &&
      match(comparison.getOperand(1), m_Zero())) {
    Instruction test = masking->second;
    test.condition = condition;
    flags_[std::exchange(tests_[&comparison], test).flag] = {};
  }
  return result;
}

Operand Selector::SelectLogic(const llvm::Instruction& logic, Opcode opcode) {
  const Type type = TypeOf(*logic.getType());
  const Value* low = nullptr;
  const Value* high = nullptr;
  if (logic.getType()->isIntegerTy(64) &&
      match(&logic,
            m_c_Or(m_ZExt(m_Value(low)), m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)))) &&
      low->getType()->isIntegerTy(32) && high->getType()->isIntegerTy(32)) {
    return builder_.Pack(Scalar(low), Scalar(high));
  }
  for (int bytes : {1, 2}) {
    if (type == kD && match(&logic, m_And(m_Value(low), m_SpecificInt((1 << 8 * bytes) - 1)))) {
      return builder_.Convert(kD, LowBytes(low, bytes));
    }
  }
  // A select is an and with its second operand, or an or with its third.
  const unsigned second = llvm::isa<llvm::SelectInst>(logic) && opcode == kOr ? 2 : 1;
  const Instruction& instruction = builder_.Define(
      opcode, type, {Scalar(logic.getOperand(0)), Scalar(logic.getOperand(second))});
  if (type == kD) (tests_[&logic] = instruction).condition = Condition::kNotEqual;
  return instruction.dst;
}

Operand Selector::SelectShift(const llvm::Instruction& shift, Opcode opcode) {
  const unsigned bits = BitsOf(*shift.getType());
  const Value* amount = shift.getOperand(1);
  // The hardware takes the count modulo 32 or 64 itself.
  if (const Value* unmasked = nullptr;
      (bits == 32 || bits == 64) &&
      match(amount, m_And(m_Value(unmasked), m_SpecificInt(bits - 1)))) {
    amount = unmasked;
  }
  const Operand count = (bits < 32 ? Extended(amount, false) : Scalar(amount)).As(kD);
  if (bits == 1) return Scalar(shift.getOperand(0));
  if (opcode == kShl) {
    return builder_.Compute(kShl, TypeOf(*shift.getType()), {Scalar(shift.getOperand(0)), count});
  }

  const bool is_signed = opcode == kAsr;
  const Operand value = Extended(shift.getOperand(0), is_signed);
  if (count.is_immediate() && value.type_bytes() == 8 && count.bits >= 32) {
    Operand high = value.As(IntegerType(4, is_signed), 4);
    if (count.bits > 32) {
      high = builder_.Compute(opcode, high.type, {high, Literal(kD, count.bits - 32)});
    }
    return builder_.Convert(kQ, high);
  }
  if (count.is_immediate() && value.type_bytes() == 4 && (count.bits == 16 || count.bits == 24)) {
    return builder_.Convert(kD,
                            value.As(IntegerType(4 - count.bits / 8, is_signed), count.bits / 8));
  }
  return extensions_[is_signed][&shift] = builder_.Compute(opcode, value.type, {value, count});
}

Operand Selector::SelectProduct(const llvm::Instruction& product) {
  const Value* a = product.getOperand(0);
  const Value* b = product.getOperand(1);
  const unsigned bits = BitsOf(*product.getType());
  const llvm::DataLayout& layout = product.getDataLayout();
  const auto fits_unsigned = [&](const Value* value, unsigned count) {
    return llvm::computeKnownBits(value, layout).countMaxActiveBits() <= count;
  };
  if (bits <= 32) {
    if (!llvm::isa<llvm::Constant>(b) && fits_unsigned(a, 16)) std::swap(a, b);
    if (fits_unsigned(b, 16)) return builder_.Compute(kMul, kD, {Scalar(a), Scalar(b).As(kUW)});
    return builder_.Multiply32(Scalar(a), Scalar(b));
  }
  if (llvm::ComputeMaxSignificantBits(a, layout) <= 32 &&
      llvm::ComputeMaxSignificantBits(b, layout) <= 32) {
    return builder_.Compute(kMul, kQ, {Scalar(a).As(kD), Scalar(b).As(kD)});
  }
  return builder_.Multiply64(Scalar(a), fits_unsigned(a, 32), Scalar(b), fits_unsigned(b, 32));
}

std::optional<Operand> Selector::SelectIntrinsic(const llvm::IntrinsicInst& call) {
  namespace intrinsic = llvm::Intrinsic;
  const Type type = TypeOf(*call.getType());
  const auto operand = [&](unsigned i) { return Scalar(call.getArgOperand(i)); };
  const auto on_bits = [&](Opcode opcode) {
    return builder_.Compute(opcode, kUD, {operand(0).As(kUD)});
  };
  if (const auto* extreme = dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
    const bool is_signed = extreme->isSigned() || call.getType()->isIntegerTy(1);
    const bool takes_less = (ConditionOf(extreme->getPredicate()) == Condition::kLess) ==
                            (is_signed == extreme->isSigned());
    const Operand a = Extended(extreme->getLHS(), is_signed);
    const Operand result =
        builder_.Extreme(takes_less ? Condition::kLess : Condition::kGreaterEqual, a,
                         Extended(extreme->getRHS(), is_signed));
    return extensions_[is_signed][&call] = result;
  }
  switch (call.getIntrinsicID()) {
    case intrinsic::minnum:
      return builder_.Extreme(Condition::kLess, operand(0), operand(1));
    case intrinsic::maxnum:
      return builder_.Extreme(Condition::kGreaterEqual, operand(0), operand(1));
    case intrinsic::fma:
    case intrinsic::fmuladd:
      if (type == kF) return builder_.Compute(kMad, type, {operand(2), operand(0), operand(1)});
      return builder_
          .Emit(kMad, builder_.NewValue(type, false, 2), {operand(2), operand(0), operand(1)})
          .dst;
    case intrinsic::abs:
    case intrinsic::fabs: {
      Operand magnitude = isa::IsFloat(type) ? operand(0) : Extended(call.getArgOperand(0), true);
      if (magnitude.is_immediate()) magnitude = builder_.Compute(kMov, type, {magnitude});
      magnitude.absolute = true;
      return builder_.Compute(kMov, type, {magnitude});
    }
    case intrinsic::sqrt:
      if (IsExact(call)) return builder_.Exact({operand(0)}, TakeFlag({}));
      return builder_.Math(MathFunction::kSqrt, type, {operand(0)});
    case intrinsic::floor:
      return builder_.Compute(kRndd, type, {operand(0)});
    case intrinsic::ceil:
      return builder_.Compute(kRndu, type, {operand(0)});
    case intrinsic::trunc:
      return builder_.Compute(kRndz, type, {operand(0)});
    case intrinsic::rint:
    case intrinsic::nearbyint:
    case intrinsic::roundeven:
      return builder_.Compute(kRnde, type, {operand(0)});
    case intrinsic::ctlz:
      return on_bits(kLzd);
    case intrinsic::cttz:
      // Of zero, fbl gives all ones.
      return builder_.Extreme(Condition::kLess, on_bits(kFbl), Literal(kUD, 32));
    case intrinsic::ctpop:
      return on_bits(kCbit);
    case intrinsic::fshl:
    case intrinsic::fshr:
      return builder_.Compute(call.getIntrinsicID() == intrinsic::fshl ? kRol : kRor, kUD,
                              {operand(0).As(kUD), operand(2).As(kUD)});
    case intrinsic::bitreverse:
      return on_bits(kBfrev);
    default:
      return std::nullopt;
  }
}

}  // namespace cruller::gen
