// Rewrites the integer divisions and intrinsics that Gen lacks in terms of what selection knows.
#include "backend/gen/prepare/ir_rewriter.h"
#include "backend/gen/prepare/passes.h"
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

class IntegerExpander {
 public:
  IntegerExpander(Rewriter& builder, const isa::InstructionSet& set) : b_(builder), set_(set) {}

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
        if (set_.has_rotations && WidthOf(a) == 32 && a == call.getArgOperand(1)) return nullptr;
        return FunnelShift(a, call.getArgOperand(1), call.getArgOperand(2), id == intrinsic::fshl);
      case intrinsic::abs:
        return WidthOf(a) > 1 && WidthOf(a) <= 32 ? nullptr : Magnitude(a);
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

  Value* Reciprocal(Value* x) {
    if (isa<llvm::Constant>(x)) return b_.CreateFDiv(Real(x, 1), x);
    Value* reciprocal =
        b_.CreateFPExt(lowering::CreateOperation(b_, Operation::kNativeRecip, b_.getFloatTy(),
                                                 {b_.CreateFPTrunc(x, b_.getFloatTy())}),
                       x->getType());
    for (int step = 0; x->getType()->isDoubleTy() && step < 2; ++step) {
      reciprocal =
          b_.CreateFMul(reciprocal, b_.CreateFSub(Real(x, 2), b_.CreateFMul(x, reciprocal)));
    }
    return reciprocal;
  }

  // Multiplies by a reciprocal that is short by more than all rounding can make up. Each estimate
  // then gains 47 bits with doubles, or 18 with floats, and the last is short by at most one.
  Value* Quotient64(Value* a, Value* d) {
    llvm::Type* real = set_.has_qwords ? b_.getDoubleTy() : b_.getFloatTy();
    Value* reciprocal = Reciprocal(b_.CreateUIToFP(d, real));
    reciprocal =
        b_.CreateFMul(reciprocal, Real(reciprocal, 1 - (set_.has_qwords ? 0x1p-48 : 0x1p-19)));
    Value* quotient = Integer(a, 0);
    for (int step = 0; step < (set_.has_qwords ? 2 : 4); ++step) {
      Value* estimate =
          b_.CreateFPToUI(b_.CreateFMul(b_.CreateUIToFP(a, real), reciprocal), a->getType());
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
    if (!call.isSigned()) {
      return {result, adds ? b_.CreateICmpULT(result, a) : b_.CreateICmpULT(a, c)};
    }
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
  const isa::InstructionSet& set_;
};

}  // namespace

void ExpandIntegers(llvm::Function& function, const isa::InstructionSet& set) {
  Rewriter builder(function);
  IntegerExpander expander(builder, set);
  builder.RewriteAll([&](llvm::Instruction& instruction) -> Value* {
    if (instruction.isIntDivRem()) {
      return expander.Division(llvm::cast<llvm::BinaryOperator>(instruction));
    }
    auto* call = dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || call->arg_empty()) return nullptr;
    return call->getArgOperand(0)->getType()->isIntegerTy() ? expander.Intrinsic(*call) : nullptr;
  });
}

}  // namespace cruller::gen
