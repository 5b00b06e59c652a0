// Correctly rounded division and square root of floats, where the math unit has no macros for them.
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"

namespace cruller::gen {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

using lowering::Operation;

constexpr uint32_t kFractionBits = 23;
constexpr uint32_t kLeadingOne = 1 << kFractionBits;
constexpr uint32_t kSignBit = 0x8000'0000;
constexpr uint32_t kInfinityBits = 0x7F80'0000;
constexpr int kLeastExponent = -149;  // That of the smallest denormal.

class ExactExpander {
 public:
  explicit ExactExpander(Rewriter& builder) : b_(builder) {}

  // Divides the mantissas as integers, and rounds by hand, since the result may be denormal.
  Value* Quotient(Value* a, Value* d) {
    constexpr int kQuotientBits = 25;
    const Parts above = PartsOf(a), below = PartsOf(d);
    Value* reciprocal = Native(Operation::kNativeRecip, ToFloat(below.mantissa));
    // Each remainder is small, so it does not matter that its terms wrap.
    Value* quotient = ToInteger(b_.CreateFMul(b_.CreateFMul(ToFloat(above.mantissa), reciprocal),
                                              Real(a, 1 << kQuotientBits)));
    const auto remainder = [&] {
      return b_.CreateSub(b_.CreateShl(above.mantissa, kQuotientBits),
                          b_.CreateMul(quotient, below.mantissa));
    };
    Value* correction = b_.CreateFMul(ToFloat(remainder()), reciprocal);
    quotient =
        b_.CreateAdd(quotient, ToInteger(b_.CreateUnaryIntrinsic(intrinsic::rint, correction)));
    // It is now off by less than one, and one more bit says to which side.
    Value* side = b_.CreateBinaryIntrinsic(intrinsic::smax, remainder(), b_.getInt32(-1));
    side = b_.CreateBinaryIntrinsic(intrinsic::smin, side, b_.getInt32(1));
    Value* exponent =
        b_.CreateSub(b_.CreateSub(above.exponent, below.exponent), b_.getInt32(kQuotientBits + 1));
    Value* size = Round(b_.CreateAdd(b_.CreateShl(quotient, 1), side), exponent);
    Value* sign = b_.CreateAnd(b_.CreateXor(Bits(a), Bits(d)), kSignBit);

    Value* unit = FromBits(b_.CreateOr(b_.CreateAnd(Bits(d), kSignBit), Bits(Real(d, 1))));
    Value* special = b_.CreateFMul(
        a, b_.CreateSelect(below.is_ordinary, unit, Native(Operation::kNativeRecip, d)));
    return b_.CreateSelect(b_.CreateAnd(above.is_ordinary, below.is_ordinary),
                           FromBits(b_.CreateOr(size, sign)), special);
  }

  // One Newton step leaves the root within an ulp. Its products with its neighbours then bracket
  // the operand only if it is the nearest.
  Value* Root(Value* x) {
    Value* is_small = b_.CreateFCmpOLT(x, Real(x, 0x1p-64));
    x = b_.CreateFMul(x, b_.CreateSelect(is_small, Real(x, 0x1p64), Real(x, 1)));
    const auto excess = [&](Value* a, Value* c) { return Fused(b_.CreateFNeg(a), c, x); };
    Value* estimate = Native(Operation::kNativeSqrt, x);
    Value* slope = b_.CreateFMul(Native(Operation::kNativeRsqrt, x), Real(x, 0.5));
    Value* near = Fused(excess(estimate, estimate), slope, estimate);
    Value* down = FromBits(b_.CreateSub(Bits(near), b_.getInt32(1)));
    Value* up = FromBits(b_.CreateAdd(Bits(near), b_.getInt32(1)));
    Value* root = b_.CreateSelect(b_.CreateFCmpOLE(excess(down, near), Real(x, 0)), down, near);
    root = b_.CreateSelect(b_.CreateFCmpOGT(excess(up, near), Real(x, 0)), up, root);
    root = b_.CreateSelect(IsOrdinary(Bits(x)), root, estimate);
    return b_.CreateFMul(root, b_.CreateSelect(is_small, Real(x, 0x1p-32), Real(x, 1)));
  }

 private:
  // The mantissa has 24 bits. The exponent has a bias, which a quotient cancels.
  struct Parts {
    Value* mantissa;
    Value* exponent;
    Value* is_ordinary;
  };

  Value* Bits(Value* x) { return b_.CreateBitCast(x, b_.getInt32Ty()); }
  Value* FromBits(Value* bits) { return b_.CreateBitCast(bits, b_.getFloatTy()); }
  Value* ToFloat(Value* n) { return b_.CreateSIToFP(n, b_.getFloatTy()); }
  Value* ToInteger(Value* x) {
    return b_.CreateIntrinsic(intrinsic::fptosi_sat, {b_.getInt32Ty(), x->getType()}, {x});
  }
  Value* Native(Operation operation, Value* x) {
    return lowering::CreateOperation(b_, operation, x->getType(), {x});
  }
  Value* Fused(Value* a, Value* c, Value* addend) {
    return b_.CreateIntrinsic(intrinsic::fma, {a->getType()}, {a, c, addend});
  }

  // Whether it is above zero and below infinity.
  Value* IsOrdinary(Value* bits) {
    return b_.CreateICmpULT(b_.CreateSub(bits, b_.getInt32(1)), b_.getInt32(kInfinityBits - 1));
  }

  Parts PartsOf(Value* x) {
    constexpr int kLift = 24;
    Value* size = b_.CreateAnd(Bits(x), ~kSignBit);
    Value* is_denormal = b_.CreateICmpULT(size, b_.getInt32(kLeadingOne));
    Value* bits = b_.CreateSelect(is_denormal,
                                  Bits(b_.CreateFMul(FromBits(size), Real(x, 1 << kLift))), size);
    Value* lift = b_.CreateSelect(is_denormal, b_.getInt32(kLift), b_.getInt32(0));
    return {b_.CreateOr(b_.CreateAnd(bits, kLeadingOne - 1), kLeadingOne),
            b_.CreateSub(b_.CreateLShr(bits, kFractionBits), lift), IsOrdinary(size)};
  }

  // The bits of the float that is nearest to digits * 2^exponent. There are 26 or 27 digits.
  Value* Round(Value* digits, Value* exponent) {
    Value* normal = b_.CreateAdd(b_.CreateLShr(digits, kFractionBits + 3), b_.getInt32(2));
    Value* denormal = b_.CreateSub(b_.getInt32(kLeastExponent), exponent);
    Value* dropped = b_.CreateBinaryIntrinsic(intrinsic::smax, normal, denormal);
    Value* shift = b_.CreateBinaryIntrinsic(intrinsic::smin, dropped, b_.getInt32(30));
    Value* below_half =
        b_.CreateLShr(b_.CreateSub(b_.CreateShl(b_.getInt32(1), shift), b_.getInt32(1)), 1);
    Value* bias = b_.CreateAdd(below_half, b_.CreateAnd(b_.CreateLShr(digits, shift), 1));
    // The leading one, and a carry out of the mantissa, add to the exponent.
    Value* bits = b_.CreateAdd(b_.CreateShl(b_.CreateSub(dropped, denormal), kFractionBits),
                               b_.CreateLShr(b_.CreateAdd(digits, bias), shift));
    return b_.CreateBinaryIntrinsic(intrinsic::umin, bits, b_.getInt32(kInfinityBits));
  }

  Rewriter& b_;
};

}  // namespace

void ExpandExactOperations(llvm::Function& function) {
  Rewriter builder(function);
  ExactExpander expander(builder);
  builder.RewriteAll([&](llvm::Instruction& instruction) -> Value* {
    if (!instruction.getType()->isFloatTy() || !IsExact(instruction)) return nullptr;
    Value* x = instruction.getOperand(0);
    return instruction.isBinaryOp() ? expander.Quotient(x, instruction.getOperand(1))
                                    : expander.Root(x);
  });
}

}  // namespace cruller::gen
