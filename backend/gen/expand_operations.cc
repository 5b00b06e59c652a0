// Rewrites arithmetic and intrinsics in terms of what selection knows.
#include <array>
#include <cmath>

#include "backend/gen/ir_passes.h"
#include "backend/gen/ir_rewriter.h"
#include "backend/lowering/operations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/DivisionByConstantInfo.h"

namespace cruller::gen {
namespace {

using llvm::APInt;
using llvm::dyn_cast;
using llvm::isa;
using llvm::Value;
using lowering::Operation;
using namespace llvm::PatternMatch;
namespace intrinsic = llvm::Intrinsic;

unsigned WidthOf(const Value* value) { return BitsOf(*value->getType()); }
Value* Integer(const Value* like, uint64_t bits) {
  return llvm::ConstantInt::get(like->getType(), bits);
}
Value* Real(const Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

class IntegerExpander {
 public:
  explicit IntegerExpander(Rewriter& builder) : b_(builder) {}

  Value* Division(llvm::BinaryOperator& division) {
    const llvm::Instruction::BinaryOps opcode = division.getOpcode();
    const bool is_signed = opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::SRem;
    Value* a = division.getOperand(0);
    Value* d = division.getOperand(1);
    const unsigned width = FitsDword(a, is_signed) && FitsDword(d, is_signed) ? 32 : 64;
    if (width != WidthOf(a)) {
      llvm::Type* type = b_.getIntNTy(width);
      Value* result = b_.CreateBinOp(opcode, b_.CreateIntCast(a, type, is_signed),
                                     b_.CreateIntCast(d, type, is_signed));
      return b_.CreateIntCast(result, a->getType(), is_signed);
    }
    const APInt* constant = nullptr;
    const bool is_constant = match(d, m_APInt(constant)) && constant->abs().ugt(1);
    if (!is_constant && width == 32) return nullptr;
    Value* quotient = nullptr;
    if (is_constant && (is_signed ? constant->abs() : *constant).isPowerOf2()) {
      quotient = ByPowerOfTwo(a, *constant, is_signed);
    } else if (width == 32) {
      quotient = is_signed ? BySignedConstant(a, *constant) : ByUnsignedConstant(a, *constant);
    } else if (is_signed) {
      Value* sign = b_.CreateAShr(b_.CreateXor(a, d), 63);
      quotient = b_.CreateSub(b_.CreateXor(Quotient64(Magnitude(a), Magnitude(d)), sign), sign);
    } else {
      quotient = Quotient64(a, d);
    }
    if (opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::UDiv) return quotient;
    return b_.CreateSub(a, b_.CreateMul(quotient, d));
  }

  Value* Intrinsic(llvm::IntrinsicInst& call) {
    const intrinsic::ID id = call.getIntrinsicID();
    Value* a = call.getArgOperand(0);
    if (auto* checked = dyn_cast<llvm::WithOverflowInst>(&call)) {
      const auto [result, overflow] = Checked(*checked);
      Value* pair = b_.CreateInsertValue(llvm::PoisonValue::get(call.getType()), result, 0);
      return b_.CreateInsertValue(pair, overflow, 1);
    }
    if (auto* saturating = dyn_cast<llvm::SaturatingInst>(&call)) {
      // Gen saturates a sum of dwords, and can negate a narrower term without overflow.
      const bool adds = saturating->getBinaryOp() == llvm::Instruction::Add;
      if (WidthOf(a) > 1 && WidthOf(a) <= (adds ? 32 : 16)) return nullptr;
      const auto [result, overflow] = Checked(*saturating);
      Value* limit = Integer(a, id == intrinsic::uadd_sat ? ~uint64_t{0} : 0);
      if (saturating->isSigned()) {
        limit =
            b_.CreateXor(b_.CreateAShr(a, WidthOf(a) - 1), APInt::getSignedMaxValue(WidthOf(a)));
      }
      return b_.CreateSelect(overflow, limit, result);
    }
    switch (id) {
      case intrinsic::ctlz:
      case intrinsic::cttz:
      case intrinsic::ctpop:
      case intrinsic::bitreverse:
        return WidthOf(a) == 32 ? nullptr : ByDwords(id, a);
      case intrinsic::bswap:
        return SwapBytes(a);
      case intrinsic::fshl:
      case intrinsic::fshr:
        return FunnelShift(a, call.getArgOperand(1), call.getArgOperand(2), id == intrinsic::fshl);
      case intrinsic::abs:
        return WidthOf(a) > 1 && WidthOf(a) <= 32 ? nullptr : Magnitude(a);
      case intrinsic::scmp:
      case intrinsic::ucmp: {
        const auto less = id == intrinsic::scmp ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT;
        Value* other = call.getArgOperand(1);
        return b_.CreateOr(b_.CreateZExt(b_.CreateICmp(less, other, a), call.getType()),
                           b_.CreateSExt(b_.CreateICmp(less, a, other), call.getType()));
      }
      default:
        return nullptr;
    }
  }

 private:
  // A signed value needs a bit to spare, for the most negative dword divided by -1.
  bool FitsDword(const Value* value, bool is_signed) const {
    const llvm::DataLayout& layout = b_.GetInsertBlock()->getDataLayout();
    if (WidthOf(value) <= 32) return true;
    if (is_signed) return llvm::ComputeMaxSignificantBits(value, layout) < 32;
    return llvm::computeKnownBits(value, layout).countMaxActiveBits() <= 32;
  }

  Value* Magnitude(Value* value) {
    if (const auto* constant = dyn_cast<llvm::ConstantInt>(value)) {
      return b_.getInt(constant->getValue().abs());
    }
    return b_.CreateBinaryIntrinsic(intrinsic::smax, value, b_.CreateNeg(value));
  }

  // The upper half of the product at twice the width.
  Value* HighProduct(Value* a, Value* c, bool is_signed) {
    if (WidthOf(a) < 64) {
      Value* product = b_.CreateMul(b_.CreateIntCast(a, b_.getInt64Ty(), is_signed),
                                    b_.CreateIntCast(c, b_.getInt64Ty(), is_signed));
      return b_.CreateTrunc(b_.CreateLShr(product, WidthOf(a)), a->getType());
    }
    const auto low = [&](Value* value) { return b_.CreateAnd(value, 0xFFFF'FFFF); };
    const auto high = [&](Value* value) { return b_.CreateLShr(value, 32); };
    Value* first = b_.CreateAdd(b_.CreateMul(high(a), low(c)), high(b_.CreateMul(low(a), low(c))));
    Value* second = b_.CreateAdd(b_.CreateMul(low(a), high(c)), low(first));
    Value* result =
        b_.CreateAdd(b_.CreateMul(high(a), high(c)), b_.CreateAdd(high(first), high(second)));
    if (!is_signed) return result;
    return b_.CreateSub(result, b_.CreateAdd(b_.CreateAnd(b_.CreateAShr(a, 63), c),
                                             b_.CreateAnd(b_.CreateAShr(c, 63), a)));
  }

  Value* ByPowerOfTwo(Value* a, const APInt& divisor, bool is_signed) {
    const unsigned shift = divisor.countr_zero();
    if (!is_signed) return b_.CreateLShr(a, shift);
    Value* bias = b_.CreateLShr(b_.CreateAShr(a, WidthOf(a) - 1), WidthOf(a) - shift);
    Value* quotient = b_.CreateAShr(b_.CreateAdd(a, bias), shift);
    return divisor.isNegative() ? b_.CreateNeg(quotient) : quotient;
  }

  Value* ByUnsignedConstant(Value* a, const APInt& divisor) {
    const auto magic = llvm::UnsignedDivisionByConstantInfo::get(divisor);
    Value* quotient = HighProduct(b_.CreateLShr(a, magic.PreShift), b_.getInt(magic.Magic), false);
    if (magic.IsAdd) quotient = b_.CreateAdd(b_.CreateLShr(b_.CreateSub(a, quotient), 1), quotient);
    return b_.CreateLShr(quotient, magic.PostShift);
  }

  Value* BySignedConstant(Value* a, const APInt& divisor) {
    const auto magic = llvm::SignedDivisionByConstantInfo::get(divisor);
    Value* quotient = HighProduct(a, b_.getInt(magic.Magic), true);
    if (magic.Magic.isNegative() != divisor.isNegative()) {
      quotient = divisor.isNegative() ? b_.CreateSub(quotient, a) : b_.CreateAdd(quotient, a);
    }
    quotient = b_.CreateAShr(quotient, magic.ShiftAmount);
    return b_.CreateAdd(quotient, b_.CreateLShr(quotient, 31));
  }

  // Multiplies by a reciprocal that is short by about 2^-48, more than all rounding can make up.
  // So the first estimate is short by at most 2^17, and with the second by at most one.
  Value* Quotient64(Value* a, Value* d) {
    Value* divisor = b_.CreateUIToFP(d, b_.getDoubleTy());
    Value* reciprocal = nullptr;
    if (isa<llvm::Constant>(divisor)) {
      reciprocal = b_.CreateFDiv(Real(divisor, 1), divisor);
    } else {
      reciprocal =
          b_.CreateFPExt(lowering::CreateOperation(b_, Operation::kNativeRecip, b_.getFloatTy(),
                                                   {b_.CreateFPTrunc(divisor, b_.getFloatTy())}),
                         b_.getDoubleTy());
      for (int step = 0; step < 2; ++step) {
        reciprocal = b_.CreateFMul(
            reciprocal, b_.CreateFSub(Real(divisor, 2), b_.CreateFMul(divisor, reciprocal)));
      }
    }
    reciprocal = b_.CreateFMul(reciprocal, Real(divisor, 1 - 0x1p-48));
    Value* quotient = Integer(a, 0);
    for (int step = 0; step < 2; ++step) {
      Value* estimate = b_.CreateFPToUI(
          b_.CreateFMul(b_.CreateUIToFP(a, b_.getDoubleTy()), reciprocal), a->getType());
      quotient = b_.CreateAdd(quotient, estimate);
      a = b_.CreateSub(a, b_.CreateMul(estimate, d));
    }
    return b_.CreateSub(quotient, b_.CreateSExt(b_.CreateICmpUGE(a, d), a->getType()));
  }

  // The wrapped result, and whether it overflowed.
  std::pair<Value*, Value*> Checked(llvm::BinaryOpIntrinsic& call) {
    Value* a = call.getLHS();
    Value* c = call.getRHS();
    Value* result = b_.CreateBinOp(call.getBinaryOp(), a, c);
    if (call.getBinaryOp() == llvm::Instruction::Mul) {
      Value* expected = call.isSigned() ? b_.CreateAShr(result, WidthOf(a) - 1) : Integer(a, 0);
      return {result, b_.CreateICmpNE(HighProduct(a, c, call.isSigned()), expected)};
    }
    const bool adds = call.getBinaryOp() == llvm::Instruction::Add;
    if (!call.isSigned())
      return {result, adds ? b_.CreateICmpULT(result, a) : b_.CreateICmpULT(a, c)};
    return {result, b_.CreateIsNeg(
                        b_.CreateAnd(b_.CreateXor(result, a), b_.CreateXor(adds ? result : a, c)))};
  }

  // Counts or reverses the bits of any width with the instructions for 32.
  Value* ByDwords(intrinsic::ID id, Value* value) {
    const unsigned width = WidthOf(value);
    const unsigned padded = llvm::alignTo(width, 32);
    const bool counts_zeros = id == intrinsic::ctlz || id == intrinsic::cttz;
    Value* bits = b_.CreateZExt(value, b_.getIntNTy(padded));
    if (id == intrinsic::cttz) bits = b_.CreateOr(bits, APInt::getBitsSetFrom(padded, width));
    Value* result = id == intrinsic::bitreverse ? Integer(bits, 0) : nullptr;
    for (unsigned done = 0; done < padded; done += 32) {
      // The last dword counted is the one that the zeros start in.
      Value* dword = b_.CreateTrunc(
          b_.CreateLShr(bits, id == intrinsic::cttz ? padded - 32 - done : done), b_.getInt32Ty());
      Value* part = counts_zeros ? b_.CreateBinaryIntrinsic(id, dword, b_.getFalse())
                                 : b_.CreateUnaryIntrinsic(id, dword);
      if (id == intrinsic::bitreverse) {
        part = b_.CreateOr(result,
                           b_.CreateShl(b_.CreateZExt(part, bits->getType()), padded - 32 - done));
      } else if (result != nullptr) {
        Value* sum = b_.CreateAdd(part, result);
        part = counts_zeros ? b_.CreateSelect(b_.CreateIsNull(dword), sum, part) : sum;
      }
      result = part;
    }
    if (id == intrinsic::ctlz) result = b_.CreateSub(result, Integer(result, padded - width));
    if (id == intrinsic::bitreverse) result = b_.CreateLShr(result, padded - width);
    return b_.CreateZExtOrTrunc(result, value->getType());
  }

  Value* SwapBytes(Value* value) {
    Value* result = Integer(value, 0);
    for (unsigned bit = 0; bit < WidthOf(value); bit += 8) {
      Value* byte = b_.CreateAnd(b_.CreateLShr(value, bit), 0xFF);
      result = b_.CreateOr(result, b_.CreateShl(byte, WidthOf(value) - 8 - bit));
    }
    return result;
  }

  Value* FunnelShift(Value* high, Value* low, Value* count, bool left) {
    const unsigned width = WidthOf(high);
    count = b_.CreateAnd(count, width - 1);
    Value* opposite = b_.CreateNeg(count);
    if (high == low || (isa<llvm::ConstantInt>(count) && !match(count, m_Zero()))) {
      opposite = b_.CreateAnd(opposite, width - 1);
    } else {
      // In two steps, since a shift by the whole width is not defined.
      opposite = b_.CreateSub(Integer(count, width - 1), count);
      (left ? low : high) = left ? b_.CreateLShr(low, 1) : b_.CreateShl(high, 1);
    }
    return b_.CreateOr(b_.CreateShl(high, left ? count : opposite),
                       b_.CreateLShr(low, left ? opposite : count));
  }

  Rewriter& b_;
};

class FloatExpander {
 public:
  explicit FloatExpander(Rewriter& builder) : b_(builder) {}

  Value* Expand(llvm::Instruction& instruction) {
    if (auto* cast = dyn_cast<llvm::CastInst>(&instruction)) return Conversion(*cast);
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr &&
        !isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::FCmpInst>(instruction)) {
      return nullptr;
    }
    Value* a = instruction.getOperand(0);
    if (!a->getType()->isFloatingPointTy()) return nullptr;
    if (call != nullptr) {
      if (Value* replacement = Intrinsic(*call)) return replacement;
    }
    if (a->getType()->isHalfTy()) return WithoutHalf(instruction);
    if (auto* comparison = dyn_cast<llvm::FCmpInst>(&instruction)) return Comparison(*comparison);
    // An integer's reciprocal is in range as it is.
    if (instruction.getOpcode() == llvm::Instruction::FDiv && !IsExact(instruction) &&
        !instruction.hasAllowReciprocal() && !instruction.hasApproxFunc() &&
        !isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction.getOperand(1))) {
      return ScaledDivision(a, instruction.getOperand(1));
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
    if (from->isHalfTy())
      return b_.CreateCast(cast.getOpcode(), b_.CreateFPExt(source, single), to);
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

  // Float has enough bits that rounding twice does no harm, except in a fused multiply-add.
  Value* WithoutHalf(llvm::Instruction& instruction) {
    Value* a = instruction.getOperand(0);
    if (instruction.getOpcode() == llvm::Instruction::FNeg) {
      return b_.CreateBitCast(b_.CreateXor(Bits(a), APInt::getSignMask(16)), a->getType());
    }
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    const intrinsic::ID id = call ? call->getIntrinsicID() : intrinsic::not_intrinsic;
    if (id == intrinsic::fabs) return CopySign(a, Real(a, 0));
    llvm::Type* wide = id == intrinsic::fma ? b_.getDoubleTy() : b_.getFloatTy();
    llvm::SmallVector<Value*, 3> operands;
    for (Value* operand : call ? call->args() : instruction.operands()) {
      if (operand->getType() != a->getType()) return nullptr;
      operands.push_back(b_.CreateFPExt(operand, wide));
    }
    if (auto* comparison = dyn_cast<llvm::FCmpInst>(&instruction)) {
      return b_.CreateFCmp(comparison->getPredicate(), operands[0], operands[1]);
    }
    if (instruction.getType() != a->getType()) return nullptr;
    return b_.CreateFPTrunc(call ? b_.CreateIntrinsic(wide, id, operands)
                                 : b_.CreateNAryOp(instruction.getOpcode(), operands),
                            a->getType());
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
    if (!sum.getType()->isFloatTy() || !sum.hasAllowContract()) return nullptr;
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
    auto* quotient =
        llvm::BinaryOperator::CreateFDiv(b_.CreateFMul(a, scale), b_.CreateFMul(d, scale));
    quotient->setHasAllowReciprocal(true);
    return b_.Insert(quotient);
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
      case intrinsic::canonicalize:
        return x;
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

// Unless the sampler has nothing to do, the coordinates become floats. The hardware rounds and
// clamps an array's layer itself.
Value* PrepareSample(Rewriter& b, llvm::CallInst& call, const program::Kernel& kernel) {
  using program::Addressing;
  using program::Sampler;
  const program::ImageSamplerPair pair = kernel.pairs[lowering::ConstantArgument(call, 0)];
  const program::SamplerBinding sampler = kernel.samplers[pair.sampler];
  Value* coordinates = call.getArgOperand(1);
  const bool is_float = coordinates->getType()->isFPOrFPVectorTy();
  if (!is_float && sampler.is_literal &&
      Sampler::FromBits(sampler.value).addressing == Addressing::kNone) {
    return lowering::CreateOperation(b, Operation::kImageLoad, call.getType(),
                                     {b.getInt32(pair.image), coordinates});
  }
  // With the nearest filter, silicon snaps a coordinate just below zero to the first texel, where
  // CLK_ADDRESS_CLAMP asks for the border.
  Value* bits = sampler.is_literal
                    ? static_cast<Value*>(b.getInt32(sampler.value))
                    : lowering::CreateSlotRead(b, b.getInt32Ty(), program::SlotKind::kSamplerBits,
                                               sampler.value);
  Value* snaps = b.CreateICmpEQ(b.CreateAnd(bits, Sampler::kAddressingMask | Sampler::kLinearBit),
                                b.getInt32(static_cast<uint32_t>(Addressing::kClamp)));
  const program::Geometry geometry = kernel.arguments[kernel.images[pair.image].argument].geometry;
  const int count = program::CoordinateCount(geometry);
  Value* prepared = llvm::Constant::getNullValue(llvm::FixedVectorType::get(b.getFloatTy(), 3));
  for (int axis = 0; axis < count; ++axis) {
    Value* x = b.CreateExtractElement(coordinates, axis);
    if (!is_float) {
      x = b.CreateSIToFP(x, b.getFloatTy());
    } else if (axis < count - program::IsArray(geometry)) {
      Value* limit = b.CreateSelect(snaps, Real(x, 0), Real(x, -INFINITY));
      x = b.CreateSelect(b.CreateFCmpOLT(x, limit), Real(x, -1), x);
    }
    prepared = b.CreateInsertElement(prepared, x, axis);
  }
  return lowering::CreateOperation(b, Operation::kImageSample, call.getType(),
                                   {call.getArgOperand(0), prepared});
}

}  // namespace

bool IsExact(const llvm::Instruction& instruction) {
  const bool divides = instruction.getOpcode() == llvm::Instruction::FDiv;
  if (!divides && !match(&instruction, m_Intrinsic<intrinsic::sqrt>())) return false;
  if (!instruction.getType()->isFloatTy()) return true;
  return !instruction.hasMetadata(llvm::LLVMContext::MD_fpmath) && !instruction.hasApproxFunc() &&
         !(divides && instruction.hasAllowReciprocal());
}

void ExpandOperations(llvm::Function& function, const program::Kernel& kernel) {
  Rewriter builder(function);
  IntegerExpander integers(builder);
  FloatExpander floats(builder);
  llvm::DenseSet<const Value*> prepared_samples;
  builder.RewriteAll([&](llvm::Instruction& instruction) -> Value* {
    if (lowering::OperationOf(instruction) == Operation::kImageSample) {
      if (prepared_samples.contains(&instruction)) return nullptr;
      Value* sample = PrepareSample(builder, llvm::cast<llvm::CallInst>(instruction), kernel);
      prepared_samples.insert(sample);
      return sample;
    }
    if (instruction.isIntDivRem()) {
      return integers.Division(llvm::cast<llvm::BinaryOperator>(instruction));
    }
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call != nullptr && call->arg_empty()) return nullptr;
    if (call != nullptr && call->getArgOperand(0)->getType()->isIntegerTy()) {
      return integers.Intrinsic(*call);
    }
    return floats.Expand(instruction);
  });
}

}  // namespace cruller::gen
