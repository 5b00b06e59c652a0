// Instruction selection where a Gen instruction's saturation or predicate does the work of others.
#include <utility>

#include "backend/gen/select/selector.h"
#include "llvm/IR/PatternMatch.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using llvm::Value;
using namespace llvm::PatternMatch;

Operand Saturate(Builder& builder, Opcode opcode, Type type, Operands sources) {
  Instruction& instruction = builder.Define(opcode, type, std::move(sources));
  instruction.saturate = true;
  const Operand result = instruction.dst;
  if (result.type_bytes() == 8) return result;
  // A narrowing conversion leaves gaps between the lanes.
  return result.stride_bytes == 8 ? builder.Compute(kMov, kD, {result.As(kD)}) : result.As(kD);
}

}  // namespace

// The second comparison runs only in the lanes that the first leaves undecided.
std::optional<Selector::Flag> Selector::ChainTests(const Value* condition, bool for_all_lanes) {
  const Value* first = nullptr;
  const Value* second = nullptr;
  const bool is_and = match(condition, m_LogicalAnd(m_Value(first), m_Value(second)));
  if (!is_and && !match(condition, m_LogicalOr(m_Value(first), m_Value(second)))) {
    return std::nullopt;
  }
  if (!llvm::isa<llvm::CmpInst>(second)) std::swap(first, second);
  const auto is_local = [&](const Value* value) {
    return value->hasOneUse() && tests_.contains(value);
  };
  if (!llvm::isa<llvm::CmpInst>(second) || !is_local(second) || !is_local(condition)) {
    return std::nullopt;
  }
  const Flag flag = FlagFor(first, for_all_lanes);
  if (flag.invert) return std::nullopt;
  Instruction& test = AppendTest(second, for_all_lanes, flag.index);
  test.predicated = true;
  test.invert_predicate = !is_and;
  flags_[flag.index] = {condition, for_all_lanes};
  return flag;
}

std::optional<Operand> Selector::SelectSaturation(const llvm::Instruction& instruction) {
  namespace intrinsic = llvm::Intrinsic;
  const unsigned bits = BitsOf(*instruction.getType());
  const Value* x = nullptr;
  // Saturation makes a NaN zero, as the maximum does only if it comes first.
  if (match(&instruction, m_FMin(m_FMax(m_Value(x), m_PosZeroFP()), m_FPOne()))) {
    if (!x->getType()->isFloatTy()) return std::nullopt;
    return Saturate(builder_, kMov, kF, {Scalar(x)});
  }
  if (const auto* sum = llvm::dyn_cast<llvm::SaturatingInst>(&instruction)) {
    const auto term = [&](const Value* value) {
      const Operand extended = Extended(value, sum->isSigned());
      return bits < 32 ? extended.As(kD) : extended;
    };
    const Operand a = term(sum->getLHS());
    const Operand b = term(sum->getRHS());
    return Saturate(builder_, kAdd, IntegerType(bits / 8, sum->isSigned()),
                    {a, sum->getBinaryOp() == llvm::Instruction::Add ? b : b.Negated()});
  }
  const bool to_signed = match(&instruction, m_Intrinsic<intrinsic::fptosi_sat>(m_Value(x)));
  if (to_signed || match(&instruction, m_Intrinsic<intrinsic::fptoui_sat>(m_Value(x)))) {
    Operand source = Scalar(x);
    if (source.type == kDF && bits < 32) source = Saturate(builder_, kMov, kD, {source});
    return Saturate(builder_, kMov, IntegerType(bits / 8, to_signed), {source});
  }
  const Value* clamped = nullptr;
  if (!match(&instruction, m_Trunc(m_OneUse(m_Value(clamped)))) || bits == 1) return std::nullopt;
  const unsigned wide_bits = BitsOf(*clamped->getType());
  if (wide_bits > 32) return std::nullopt;
  for (const bool is_signed : {false, true}) {
    const llvm::APInt greatest = llvm::APInt::getLowBitsSet(wide_bits, bits - is_signed);
    const llvm::APInt least = is_signed ? ~greatest : llvm::APInt::getZero(wide_bits);
    const auto raised = m_SMax(m_Value(x), m_SpecificInt(least));
    if (match(clamped, m_SMin(raised, m_SpecificInt(greatest))) ||
        (!is_signed && match(clamped, m_UMin(raised, m_SpecificInt(greatest)))) ||
        match(clamped, m_SMax(m_SMin(m_Value(x), m_SpecificInt(greatest)), m_SpecificInt(least)))) {
      return Saturate(builder_, kMov, IntegerType(bits / 8, is_signed), {Extended(x, true)});
    }
  }
  return std::nullopt;
}

}  // namespace cruller::gen
