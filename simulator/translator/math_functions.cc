// Gives the same bits as MathOf and StartMacro in simulator/eu/arithmetic.cc.
#include "simulator/translator/math_functions.h"

#include "simulator/eu/math_error.h"
#include "simulator/eu/transcendental.h"

namespace cruller::simulator::jit {
namespace {

using isa::MathFunction;
using llvm::Value;
using transcendental::kExponentBias;
using transcendental::kFractionBits;
using transcendental::kIntegerShift;
namespace intrinsic = llvm::Intrinsic;

// The digits that a double has beyond a float's.
constexpr int kDropped = std::numeric_limits<double>::digits - std::numeric_limits<float>::digits;

// Lanes of floats or doubles, whose arithmetic emits code.
struct Reals {
  Builder* b;
  Value* value;

  Reals With(Value* other) const { return {b, other}; }
  Reals Call(intrinsic::ID id) const { return With(b->CreateUnaryIntrinsic(id, value)); }
  Reals As(llvm::Type* element) const {
    return With(b->CreateFPCast(value, value->getType()->getWithNewType(element)));
  }
  bool is_double() const { return value->getType()->getScalarType()->isDoubleTy(); }
  Value* Bits() const {
    llvm::Type* type = value->getType();
    return b->CreateBitCast(value, type->getWithNewType(b->getIntNTy(type->getScalarSizeInBits())));
  }
  Reals WithBits(Value* bits) const { return With(b->CreateBitCast(bits, value->getType())); }

  Reals operator+(Reals other) const { return With(b->CreateFAdd(value, other.value)); }
  Reals operator-(Reals other) const { return With(b->CreateFSub(value, other.value)); }
  Reals operator*(Reals other) const { return With(b->CreateFMul(value, other.value)); }
  Reals operator/(Reals other) const { return With(b->CreateFDiv(value, other.value)); }
  Value* operator<(Reals other) const { return b->CreateFCmpOLT(value, other.value); }
};

Reals Like(Reals other, double constant) {
  return other.With(llvm::ConstantFP::get(other.value->getType(), constant));
}
Reals RoundEven(Reals x) { return x.Call(intrinsic::roundeven); }
Reals SquareRoot(Reals x) { return x.Call(intrinsic::sqrt); }
Reals RoundToFloat(Reals x) { return x.As(x.b->getFloatTy()).As(x.b->getDoubleTy()); }
Reals IfLess(Reals a, Reals c, Reals then, Reals otherwise) {
  return a.With(a.b->CreateSelect(a < c, then.value, otherwise.value));
}
Reals PowerOfTwo(Reals exponent) {
  const Reals shifted = exponent + Like(exponent, kIntegerShift + kExponentBias);
  return shifted.WithBits(shifted.b->CreateShl(shifted.Bits(), kFractionBits));
}
Reals ExponentOf(Reals x) {
  Value* field = x.b->CreateLShr(x.Bits(), kFractionBits);
  return x.WithBits(x.b->CreateOr(field, Like(x, kIntegerShift).Bits())) -
         Like(x, kIntegerShift + kExponentBias);
}

Value* IsModerate(Reals x) {
  const double limit = x.is_double() ? 0x1p400 : 0x1p40;
  const Reals magnitude = x.Call(intrinsic::fabs);
  Value* large_enough = Like(x, 1 / limit) < magnitude;
  return x.b->CreateAnd(large_enough, magnitude < Like(x, limit));
}

Value* HasOnlyOnes(Reals x) {
  const int bits = x.is_double() ? kFractionBits : std::numeric_limits<float>::digits - 1;
  return x.b->CreateIsNull(x.b->CreateAnd(x.b->CreateNot(x.Bits()), (uint64_t{1} << bits) - 1));
}

// Rounds doubles to the digits of a float, whatever their exponents.
Reals Estimate(Reals x) {
  Builder& b = *x.b;
  Value* bits = x.Bits();
  Value* nearly_half = llvm::ConstantInt::get(bits->getType(), (uint64_t{1} << (kDropped - 1)) - 1);
  Value* odd = b.CreateAnd(b.CreateLShr(bits, kDropped), 1);
  return x.WithBits(
      b.CreateAnd(b.CreateAdd(b.CreateAdd(bits, odd), nearly_half), ~uint64_t{0} << kDropped));
}

Value* StartMacro(bool divides, Reals a, Reals c, Value*& early_out) {
  Builder& b = *a.b;
  Value* refine = IsModerate(a);
  if (divides) refine = b.CreateAnd(refine, IsModerate(c));
  refine = b.CreateAnd(refine, divides ? b.CreateNot(HasOnlyOnes(c)) : Like(a, 0) < a);
  early_out = b.CreateNot(refine);
  const Reals wide = (divides ? c : a).As(b.getDoubleTy());
  const Reals estimate = Estimate(Like(wide, 1) / (divides ? wide : wide.Call(intrinsic::sqrt)));
  const Reals exact = divides ? a / c : a.Call(intrinsic::sqrt);
  return b.CreateSelect(refine, estimate.As(a.value->getType()->getScalarType()).value,
                        exact.value);
}

}  // namespace

Value* EmitMathFunction(Builder& b, MathFunction function, Value* a, Value* c, bool rounds_twice,
                        Value*& early_out) {
  const Reals x = {&b, a};
  const auto in_doubles = [&](auto compute) {
    return compute(x.As(b.getDoubleTy())).As(a->getType()->getScalarType()).value;
  };
  if (function == MathFunction::kInv) return (Like(x, 1) / x).value;
  if (function == MathFunction::kSqrt) return x.Call(intrinsic::sqrt).value;
  if (function == MathFunction::kFdiv) return b.CreateFDiv(a, c);
  if (rounds_twice) return nullptr;
  switch (function) {
    case MathFunction::kRsqrt:
      return (Like(x, 1) / x.Call(intrinsic::sqrt)).value;
    case MathFunction::kExp:
      return in_doubles(transcendental::Exp2<Reals>);
    case MathFunction::kLog:
      return in_doubles(transcendental::Log2<Reals>);
    case MathFunction::kSin:
    case MathFunction::kCos:
      return in_doubles([&](Reals angle) {
        return transcendental::Sine(angle, function == MathFunction::kCos ? 0.5 : 0);
      });
    case MathFunction::kInvm:
    case MathFunction::kRsqrtm:
      return StartMacro(function == MathFunction::kInvm, x, x.With(c), early_out);
    default:
      return nullptr;
  }
}

Value* EmitWorstCase(Builder& b, MathFunction function, Value* a, Value* c) {
  const Reals x = Reals{&b, a}.As(b.getDoubleTy());
  const Reals y = function == MathFunction::kFdiv ? x.With(c).As(b.getDoubleTy()) : x;
  return transcendental::WorstCase(function, x, y).As(b.getFloatTy()).value;
}

}  // namespace cruller::simulator::jit
