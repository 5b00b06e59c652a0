// Rewrites the floating-point arithmetic that Gen lacks in terms of what selection knows.
#include <array>

#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
#include "backend/lowering/operations.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::gen {
namespace {

using llvm::APInt;
using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;
using namespace llvm::PatternMatch;
namespace intrinsic = llvm::Intrinsic;

class FloatExpander {
 public:
  explicit FloatExpander(Rewriter& builder) : b_(builder) {}

  Value* Expand(llvm::Instruction& instruction) {
    if (auto* cast = dyn_cast<llvm::CastInst>(&instruction)) return Conversion(*cast);
    if (lowering::OperationOf(instruction) == lowering::Operation::kRsqrt) {
      return RefinedRsqrt(instruction.getOperand(0));
    }
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr
            ? call->arg_empty()
            : !isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::FCmpInst>(instruction)) {
      return nullptr;
    }
    Value* a = instruction.getOperand(0);
    if (!a->getType()->isFloatingPointTy()) return nullptr;
    if (call != nullptr) {
      if (Value* replacement = Intrinsic(*call)) return replacement;
    }
    if (a->getType()->isHalfTy() && !HasHalfInstruction(instruction))
      return WithoutHalf(instruction);
    if (auto* comparison = dyn_cast<llvm::FCmpInst>(&instruction)) return Comparison(*comparison);
    if (instruction.getOpcode() == llvm::Instruction::FDiv && !IsExact(instruction)) {
      Value* d = instruction.getOperand(1);
      // Quotients with one divisor share its reciprocal.
      if (instruction.hasAllowReciprocal()) return b_.CreateFMul(a, Reciprocal(d));
      // An integer's reciprocal is in range as it is.
      if (!instruction.hasApproxFunc() && !isa<llvm::SIToFPInst, llvm::UIToFPInst>(d))
        return ScaledDivision(a, d);
    }
    return Contraction(instruction);
  }

 private:
  Value* Bits(Value* value) { return b_.CreateBitCast(value, b_.getIntNTy(WidthOf(value))); }
  Value* Abs(Value* value) { return b_.CreateUnaryIntrinsic(intrinsic::fabs, value); }

  Value* CopySign(Value* magnitude, Value* sign) {
    const APInt mask = APInt::getSignMask(WidthOf(sign));
    return b_.CreateBitCast(
        b_.CreateOr(b_.CreateAnd(Bits(magnitude), ~mask), b_.CreateAnd(Bits(sign), mask)),
        sign->getType());
  }

  // Gen converts half only to and from float.
  Value* Conversion(llvm::CastInst& cast) {
    using enum llvm::Instruction::CastOps;
    Value* source = cast.getOperand(0);
    llvm::Type* from = cast.getSrcTy();
    llvm::Type* to = cast.getDestTy();
    llvm::Type* single = b_.getFloatTy();
    if (cast.getOpcode() == BitCast || from == single || to == single) return nullptr;
    if (from->isHalfTy()) {
      return b_.CreateCast(cast.getOpcode(), b_.CreateFPExt(source, single), to);
    }
    if (!to->isHalfTy()) return nullptr;
    // An integer that float rounds is infinite as a half.
    Value* rounded = b_.CreateCast(cast.getOpcode(), source, single);
    if (from->isDoubleTy()) {
      // Rounding to odd first makes the second rounding the only one that counts.
      Value* back = b_.CreateFPExt(rounded, from);
      Value* too_far = b_.CreateFCmpOGT(Abs(back), Abs(source));
      Value* bits = b_.CreateAdd(Bits(rounded), b_.CreateSExt(too_far, b_.getInt32Ty()));
      bits = b_.CreateOr(bits, b_.CreateZExt(b_.CreateFCmpUNE(back, source), b_.getInt32Ty()));
      rounded = b_.CreateBitCast(bits, single);
    }
    return b_.CreateFPTrunc(rounded, to);
  }

  static bool HasHalfInstruction(const llvm::Instruction& instruction) {
    const auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr) return instruction.getOpcode() != llvm::Instruction::FDiv;
    return llvm::is_contained(
        {intrinsic::fabs, intrinsic::fma, intrinsic::fmuladd, intrinsic::minnum, intrinsic::maxnum},
        call->getIntrinsicID());
  }

  // Float has enough bits that rounding twice does no harm.
  Value* WithoutHalf(llvm::Instruction& instruction) {
    llvm::Type* half = b_.getHalfTy();
    llvm::Type* single = b_.getFloatTy();
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    llvm::SmallVector<Value*, 3> operands;
    for (Value* operand : call ? call->args() : instruction.operands()) {
      operands.push_back(operand->getType() == half ? b_.CreateFPExt(operand, single) : operand);
    }
    if (call == nullptr) {
      const bool is_loose = instruction.hasAllowReciprocal() || instruction.hasApproxFunc();
      return b_.CreateFPTrunc(HalfQuotient(operands[0], operands[1], is_loose), half);
    }
    llvm::Type* type = instruction.getType();
    Value* result = b_.CreateIntrinsic(type == half ? single : type, call->getIntrinsicID(),
                                       operands, isa<llvm::FPMathOperator>(call) ? call : nullptr);
    return type == half ? b_.CreateFPTrunc(result, half) : result;
  }

  Value* Fused(Value* a, Value* c, Value* addend) {
    return b_.CreateIntrinsic(intrinsic::fma, {a->getType()}, {a, c, addend});
  }

  Value* Reciprocal(Value* x) {
    if (isa<llvm::Constant>(x)) return b_.CreateFDiv(Real(x, 1), x);
    return lowering::CreateOperation(b_, lowering::Operation::kNativeRecip, x->getType(), {x});
  }

  // Of halves that are held as floats. After one correction it rounds to the right half. The
  // remainder is zero or a NaN where the estimate is exact, infinite or a NaN.
  Value* HalfQuotient(Value* a, Value* d, bool is_loose) {
    Value* reciprocal = Reciprocal(d);
    Value* estimate = b_.CreateFMul(a, reciprocal);
    if (is_loose) return estimate;
    Value* remainder = Fused(b_.CreateFNeg(estimate), d, a);
    return b_.CreateSelect(b_.CreateFCmpOGT(Abs(remainder), Real(a, 0)),
                           Fused(remainder, reciprocal, estimate), estimate);
  }

  // Gen has the ordered comparisons, and "unordered or not equal".
  Value* Comparison(llvm::FCmpInst& comparison) {
    using enum llvm::CmpInst::Predicate;
    Value* a = comparison.getOperand(0);
    Value* c = comparison.getOperand(1);
    switch (const llvm::CmpInst::Predicate predicate = comparison.getPredicate()) {
      case FCMP_FALSE:
        return b_.getFalse();
      case FCMP_ORD:
        return b_.CreateAnd(b_.CreateFCmpOEQ(a, a), b_.CreateFCmpOEQ(c, c));
      case FCMP_ONE:
        return b_.CreateOr(b_.CreateFCmpOLT(a, c), b_.CreateFCmpOGT(a, c));
      default:
        if (llvm::CmpInst::isOrdered(predicate) || predicate == FCMP_UNE) return nullptr;
        return b_.CreateNot(b_.CreateFCmp(comparison.getInversePredicate(), a, c));
    }
  }

  // A sum and a product as one, where the program's options allow it across statements.
  Value* Contraction(llvm::Instruction& sum) {
    const bool subtracts = sum.getOpcode() == llvm::Instruction::FSub;
    if (!subtracts && sum.getOpcode() != llvm::Instruction::FAdd) return nullptr;
    if (sum.getType()->isDoubleTy() || !sum.hasAllowContract()) return nullptr;
    for (const int side : {0, 1}) {
      auto* product = dyn_cast<llvm::Instruction>(sum.getOperand(side));
      if (product == nullptr || product->getOpcode() != llvm::Instruction::FMul ||
          !product->hasAllowContract() || !product->hasOneUse() ||
          product->getParent() != sum.getParent()) {
        continue;
      }
      std::array<Value*, 2> terms = {sum.getOperand(0), sum.getOperand(1)};
      terms[side] = product->getOperand(0);
      if (subtracts) terms[1] = b_.CreateFNeg(terms[1]);
      return b_.CreateIntrinsic(sum.getType(), intrinsic::fmuladd,
                                {terms[side], product->getOperand(1), terms[1 - side]});
    }
    return nullptr;
  }

  // The hardware multiplies by a reciprocal, which must be neither denormal nor infinite.
  Value* ScaledDivision(Value* a, Value* d) {
    const auto* constant = dyn_cast<llvm::ConstantFP>(d);
    Value* size = constant ? b_.CreateBitCast(b_.getInt(abs(constant->getValue()).bitcastToAPInt()),
                                              d->getType())
                           : Abs(d);
    Value* scale =
        b_.CreateSelect(b_.CreateFCmpOGT(size, Real(d, 0x1p96)), Real(d, 0x1p-32), Real(d, 1));
    scale = b_.CreateSelect(b_.CreateFCmpOLT(size, Real(d, 0x1p-96)), Real(d, 0x1p32), scale);
    if (match(a, m_FPOne())) return b_.CreateFMul(Reciprocal(b_.CreateFMul(d, scale)), scale);
    auto* quotient =
        llvm::BinaryOperator::CreateFDiv(b_.CreateFMul(a, scale), b_.CreateFMul(d, scale));
    quotient->setHasApproxFunc(true);
    return b_.Insert(quotient);
  }

  // The manual allows the math unit 3 ulps, and OpenCL 2, so one Newton step follows. At zero and
  // infinity its factor is a NaN, and any positive number in its place keeps the estimate.
  Value* RefinedRsqrt(Value* x) {
    Value* estimate =
        lowering::CreateOperation(b_, lowering::Operation::kNativeRsqrt, x->getType(), {x});
    Value* half = Real(x, 0.5);
    Value* factor = Fused(b_.CreateFMul(x, estimate), b_.CreateFMul(estimate, Real(x, -0.5)), half);
    return Fused(estimate, b_.CreateMinNum(factor, half), estimate);
  }

  Value* RoundDouble(intrinsic::ID id, Value* x) {
    // Adding 2^52 leaves no bits for a fraction.
    Value* size = Abs(x);
    Value* shifter = Real(x, 0x1p52);
    Value* whole = b_.CreateSelect(b_.CreateFCmpOLT(size, shifter),
                                   b_.CreateFSub(b_.CreateFAdd(size, shifter), shifter), size);
    const auto step_if = [&](Value* condition, double step) {
      whole = b_.CreateSelect(condition, b_.CreateFAdd(whole, Real(x, step)), whole);
    };
    if (id == intrinsic::trunc) step_if(b_.CreateFCmpOGT(whole, size), -1);
    if (id == intrinsic::floor || id == intrinsic::ceil) whole = CopySign(whole, x);
    if (id == intrinsic::floor) step_if(b_.CreateFCmpOGT(whole, x), -1);
    if (id == intrinsic::ceil) step_if(b_.CreateFCmpOLT(whole, x), 1);
    return CopySign(whole, x);
  }

  Value* IsInClasses(Value* x, unsigned classes) {
    const llvm::fltSemantics& format = x->getType()->getFltSemantics();
    const APInt infinity = llvm::APFloat::getInf(format).bitcastToAPInt();
    const APInt sign = APInt::getSignMask(infinity.getBitWidth());
    // Each class's lowest magnitude, and its bit for either sign.
    const struct {
      APInt start;
      unsigned positive, negative;
    } ranges[] = {
        {APInt::getZero(sign.getBitWidth()), llvm::fcPosZero, llvm::fcNegZero},
        {APInt(sign.getBitWidth(), 1), llvm::fcPosSubnormal, llvm::fcNegSubnormal},
        {llvm::APFloat::getSmallestNormalized(format).bitcastToAPInt(), llvm::fcPosNormal,
         llvm::fcNegNormal},
        {infinity, llvm::fcPosInf, llvm::fcNegInf},
        {infinity + 1, llvm::fcSNan, llvm::fcSNan},
        {llvm::APFloat::getQNaN(format).bitcastToAPInt(), llvm::fcQNan, llvm::fcQNan},
        {sign, 0, 0},
    };
    const auto test = [&](Value* bits, bool negative) {
      const auto wanted = [&](size_t i) {
        return (classes & (negative ? ranges[i].negative : ranges[i].positive)) != 0;
      };
      Value* result = b_.getFalse();
      for (size_t first = 0, end = 1; end < std::size(ranges); first = end++) {
        if (!wanted(first)) continue;
        while (wanted(end)) ++end;
        const APInt start = negative ? ranges[first].start | sign : ranges[first].start;
        result = b_.CreateOr(result,
                             b_.CreateICmpULT(b_.CreateSub(bits, b_.getInt(start)),
                                              b_.getInt(ranges[end].start - ranges[first].start)));
      }
      return result;
    };
    if (llvm::fneg(llvm::FPClassTest(classes)) == classes) {
      return test(b_.CreateAnd(Bits(x), ~sign), false);
    }
    return b_.CreateOr(test(Bits(x), false), test(Bits(x), true));
  }

  Value* Intrinsic(llvm::IntrinsicInst& call) {
    Value* x = call.getArgOperand(0);
    switch (const intrinsic::ID id = call.getIntrinsicID()) {
      case intrinsic::copysign:
        return CopySign(x, call.getArgOperand(1));
      case intrinsic::is_fpclass:
        return IsInClasses(x, lowering::ConstantArgument(call, 1));
      case intrinsic::floor:
      case intrinsic::ceil:
      case intrinsic::trunc:
      case intrinsic::rint:
      case intrinsic::nearbyint:
      case intrinsic::roundeven:
        return x->getType()->isDoubleTy() ? RoundDouble(id, x) : nullptr;
      case intrinsic::round: {
        Value* whole = b_.CreateUnaryIntrinsic(intrinsic::trunc, x);
        Value* goes_up = b_.CreateFCmpOGE(Abs(b_.CreateFSub(x, whole)), Real(x, 0.5));
        return b_.CreateSelect(goes_up, b_.CreateFAdd(whole, CopySign(Real(x, 1), x)), whole);
      }
      default:
        return nullptr;
    }
  }

  Rewriter& b_;
};

}  // namespace

bool IsExact(const llvm::Instruction& instruction) {
  const bool divides = instruction.getOpcode() == llvm::Instruction::FDiv;
  if (!divides && !match(&instruction, m_Intrinsic<intrinsic::sqrt>())) return false;
  if (!instruction.getType()->isFloatTy()) return true;
  return !instruction.hasMetadata(llvm::LLVMContext::MD_fpmath) && !instruction.hasApproxFunc() &&
         !(divides && instruction.hasAllowReciprocal());
}

void ExpandFloats(llvm::Function& function) {
  Rewriter builder(function);
  FloatExpander expander(builder);
  builder.RewriteAll([&](llvm::Instruction& instruction) { return expander.Expand(instruction); });
}

}  // namespace cruller::gen
