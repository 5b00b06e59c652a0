// The convert_* functions, with every rounding mode and with saturation.
#include <algorithm>
#include <cmath>

#include "backend/library/builtin.h"

namespace cruller::library {
namespace {

namespace Intrinsic = llvm::Intrinsic;
using llvm::APInt;
using llvm::ConstantFP;
using llvm::ConstantInt;
using llvm::IRBuilderBase;
using llvm::Type;
using llvm::Value;

struct Integer {
  Type* type;
  bool is_signed;

  unsigned bits() const { return type->getScalarSizeInBits(); }
  unsigned magnitude_bits() const { return bits() - is_signed; }
  APInt least() const { return is_signed ? APInt::getSignedMinValue(bits()) : APInt(bits(), 0); }
  APInt greatest() const { return APInt::getLowBitsSet(bits(), magnitude_bits()); }
  // The first power of two out of range. It is infinite in a type that cannot hold it.
  Value* Limit(Type* floating) const {
    return ConstantFP::get(floating, std::ldexp(1.0, magnitude_bits()));
  }
};

Value* SaturateInteger(IRBuilderBase& builder, Value* value, Integer from, Integer to) {
  if (from.is_signed && (!to.is_signed || to.bits() < from.bits())) {
    value = builder.CreateBinaryIntrinsic(
        Intrinsic::smax, value, ConstantInt::get(from.type, to.least().sextOrTrunc(from.bits())));
  }
  if (to.magnitude_bits() < from.magnitude_bits()) {
    value = builder.CreateBinaryIntrinsic(
        from.is_signed ? Intrinsic::smin : Intrinsic::umin, value,
        ConstantInt::get(from.type, to.greatest().zextOrTrunc(from.bits())));
  }
  return value;
}

Value* Truncate(IRBuilderBase& builder, Value* value, Integer to) {
  return to.is_signed ? builder.CreateFPToSI(value, to.type) : builder.CreateFPToUI(value, to.type);
}

Value* TruncateSaturating(IRBuilderBase& builder, Value* value, Integer to) {
  if (value->getType()->getScalarType()->isHalfTy()) {
    value = builder.CreateFPExt(value, value->getType()->getWithNewType(builder.getFloatTy()));
  }
  return builder.CreateIntrinsic(to.is_signed ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat,
                                 {to.type, value->getType()}, {value});
}

Value* RoundToIntegral(IRBuilderBase& builder, Value* value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kNearestEven:
      return builder.CreateUnaryIntrinsic(Intrinsic::rint, value);
    case Rounding::kUp:
      return builder.CreateUnaryIntrinsic(Intrinsic::ceil, value);
    case Rounding::kDown:
      return builder.CreateUnaryIntrinsic(Intrinsic::floor, value);
    case Rounding::kTowardZero:
      break;
  }
  return value;
}

// Moves a result that was rounded to nearest by one step, if it lies on the wrong side of the exact
// value. Neighbouring floats have neighbouring bit patterns, infinities and zeros included.
Value* Redirect(IRBuilderBase& builder, Value* nearest, Value* is_above, Value* is_below,
                Rounding rounding) {
  Type* type = nearest->getType();
  Type* integer = type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
  Value* bits = builder.CreateBitCast(nearest, integer);
  Value* is_negative = builder.CreateIsNeg(bits);
  Value* outward = ConstantInt::get(integer, 1);
  Value* inward = ConstantInt::getSigned(integer, -1);
  Value* is_wrong = nullptr;
  Value* step = inward;
  if (rounding == Rounding::kUp) {
    is_wrong = is_below;
    step = builder.CreateSelect(is_negative, inward, outward);
  } else if (rounding == Rounding::kDown) {
    is_wrong = is_above;
    step = builder.CreateSelect(is_negative, outward, inward);
  } else {
    is_wrong = builder.CreateSelect(is_negative, is_below, is_above);
  }
  return builder.CreateBitCast(builder.CreateSelect(is_wrong, builder.CreateAdd(bits, step), bits),
                               type);
}

Value* IntegerToFloat(IRBuilderBase& builder, Value* value, Integer from, Type* type,
                      Rounding rounding) {
  if (type->getScalarType()->isHalfTy()) {
    // A float holds exactly every integer that a half can approach.
    Value* wider = IntegerToFloat(builder, value, from, type->getWithNewType(builder.getFloatTy()),
                                  Rounding::kNearestEven);
    return ConvertFloat(builder, wider, type, rounding);
  }
  Value* nearest =
      from.is_signed ? builder.CreateSIToFP(value, type) : builder.CreateUIToFP(value, type);
  if (rounding == Rounding::kNearestEven ||
      int(from.magnitude_bits()) <= type->getFPMantissaWidth()) {
    return nearest;
  }
  Value* overflows = builder.CreateFCmpOGE(nearest, from.Limit(type));
  Value* back = Truncate(builder, nearest, from);
  Value* is_above =
      from.is_signed ? builder.CreateICmpSGT(back, value) : builder.CreateICmpUGT(back, value);
  Value* is_below =
      from.is_signed ? builder.CreateICmpSLT(back, value) : builder.CreateICmpULT(back, value);
  is_above = builder.CreateLogicalOr(overflows, is_above);
  is_below = builder.CreateLogicalAnd(builder.CreateNot(overflows), is_below);
  return Redirect(builder, nearest, is_above, is_below, rounding);
}

}  // namespace

std::optional<Rounding> ConsumeRounding(llvm::StringRef& name) {
  if (name.consume_back("_rte")) return Rounding::kNearestEven;
  if (name.consume_back("_rtz")) return Rounding::kTowardZero;
  if (name.consume_back("_rtp")) return Rounding::kUp;
  if (name.consume_back("_rtn")) return Rounding::kDown;
  return std::nullopt;
}

Value* ConvertFloat(IRBuilderBase& builder, Value* value, Type* type, Rounding rounding) {
  Value* nearest = builder.CreateFPCast(value, type);
  if (rounding == Rounding::kNearestEven ||
      type->getScalarSizeInBits() >= value->getType()->getScalarSizeInBits()) {
    return nearest;
  }
  Value* back = builder.CreateFPExt(nearest, value->getType());
  Value* is_above = builder.CreateFCmpOGT(back, value);
  return Redirect(builder, nearest, is_above, builder.CreateFCmpOLT(back, value), rounding);
}

Value* ExpandConversion(BuiltinCall& call) {
  llvm::StringRef name = call.name;
  if (!name.consume_front("convert_") || call.size() != 1) return nullptr;
  const std::optional<Rounding> rounding = ConsumeRounding(name);
  const bool saturate = name.consume_back("_sat");

  IRBuilderBase& builder = call.builder;
  Value* value = call[0];
  Type* type = call.result_type();
  const Integer from = {value->getType(), call.prototype.IsSigned(0)};
  const Integer to = {type, !name.starts_with("u")};
  const bool from_float = value->getType()->isFPOrFPVectorTy();

  if (type->isFPOrFPVectorTy()) {
    const Rounding mode = rounding.value_or(Rounding::kNearestEven);
    return from_float ? ConvertFloat(builder, value, type, mode)
                      : IntegerToFloat(builder, value, from, type, mode);
  }
  if (from_float) {
    value = RoundToIntegral(builder, value, rounding.value_or(Rounding::kTowardZero));
    return saturate ? TruncateSaturating(builder, value, to) : Truncate(builder, value, to);
  }
  if (saturate) value = SaturateInteger(builder, value, from, to);
  return builder.CreateIntCast(value, type, from.is_signed);
}

}  // namespace cruller::library
