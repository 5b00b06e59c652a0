// Emits the IR for each operation on a meaning's values.
#include "simulator/translator/generator/emitted_values.h"

#include <cstdint>

#include "llvm/IR/PatternMatch.h"

namespace cruller::simulator::jit {
namespace {

using llvm::CmpInst;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

Integers With(Integers other, Value* value) { return {other.b, value, other.is_signed}; }
unsigned WidthOf(Integers a) { return a.value->getType()->getScalarSizeInBits(); }

Truths Compare(CmpInst::Predicate if_signed, Integers a, Integers c) {
  const bool as_is = a.is_signed || CmpInst::isEquality(if_signed);
  return {a.b, a.b->CreateICmp(as_is ? if_signed : CmpInst::getUnsignedPredicate(if_signed),
                               a.value, c.value)};
}

Reals Call(intrinsic::ID id, Reals x) { return {x.b, x.b->CreateUnaryIntrinsic(id, x.value)}; }

Reals Cast(Reals x, llvm::Type* element) {
  return {x.b, x.b->CreateFPCast(x.value, x.value->getType()->getWithNewType(element))};
}

}  // namespace

Truths operator!(Truths a) { return {a.b, a.b->CreateNot(a.value)}; }
Truths operator&&(Truths a, Truths c) { return {a.b, a.b->CreateAnd(a.value, c.value)}; }
Truths operator||(Truths a, Truths c) { return {a.b, a.b->CreateOr(a.value, c.value)}; }

Integers operator+(Integers a, Integers c) { return With(a, a.b->CreateAdd(a.value, c.value)); }
Integers operator-(Integers a, Integers c) { return With(a, a.b->CreateSub(a.value, c.value)); }
Integers operator*(Integers a, Integers c) { return With(a, a.b->CreateMul(a.value, c.value)); }
Integers operator|(Integers a, Integers c) { return With(a, a.b->CreateOr(a.value, c.value)); }
Integers operator^(Integers a, Integers c) { return With(a, a.b->CreateXor(a.value, c.value)); }
Integers operator<<(Integers a, Integers c) { return With(a, a.b->CreateShl(a.value, c.value)); }
// A meaning cuts a value to a width that it may have already, and that would hide its addresses'
// pattern from progression.h.
Integers operator&(Integers a, Integers c) {
  if (llvm::PatternMatch::match(c.value, llvm::PatternMatch::m_AllOnes())) return a;
  return With(a, a.b->CreateAnd(a.value, c.value));
}
Integers operator>>(Integers a, Integers c) {
  return With(a,
              a.is_signed ? a.b->CreateAShr(a.value, c.value) : a.b->CreateLShr(a.value, c.value));
}
Integers operator~(Integers a) { return With(a, a.b->CreateNot(a.value)); }
Integers operator-(Integers a) { return With(a, a.b->CreateNeg(a.value)); }
Truths operator==(Integers a, Integers c) { return Compare(CmpInst::ICMP_EQ, a, c); }
Truths operator!=(Integers a, Integers c) { return Compare(CmpInst::ICMP_NE, a, c); }
Truths operator<(Integers a, Integers c) { return Compare(CmpInst::ICMP_SLT, a, c); }
Truths operator<=(Integers a, Integers c) { return Compare(CmpInst::ICMP_SLE, a, c); }
Truths operator>(Integers a, Integers c) { return Compare(CmpInst::ICMP_SGT, a, c); }
Truths operator>=(Integers a, Integers c) { return Compare(CmpInst::ICMP_SGE, a, c); }

Integers Like(Integers other, meaning::Int128 constant) {
  const llvm::APInt bits = llvm::APInt(64, static_cast<uint64_t>(constant)).trunc(WidthOf(other));
  return With(other, llvm::ConstantInt::get(other.value->getType(), bits));
}

Integers Select(Truths condition, Integers then, Integers otherwise) {
  return With(then, then.b->CreateSelect(condition.value, then.value, otherwise.value));
}

bool CanHold(Integers other, meaning::Int128 constant) {
  const meaning::Int128 end = meaning::Int128{1} << (WidthOf(other) - other.is_signed);
  return constant < end && constant >= (other.is_signed ? -end : 0);
}

Integers Abs(Integers a) {
  if (!a.is_signed) return a;
  return With(a, a.b->CreateBinaryIntrinsic(intrinsic::abs, a.value, a.b->getFalse()));
}

// The host has no vector division of integers, but a double holds the quotient well enough to cut.
Integers Quotient(Integers a, Integers c) {
  Builder& b = *a.b;
  llvm::Type* dwords = a.value->getType();
  llvm::Type* doubles = dwords->getWithNewType(b.getDoubleTy());
  if (!a.is_signed) {
    Value* exact = b.CreateFDiv(b.CreateUIToFP(a.value, doubles), b.CreateUIToFP(c.value, doubles));
    return With(a, b.CreateFreeze(b.CreateFPToUI(exact, dwords)));
  }
  Value* exact = b.CreateFDiv(b.CreateSIToFP(a.value, doubles), b.CreateSIToFP(c.value, doubles));
  // The least integer over -1 wraps round to itself.
  return Select(c == Like(c, -1), -a, With(a, b.CreateFreeze(b.CreateFPToSI(exact, dwords))));
}

Integers LeadingZeros(Integers a) {
  return With(a, a.b->CreateBinaryIntrinsic(intrinsic::ctlz, a.value, a.b->getFalse()));
}
Integers TrailingZeros(Integers a) {
  return With(a, a.b->CreateBinaryIntrinsic(intrinsic::cttz, a.value, a.b->getFalse()));
}
Integers CountOnes(Integers a) {
  return With(a, a.b->CreateUnaryIntrinsic(intrinsic::ctpop, a.value));
}
Integers ReverseBits(Integers a) {
  return With(a, a.b->CreateUnaryIntrinsic(intrinsic::bitreverse, a.value));
}

Reals operator+(Reals x, Reals y) { return {x.b, x.b->CreateFAdd(x.value, y.value)}; }
Reals operator-(Reals x, Reals y) { return {x.b, x.b->CreateFSub(x.value, y.value)}; }
Reals operator*(Reals x, Reals y) { return {x.b, x.b->CreateFMul(x.value, y.value)}; }
Reals operator/(Reals x, Reals y) { return {x.b, x.b->CreateFDiv(x.value, y.value)}; }
Reals operator-(Reals x) { return {x.b, x.b->CreateFNeg(x.value)}; }
Truths operator==(Reals x, Reals y) { return {x.b, x.b->CreateFCmpOEQ(x.value, y.value)}; }
Truths operator!=(Reals x, Reals y) { return {x.b, x.b->CreateFCmpUNE(x.value, y.value)}; }
Truths operator<(Reals x, Reals y) { return {x.b, x.b->CreateFCmpOLT(x.value, y.value)}; }
Truths operator<=(Reals x, Reals y) { return {x.b, x.b->CreateFCmpOLE(x.value, y.value)}; }
Truths operator>(Reals x, Reals y) { return {x.b, x.b->CreateFCmpOGT(x.value, y.value)}; }
Truths operator>=(Reals x, Reals y) { return {x.b, x.b->CreateFCmpOGE(x.value, y.value)}; }

Reals Like(Reals other, double constant) {
  return {other.b, llvm::ConstantFP::get(other.value->getType(), constant)};
}
Reals Select(Truths condition, Reals then, Reals otherwise) {
  return {then.b, then.b->CreateSelect(condition.value, then.value, otherwise.value)};
}
Reals CopySign(Reals size, Reals sign) {
  return {size.b, size.b->CreateBinaryIntrinsic(intrinsic::copysign, size.value, sign.value)};
}
Reals Abs(Reals x) { return Call(intrinsic::fabs, x); }
Reals Floor(Reals x) { return Call(intrinsic::floor, x); }
Reals Ceiling(Reals x) { return Call(intrinsic::ceil, x); }
Reals Truncate(Reals x) { return Call(intrinsic::trunc, x); }
Reals RoundEven(Reals x) { return Call(intrinsic::roundeven, x); }
Reals SquareRoot(Reals x) { return Call(intrinsic::sqrt, x); }
Reals FusedMultiplyAdd(Reals x, Reals y, Reals z) {
  return {x.b,
          x.b->CreateIntrinsic(intrinsic::fma, x.value->getType(), {x.value, y.value, z.value})};
}

bool IsDouble(Reals x) { return x.value->getType()->getScalarType()->isDoubleTy(); }
Reals ToDouble(Reals x) { return Cast(x, x.b->getDoubleTy()); }
Reals ToFloat(Reals x) { return Cast(x, x.b->getFloatTy()); }
Reals RoundLike(Reals other, Reals x) { return Cast(x, other.value->getType()->getScalarType()); }

Integers BitsOf(Reals x) {
  llvm::Type* element = x.b->getIntNTy(x.value->getType()->getScalarSizeInBits());
  return {x.b, x.b->CreateBitCast(x.value, x.value->getType()->getWithNewType(element)), false};
}

Reals FromBits(Integers bits) {
  Builder& b = *bits.b;
  llvm::Type* element = WidthOf(bits) == 64 ? b.getDoubleTy() : b.getFloatTy();
  return {&b, b.CreateBitCast(bits.value, bits.value->getType()->getWithNewType(element))};
}

}  // namespace cruller::simulator::jit
