// Replaces the arithmetic that NVPTX makes slow, inexact, or different from the Gen target's.
#include <cmath>
#include <string>

#include "backend/lowering/operations.h"
#include "backend/ptx/builder.h"
#include "backend/ptx/passes.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::ptx {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::Value;
using lowering::Operation;

bool MayApproximate(const llvm::Instruction& instruction, float error_ulps) {
  const auto& operation = llvm::cast<llvm::FPMathOperator>(instruction);
  return instruction.getType()->isFloatTy() &&
         (operation.getFPAccuracy() >= error_ulps || operation.hasApproxFunc());
}

// Whether the user's result is the same for every NaN.
bool IgnoresNanBits(const llvm::User* user) {
  if (const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user)) {
    return call->getIntrinsicID() != intrinsic::fabs &&
           call->getIntrinsicID() != intrinsic::copysign;
  }
  return llvm::isa<llvm::BinaryOperator, llvm::FCmpInst, llvm::FPToSIInst, llvm::FPToUIInst,
                   llvm::FPExtInst, llvm::FPTruncInst, llvm::CallInst>(user);
}

// A sum with such a term is zero or normal, however much of the term cancels. That holds even if
// the other term is an unrounded product, with its 48 bits.
bool IsGuardTerm(const Value* term) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(term);
  return constant != nullptr && std::fabs(constant->getValueAPF().convertToFloat()) >= 0x1p-76f;
}

// Whether a float is zero, infinite, a NaN, or from 2^-126 to 2^126. So is its reciprocal.
bool IsModerate(const Value* value) {
  using namespace llvm::PatternMatch;
  if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(value)) {
    return llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst, llvm::FPExtInst>(cast) &&
           cast->getSrcTy()->getScalarSizeInBits() <= 64;
  }
  return match(value, m_Sqrt(m_Value()));
}

// The approximations take three more instructions to scale an operand that may be subnormal.
bool IsNeverSubnormal(const Value* value) {
  using namespace llvm::PatternMatch;
  Value* term = nullptr;
  const bool is_sum =
      match(value, m_FAdd(m_Value(), m_Value(term))) ||
      match(value, m_Intrinsic<intrinsic::fmuladd>(m_Value(), m_Value(), m_Value(term))) ||
      match(value, m_Intrinsic<intrinsic::fma>(m_Value(), m_Value(), m_Value(term)));
  return is_sum ? IsGuardTerm(term) : IsModerate(value);
}

// Each visit returns the instruction's replacement, or null to keep it.
class ArithmeticLowering : public llvm::InstVisitor<ArithmeticLowering, Value*> {
 public:
  ArithmeticLowering(llvm::Instruction& instruction, bool has_half_arithmetic)
      : has_half_arithmetic_(has_half_arithmetic), b_(&instruction) {}

  Value* visitInstruction(llvm::Instruction&) { return nullptr; }

  Value* visitCallInst(llvm::CallInst& call) {
    const auto operation = lowering::OperationOf(call);
    if (operation != Operation::kRsqrt && operation != Operation::kNativeRsqrt) return nullptr;
    return Approximate("rsqrt", call.getArgOperand(0));
  }

  Value* visitIntrinsicInst(llvm::IntrinsicInst& call) {
    llvm::Type* type = call.getType();
    switch (call.getIntrinsicID()) {
      case intrinsic::sqrt:
        return MayApproximate(call, 3) ? Approximate("sqrt", call.getArgOperand(0)) : nullptr;
      case intrinsic::fma:
        return type->isHalfTy() && !has_half_arithmetic_ ? HalfFma(call) : nullptr;
      // NVPTX would expand these into three shifts.
      case intrinsic::fshl:
        return type->isIntegerTy(32) ? Ptx("shf.l.wrap.b32 $0, $2, $1, $3;", Arguments(call))
                                     : nullptr;
      case intrinsic::fshr:
        return type->isIntegerTy(32) ? Ptx("shf.r.wrap.b32 $0, $2, $1, $3;", Arguments(call))
                                     : nullptr;
      case intrinsic::maxnum:
        return KeepNanFromSaturation(call);
      case intrinsic::fabs:
        if (!ShowsNanBits(call)) return nullptr;
        return b_.CreateBitCast(Magnitude(call.getArgOperand(0)), type);
      case intrinsic::copysign:
        return b_.CreateBitCast(b_.CreateOr(Magnitude(call.getArgOperand(0)),
                                            Masked("and", call.getArgOperand(1), SignBit(type))),
                                type);
      default:
        return nullptr;
    }
  }

  Value* visitFNeg(llvm::UnaryOperator& negation) {
    if (!ShowsNanBits(negation)) return nullptr;
    llvm::Type* type = negation.getType();
    return b_.CreateBitCast(Masked("xor", negation.getOperand(0), SignBit(type)), type);
  }

  Value* visitFDiv(llvm::BinaryOperator& division) {
    if (!MayApproximate(division, 2)) return nullptr;
    // The product is within 1.5 ulps, as long as the reciprocal is normal.
    if (const auto* divisor = llvm::dyn_cast<llvm::ConstantFP>(division.getOperand(1))) {
      const float reciprocal = 1 / divisor->getValueAPF().convertToFloat();
      if (std::isnormal(reciprocal))
        return b_.CreateFMul(division.getOperand(0),
                             llvm::ConstantFP::get(division.getType(), reciprocal));
    }
    if (IsModerate(division.getOperand(1))) {
      return b_.CreateFMul(division.getOperand(0), Approximate("rcp", division.getOperand(1)));
    }
    // The faster one is as exact, but only for divisors up to 2^126.
    return Ptx(division.hasApproxFunc() ? "div.approx.f32 $0, $1, $2;" : "div.full.f32 $0, $1, $2;",
               {division.getOperand(0), division.getOperand(1)});
  }

  Value* visitFPToSIInst(llvm::FPToSIInst& conversion) { return NanToZero(conversion); }
  Value* visitFPToUIInst(llvm::FPToUIInst& conversion) { return NanToZero(conversion); }

 private:
  static llvm::SmallVector<Value*, 3> Arguments(llvm::CallInst& call) {
    return {call.arg_begin(), call.arg_end()};
  }

  Value* Ptx(const llvm::Twine& text, llvm::ArrayRef<Value*> operands) {
    return b_.CreateInstruction(text, operands[0]->getType(), operands, Builder::Effect::kPure);
  }

  Value* Approximate(const char* function, Value* operand) {
    return Ptx(llvm::Twine(function) + (IsNeverSubnormal(operand) ? ".approx.ftz" : ".approx") +
                   ".f32 $0, $1;",
               {operand});
  }

  // NVPTX would go through float, and round twice.
  Value* HalfFma(llvm::CallInst& call) {
    auto operands = Arguments(call);
    for (Value*& operand : operands) operand = b_.CreateFPExt(operand, b_.getDoubleTy());
    return b_.CreateFPTrunc(b_.CreateIntrinsic(intrinsic::fma, {b_.getDoubleTy()}, operands),
                            call.getType());
  }

  // NVIDIA's driver makes max(min(x, 1), 0) a saturation, which gives 0 for a NaN and not 1.
  Value* KeepNanFromSaturation(llvm::CallInst& maximum) {
    using namespace llvm::PatternMatch;
    Value* real = nullptr;
    if (maximum.hasNoNaNs() ||
        !match(&maximum, m_FMax(m_FMin(m_Value(real), m_FPOne()), m_AnyZeroFP()))) {
      return nullptr;
    }
    return b_.CreateSelect(b_.CreateFCmpUNO(real, real), llvm::ConstantFP::get(real->getType(), 1),
                           b_.Insert(maximum.clone()));
  }

  // LLVM's sign operations change one bit, and it makes them out of integer code. PTX's may give
  // any NaN for a NaN, but cost nothing as part of the instruction that uses them.
  static bool ShowsNanBits(const llvm::Instruction& instruction) {
    return !instruction.hasNoNaNs() && !llvm::all_of(instruction.users(), IgnoresNanBits);
  }

  static llvm::APInt SignBit(const llvm::Type* type) {
    return llvm::APInt::getSignMask(type->getScalarSizeInBits());
  }

  // In PTX, so that LLVM cannot turn it back into a sign operation.
  Value* Masked(const std::string& operation, Value* real, const llvm::APInt& mask) {
    Value* constant = b_.getInt(mask);
    return Ptx(operation + ".b" + std::to_string(mask.getBitWidth()) + " $0, $1, $2;",
               {b_.CreateBitCast(real, constant->getType()), constant});
  }

  Value* Magnitude(Value* real) { return Masked("and", real, ~SignBit(real->getType())); }

  // With a 64-bit type on either side, NaN converts to a lone top bit. libclc indexes tables with
  // the result, and expects 0.
  Value* NanToZero(llvm::CastInst& conversion) {
    if (!conversion.getSrcTy()->isDoubleTy() && !conversion.getDestTy()->isIntegerTy(64)) {
      return nullptr;
    }
    Value* real = conversion.getOperand(0);
    return b_.CreateSelect(b_.CreateFCmpUNO(real, real),
                           llvm::Constant::getNullValue(conversion.getType()),
                           b_.Insert(conversion.clone()));
  }

  const bool has_half_arithmetic_;
  Builder b_;
};

}  // namespace

void LowerArithmetic(llvm::Function& function, bool has_half_arithmetic) {
  // They are replaced together at the end, so that each visit can still tell what its operands are.
  llvm::SmallVector<std::pair<llvm::Instruction*, Value*>> replacements;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.getType()->isVectorTy()) continue;
    if (Value* replacement =
            ArithmeticLowering(instruction, has_half_arithmetic).visit(instruction)) {
      replacements.emplace_back(&instruction, replacement);
    }
  }
  for (const auto& [instruction, replacement] : replacements) {
    instruction->replaceAllUsesWith(replacement);
    instruction->eraseFromParent();
  }
}

}  // namespace cruller::ptx
