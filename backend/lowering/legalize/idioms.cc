// Spells LLVM's higher operations in plain arithmetic: all of them on integers of unusual widths,
// and on any type those that a target lacks.
#include <vector>

#include "backend/lowering/legalize/legalize.h"
#include "backend/lowering/legalize/unusual.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/IntegerDivision.h"

namespace cruller::lowering {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::APInt;
using llvm::CmpInst;
using llvm::Instruction;
using llvm::Type;
using llvm::Value;

constexpr unsigned kWordBits = 32;
constexpr unsigned kLongBits = 64;

// A type of float that holds every value of another, and is a double only if that one is.
struct WideFloat {
  explicit WideFloat(Type* real)
      : type(real->isDoubleTy() ? real : Type::getFloatTy(real->getContext())),
        integer(Type::getIntNTy(real->getContext(), type->getScalarSizeInBits())),
        fraction_bits(type->getFPMantissaWidth() - 1),
        exponent_bias(llvm::APFloat::semanticsMaxExponent(type->getFltSemantics())) {}

  Value* Constant(uint64_t value) const { return llvm::ConstantInt::get(integer, value); }

  Type* type;
  Type* integer;  // Of the same size.
  unsigned fraction_bits;
  unsigned exponent_bias;
};

// Each visit returns the instruction's replacement, or null to keep it. What it builds may need
// expanding in its turn.
class IdiomExpander : public llvm::InstVisitor<IdiomExpander, Value*> {
 public:
  explicit IdiomExpander(Instruction& instruction) : b_(&instruction) {}

  Value* visitInstruction(Instruction&) { return nullptr; }

  Value* visitGetElementPtrInst(llvm::GetElementPtrInst& address) {
    for (llvm::Use& index : address.indices()) {
      if (IsUnusual(index)) index.set(b_.CreateSExtOrTrunc(index, b_.getInt64Ty()));
    }
    return nullptr;
  }

  Value* visitIntToPtrInst(llvm::IntToPtrInst& cast) {
    if (!HasUnusualInteger(cast)) return nullptr;
    return b_.CreateIntToPtr(b_.CreateZExtOrTrunc(cast.getOperand(0), b_.getInt64Ty()),
                             cast.getType());
  }

  Value* visitPtrToIntInst(llvm::PtrToIntInst& cast) {
    if (!HasUnusualInteger(cast)) return nullptr;
    return b_.CreateZExtOrTrunc(b_.CreatePtrToInt(cast.getOperand(0), b_.getInt64Ty()),
                                cast.getType());
  }

  Value* visitSwitchInst(llvm::SwitchInst& choice) {
    Value* condition = choice.getCondition();
    if (!IsUnusual(condition)) return nullptr;
    const bool fits = Bits(condition) < kLongBits;
    Value* number = fits ? b_.CreateZExt(condition, b_.getInt64Ty()) : b_.getInt64(-1);
    for (auto& label : choice.cases()) {
      llvm::ConstantInt* value = label.getCaseValue();
      label.setValue(b_.getInt64(fits ? value->getZExtValue() : label.getCaseIndex()));
      if (fits) continue;
      number = b_.CreateSelect(b_.CreateICmpEQ(condition, value), label.getCaseValue(), number);
    }
    choice.setCondition(number);
    return nullptr;
  }

  Value* visitSIToFPInst(Instruction& cast) { return ToFloat(cast, /*is_signed=*/true); }
  Value* visitUIToFPInst(Instruction& cast) { return ToFloat(cast, /*is_signed=*/false); }
  Value* visitFPToSIInst(Instruction& cast) { return FromFloat(cast); }
  Value* visitFPToUIInst(Instruction& cast) { return FromFloat(cast); }

  // The pair that a checked operation returns is never built.
  Value* visitExtractValueInst(llvm::ExtractValueInst& part) {
    auto* call = llvm::dyn_cast<llvm::WithOverflowInst>(part.getAggregateOperand());
    if (call == nullptr || !IsUnusual(call->getLHS())) return nullptr;
    Value* exact = Exact(*call);
    Value* wrapped = b_.CreateTrunc(exact, call->getLHS()->getType());
    if (part.getIndices().front() == 0) return wrapped;
    return b_.CreateICmpNE(b_.CreateIntCast(wrapped, exact->getType(), call->isSigned()), exact);
  }

  Value* visitIntrinsicInst(llvm::IntrinsicInst& call) {
    switch (const intrinsic::ID id = call.getIntrinsicID()) {
      case intrinsic::canonicalize:
        return call.getOperand(0);
      case intrinsic::minimum:
      case intrinsic::maximum:
        return ExtremeOrNan(call.getOperand(0), call.getOperand(1), id == intrinsic::minimum);
      case intrinsic::fptosi_sat:
      case intrinsic::fptoui_sat:
        if (!IsUnusual(&call) && Bits(&call) > 1) return nullptr;
        return FromFloatSaturated(call.getOperand(0), call.getType(), id == intrinsic::fptosi_sat);
      case intrinsic::ptrmask: {
        Value* address = b_.CreatePtrToInt(call.getOperand(0), call.getOperand(1)->getType());
        return b_.CreatePtrAdd(call.getOperand(0),
                               b_.CreateSub(b_.CreateAnd(address, call.getOperand(1)), address));
      }
      case intrinsic::scmp:
      case intrinsic::ucmp: {
        const auto less = id == intrinsic::scmp ? CmpInst::ICMP_SLT : CmpInst::ICMP_ULT;
        const auto is_less = [&](unsigned i) {
          return b_.CreateICmp(less, call.getOperand(i), call.getOperand(1 - i));
        };
        return b_.CreateOr(b_.CreateSExt(is_less(0), call.getType()),
                           b_.CreateZExt(is_less(1), call.getType()));
      }
      default:
        return IsUnusual(&call) ? OnUnusualInteger(call) : nullptr;
    }
  }

 private:
  Value* OnUnusualInteger(llvm::IntrinsicInst& call) {
    Value* a = call.getOperand(0);
    if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call)) {
      return Extreme(extreme->getPredicate(), a, call.getOperand(1));
    }
    if (auto* saturating = llvm::dyn_cast<llvm::SaturatingInst>(&call))
      return Saturate(*saturating);
    switch (const intrinsic::ID id = call.getIntrinsicID()) {
      case intrinsic::abs:
        return Extreme(CmpInst::ICMP_SGT, a, b_.CreateNeg(a));
      case intrinsic::bitreverse:
      case intrinsic::bswap:
        return Reverse(id, a);
      case intrinsic::ctpop:
        return CountOnes(a);
      case intrinsic::cttz:
        return CountTrailingZeros(a);
      case intrinsic::ctlz:
        return CountTrailingZeros(Reverse(intrinsic::bitreverse, a));
      case intrinsic::fshl:
      case intrinsic::fshr:
        return FunnelShift(a, call.getOperand(1), call.getOperand(2), id == intrinsic::fshl);
      default:
        return nullptr;
    }
  }

  Value* Extreme(CmpInst::Predicate predicate, Value* a, Value* b) {
    return b_.CreateSelect(b_.CreateICmp(predicate, a, b), a, b);
  }

  // The result as a signed integer that is wide enough for it.
  Value* Exact(llvm::BinaryOpIntrinsic& call) {
    const unsigned bits = Bits(call.getLHS());
    Type* wide = b_.getIntNTy((call.getBinaryOp() == Instruction::Mul ? 2 * bits : bits) + 2);
    return b_.CreateBinOp(call.getBinaryOp(),
                          b_.CreateIntCast(call.getLHS(), wide, call.isSigned()),
                          b_.CreateIntCast(call.getRHS(), wide, call.isSigned()));
  }

  Value* Saturate(llvm::SaturatingInst& call) {
    Value* exact = Exact(call);
    const auto limit = [&](auto get) {
      return b_.getInt(get(Bits(&call), /*Unsigned=*/!call.isSigned()).extend(Bits(exact)));
    };
    Value* raised = Extreme(CmpInst::ICMP_SGT, exact, limit(llvm::APSInt::getMinValue));
    return b_.CreateTrunc(Extreme(CmpInst::ICMP_SLT, raised, limit(llvm::APSInt::getMaxValue)),
                          call.getType());
  }

  Value* OnWord(intrinsic::ID id, Value* value, unsigned at, Type* result) {
    Value* word = b_.CreateZExtOrTrunc(b_.CreateLShr(value, at), b_.getInt32Ty());
    return b_.CreateZExtOrTrunc(b_.CreateUnaryIntrinsic(id, word), result);
  }

  Value* Reverse(intrinsic::ID id, Value* value) {
    const unsigned padded_bits = llvm::alignTo(Bits(value), kWordBits);
    Value* result = b_.getIntN(padded_bits, 0);
    for (unsigned at = 0; at < padded_bits; at += kWordBits) {
      Value* word = OnWord(id, value, at, result->getType());
      result = b_.CreateOr(b_.CreateShl(word, padded_bits - kWordBits - at), result);
    }
    return b_.CreateTrunc(b_.CreateLShr(result, padded_bits - Bits(value)), value->getType());
  }

  Value* CountOnes(Value* value) {
    Value* count = b_.getInt32(0);
    for (unsigned at = 0; at < Bits(value); at += kWordBits) {
      count = b_.CreateAdd(OnWord(intrinsic::ctpop, value, at, count->getType()), count);
    }
    return b_.CreateZExtOrTrunc(count, value->getType());
  }

  Value* CountTrailingZeros(Value* value) {
    return CountOnes(
        b_.CreateAnd(b_.CreateNot(value), b_.CreateSub(value, b_.getIntN(Bits(value), 1))));
  }

  // The amount counts modulo the width.
  Value* FunnelShift(Value* high, Value* low, Value* amount, bool is_left) {
    const unsigned bits = Bits(high);
    Type* wide = b_.getIntNTy(2 * bits);
    Value* both =
        b_.CreateOr(b_.CreateShl(b_.CreateZExt(high, wide), bits), b_.CreateZExt(low, wide));
    amount =
        b_.CreateZExt(llvm::isPowerOf2_32(bits) ? b_.CreateAnd(amount, bits - 1)
                                                : b_.CreateURem(amount, b_.getIntN(bits, bits)),
                      wide);
    if (is_left) amount = b_.CreateSub(b_.getIntN(2 * bits, bits), amount);
    return b_.CreateTrunc(b_.CreateLShr(both, amount), high->getType());
  }

  Value* ToFloat(Instruction& cast, bool is_signed) {
    if (!HasUnusualInteger(cast)) return nullptr;
    Value* value = cast.getOperand(0);
    const unsigned bits = Bits(value);
    if (bits < kLongBits) {
      return b_.CreateSIToFP(b_.CreateIntCast(value, b_.getInt64Ty(), is_signed), cast.getType());
    }
    Value* is_negative = is_signed ? b_.CreateIsNeg(value) : b_.getFalse();
    Value* size = b_.CreateSelect(is_negative, b_.CreateNeg(value), value);
    // The top 64 bits round as the whole does, once their lowest says whether any other is set.
    Value* shift = b_.CreateBinaryIntrinsic(
        intrinsic::usub_sat, b_.getIntN(bits, bits - kLongBits),
        b_.CreateBinaryIntrinsic(intrinsic::ctlz, size, /*is_zero_poison=*/b_.getFalse()));
    Value* top = b_.CreateLShr(size, shift);
    Value* is_inexact = b_.CreateICmpNE(b_.CreateShl(top, shift), size);
    Value* rounded = b_.CreateUIToFP(b_.CreateOr(b_.CreateTrunc(top, b_.getInt64Ty()),
                                                 b_.CreateZExt(is_inexact, b_.getInt64Ty())),
                                     cast.getType());
    const WideFloat wide(cast.getType());
    Value* bias = wide.Constant(wide.exponent_bias);
    Value* exponent = Extreme(CmpInst::ICMP_ULT, b_.CreateTrunc(shift, wide.integer), bias);
    Value* scale =
        b_.CreateBitCast(b_.CreateShl(b_.CreateAdd(exponent, bias), wide.fraction_bits), wide.type);
    Value* result = b_.CreateFPCast(
        b_.CreateFMul(b_.CreateFPCast(rounded, scale->getType()), scale), cast.getType());
    return b_.CreateSelect(is_negative, b_.CreateFNeg(result), result);
  }

  // Signed and unsigned results differ only where one of them is undefined.
  Value* FromFloat(Instruction& cast) {
    if (!HasUnusualInteger(cast)) return nullptr;
    Type* type = cast.getType();
    Value* small = b_.CreateSExtOrTrunc(b_.CreateFPToSI(cast.getOperand(0), b_.getInt64Ty()), type);
    if (Bits(&cast) < kLongBits) return small;
    const WideFloat wide(cast.getOperand(0)->getType());
    Value* bits = b_.CreateBitCast(b_.CreateFPCast(cast.getOperand(0), wide.type), wide.integer);
    const uint64_t leading_one = uint64_t{1} << wide.fraction_bits;
    Value* digits = b_.CreateOr(b_.CreateAnd(bits, leading_one - 1), leading_one);
    Value* exponent = b_.CreateLShr(b_.CreateShl(bits, 1), wide.fraction_bits + 1);
    Value* shift = b_.CreateSub(exponent, wide.Constant(wide.exponent_bias + wide.fraction_bits));
    Value* size = b_.CreateShl(b_.CreateZExt(digits, type), b_.CreateZExt(shift, type));
    return b_.CreateSelect(b_.CreateIsNeg(shift), small,
                           b_.CreateSelect(b_.CreateIsNeg(bits), b_.CreateNeg(size), size));
  }

  Value* FromFloatSaturated(Value* real, Type* type, bool is_signed) {
    Value* result = is_signed ? b_.CreateFPToSI(real, type) : b_.CreateFPToUI(real, type);
    const auto clamp = [&](CmpInst::Predicate beyond, const llvm::APSInt& limit) {
      llvm::APFloat bound(real->getType()->getFltSemantics());
      bound.convertFromAPInt(limit, is_signed, llvm::APFloat::rmTowardZero);
      result = b_.CreateSelect(
          b_.CreateFCmp(beyond, real, llvm::ConstantFP::get(real->getType(), bound)),
          b_.getInt(limit), result);
    };
    clamp(CmpInst::FCMP_OLT, llvm::APSInt::getMinValue(type->getIntegerBitWidth(), !is_signed));
    clamp(CmpInst::FCMP_OGT, llvm::APSInt::getMaxValue(type->getIntegerBitWidth(), !is_signed));
    return b_.CreateSelect(b_.CreateFCmpUNO(real, real), llvm::Constant::getNullValue(type),
                           result);
  }

  // Unlike fmin and fmax, these keep a NaN, and put -0 below +0.
  Value* ExtremeOrNan(Value* a, Value* c, bool is_minimum) {
    Value* a_is_less = b_.CreateSelect(b_.CreateFCmpOEQ(a, c),
                                       b_.CreateIsNeg(b_.CreateBitCast(a, b_.getIntNTy(Bits(a)))),
                                       b_.CreateFCmpOLT(a, c));
    return b_.CreateSelect(b_.CreateFCmpUNO(a, c), llvm::ConstantFP::getQNaN(a->getType()),
                           b_.CreateSelect(a_is_less, is_minimum ? a : c, is_minimum ? c : a));
  }

  llvm::IRBuilder<> b_;
};

// Returns whether anything was replaced.
bool ExpandOnce(llvm::Function& function) {
  bool changed = false;
  std::vector<llvm::BinaryOperator*> long_divisions;
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.isIntDivRem() && Bits(&instruction) > kLongBits) {
      long_divisions.push_back(llvm::cast<llvm::BinaryOperator>(&instruction));
    } else if (llvm::isa<llvm::WithOverflowInst>(instruction) && instruction.use_empty()) {
      instruction.eraseFromParent();
    } else if (Value* plain = IdiomExpander(instruction).visit(instruction)) {
      instruction.replaceAllUsesWith(plain);
      instruction.eraseFromParent();
      changed = true;
    }
  }
  for (llvm::BinaryOperator* division : llvm::reverse(long_divisions)) {
    const unsigned opcode = division->getOpcode();
    const bool is_remainder = opcode == Instruction::SRem || opcode == Instruction::URem;
    changed |= is_remainder ? llvm::expandRemainder(division) : llvm::expandDivision(division);
  }
  return changed;
}

}  // namespace

void ExpandIdioms(llvm::Function& function) {
  while (ExpandOnce(function)) {
  }
}

}  // namespace cruller::lowering
