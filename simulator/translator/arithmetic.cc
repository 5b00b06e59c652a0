// Code for arithmetic and logic instructions, with the same results as simulator/eu/arithmetic.cc.
#include <algorithm>
#include <cstring>

#include "llvm/Analysis/VectorUtils.h"
#include "simulator/eu/math_error.h"
#include "simulator/translator/emitter.h"
#include "simulator/translator/math_functions.h"
#include "simulator/translator/spare_thread.h"

namespace cruller::simulator::jit {
namespace {

using isa::Condition;
using isa::MathFunction;
using isa::Opcode;
using isa::Type;
using llvm::Value;
using Comparison = llvm::CmpInst::Predicate;
namespace intrinsic = llvm::Intrinsic;

Comparison ComparisonOf(Condition condition, bool is_float, bool is_signed) {
  using C = llvm::CmpInst;
  switch (condition) {
    case Condition::kEqual:
      return is_float ? C::FCMP_OEQ : C::ICMP_EQ;
    case Condition::kNotEqual:
      return is_float ? C::FCMP_UNE : C::ICMP_NE;
    case Condition::kGreater:
      return is_float ? C::FCMP_OGT : is_signed ? C::ICMP_SGT : C::ICMP_UGT;
    case Condition::kGreaterEqual:
      return is_float ? C::FCMP_OGE : is_signed ? C::ICMP_SGE : C::ICMP_UGE;
    case Condition::kLess:
      return is_float ? C::FCMP_OLT : is_signed ? C::ICMP_SLT : C::ICMP_ULT;
    case Condition::kLessEqual:
      return is_float ? C::FCMP_OLE : is_signed ? C::ICMP_SLE : C::ICMP_ULE;
    default:
      return C::FCMP_UNO;
  }
}

uint32_t DenormalBit(Type type) {
  return type == Type::kF    ? isa::kControlKeepFloatDenormals
         : type == Type::kDF ? isa::kControlKeepDoubleDenormals
                             : isa::kControlKeepHalfDenormals;
}

class Arithmetic {
 public:
  Arithmetic(Emitter& e, const Operation& op, Keeps keeps)
      : e_(e),
        b_(e.b),
        op_(op),
        in_(op.step.instruction),
        keeps_(keeps),
        count_(in_.execution_size),
        is_float_(isa::IsFloat(op.src[0].type)) {}

  bool Emit() {
    if (!HasPlainOperands() || !HasPlainModes()) return false;
    if (IsCopy()) {
      e_.registers.Copy(ElementsOf(op_.dst, count_), ElementsOf(op_.src[0], count_));
      return true;
    }
    if (!is_float_ && !ChooseWidth()) return false;
    for (int i = 0; i < op_.sources; ++i) src_[i] = Source(i);
    if (in_.opcode == Opcode::kCmp) {
      Value* holds = Holds(src_[0], src_[1], is_signed_);
      Finish(b_.CreateSExt(holds, Integers(8 * op_.dst.size_bytes)), nullptr, holds);
      return true;
    }
    Value* result = in_.opcode == Opcode::kMov   ? src_[0]
                    : in_.opcode == Opcode::kSel ? Select()
                    : is_float_                  ? ComputeFloat()
                                                 : ComputeInteger();
    if (result == nullptr) return false;
    if (in_.saturate) result = Saturate(result);
    Value* stored = Convert(result, op_.dst.type);
    Value* conditions = early_out_;
    if (op_.writes_flag && conditions == nullptr) {
      conditions = Holds(stored, llvm::Constant::getNullValue(stored->getType()),
                         isa::IsSignedInteger(op_.dst.type));
    }
    Finish(stored,
           in_.write_accumulator
               ? Convert(accumulated_ ? accumulated_ : result, op_.accumulator.type)
               : nullptr,
           conditions);
    return true;
  }

 private:
  llvm::Type* Integers(int bits) { return LanesOf(b_.getIntNTy(bits), count_); }
  llvm::Type* Floats(Type type) {
    return LanesOf(type == Type::kHF  ? b_.getHalfTy()
                   : type == Type::kF ? b_.getFloatTy()
                                      : b_.getDoubleTy(),
                   count_);
  }
  static Value* Like(Value* value, int64_t number) {
    return llvm::ConstantInt::get(value->getType(), number, true);
  }
  static Value* Real(Value* value, double number) {
    return llvm::ConstantFP::get(value->getType(), number);
  }
  Value* Call(intrinsic::ID id, Value* a) { return b_.CreateUnaryIntrinsic(id, a); }
  Value* Call(intrinsic::ID id, Value* a, Value* c) { return b_.CreateBinaryIntrinsic(id, a, c); }

  bool HasPlainOperands() const {
    const auto plain = [&](const Access& access, bool is_source) {
      if (IsFlags(access))
        return access.size_bytes <= 4 && (count_ == 1 || (is_source && access.step_bytes == 0));
      const bool missing = is_source && access.kind == Access::Kind::kNone;
      if (access.kind == Access::Kind::kIndirect) return is_source;
      return access.base < kThreadBytes && !missing;
    };
    const bool tests_floats = isa::IsFloat(
        in_.opcode == Opcode::kCmp || !op_.writes_flag ? op_.src[0].type : op_.dst.type);
    const bool odd_condition = in_.condition == Condition::kOverflow ||
                               (in_.condition == Condition::kUnordered && !tests_floats);
    const bool mixed =
        std::any_of(op_.src.begin(), op_.src.begin() + op_.sources,
                    [&](const Access& source) { return isa::IsFloat(source.type) != is_float_; });
    return plain(op_.dst, false) && !odd_condition && !mixed &&
           std::all_of(op_.src.begin(), op_.src.begin() + op_.sources,
                       [&](const Access& access) { return plain(access, true); });
  }

  // The host rounds to nearest.
  bool HasPlainModes() {
    if (!op_.uses_float_modes) return true;
    auto* control =
        llvm::dyn_cast<llvm::ConstantInt>(e_.registers.Read(Consecutive(kControlByte, 4, 1)));
    if (control != nullptr) control_ = control->getZExtValue();
    return control != nullptr &&
           (control_ & (isa::kControlRoundingMask | isa::kControlAlternateFloatMode)) == 0;
  }

  bool IsPredicated() const {
    return in_.predicate != isa::Predicate::kNone && in_.opcode != Opcode::kSel;
  }

  Value* WriteMask(bool keeps) {
    return e_.And(keeps ? e_.Active(in_) : nullptr, IsPredicated() ? e_.Predicate(in_) : nullptr);
  }

  bool IsCopy() {
    const Access& source = op_.src[0];
    return in_.opcode == Opcode::kMov && !op_.uses_float_modes && !in_.saturate &&
           !op_.writes_flag && !in_.write_accumulator && !in_.src[0].negate &&
           !in_.src[0].absolute && source.kind != Access::Kind::kImmediate &&
           source.kind != Access::Kind::kIndirect && !IsFlags(source) && !IsFlags(op_.dst) &&
           op_.dst.kind != Access::Kind::kNone && op_.dst.size_bytes == source.size_bytes &&
           WriteMask(keeps_.destination) == nullptr;
  }

  // Picks the narrowest integers that give the right result. False if 64 bits are too few.
  bool ChooseWidth() {
    int unsigned_bits = 0;  // What the sources' true values need.
    int signed_bits = 0;
    int either_bits = 0;
    for (int i = 0; i < op_.sources; ++i) {
      const isa::Operand& operand = in_.src[i];
      int bits = 8 * op_.src[i].size_bytes;
      bool is_signed = isa::IsSignedInteger(op_.src[i].type);
      if (operand.file == isa::RegisterFile::kImmediate && !isa::IsVectorImmediate(operand.type) &&
          operand.immediate >> (bits - 1) == 0 && !operand.negate) {
        either_bits = std::max(either_bits, bits);  // It fits either way.
        continue;
      }
      if (operand.negate || operand.absolute) {
        ++bits;
        is_signed = true;
      }

      int& needed = is_signed ? signed_bits : unsigned_bits;
      needed = std::max(needed, bits);
    }
    is_signed_ = signed_bits != 0;
    int exact = std::max(
        {either_bits, signed_bits, unsigned_bits + (is_signed_ && unsigned_bits != 0 ? 1 : 0)});
    const Opcode opcode = in_.opcode;
    const bool wraps = isa::IsLogic(opcode) || opcode == Opcode::kMov || opcode == Opcode::kAdd ||
                       opcode == Opcode::kMul || opcode == Opcode::kShl || opcode == Opcode::kMac ||
                       (opcode == Opcode::kSel && in_.condition == Condition::kNone);
    const int result_bits = in_.write_accumulator ? 64 : 8 * op_.dst.size_bytes;
    if (wraps && !in_.saturate && !isa::IsFloat(op_.dst.type)) {
      bits_ = std::max(result_bits, opcode == Opcode::kShl ? 32 : 8);
      if (opcode == Opcode::kShl && op_.src[0].size_bytes == 8) bits_ = 64;
      return true;
    }
    if (opcode == Opcode::kAdd || opcode == Opcode::kAvg) ++exact;
    if (opcode == Opcode::kMul) exact *= 2;
    if (opcode == Opcode::kShr || opcode == Opcode::kAsr) {
      // The count wraps, so only the first source needs its true value.
      is_signed_ = opcode == Opcode::kAsr && isa::IsSignedInteger(op_.src[0].type);
      exact = 8 * std::max(op_.src[0].size_bytes, op_.dst.size_bytes);
      if (in_.src[0].negate || in_.src[0].absolute || in_.saturate) return false;
    }
    if (opcode == Opcode::kMach || opcode == Opcode::kAddc || opcode == Opcode::kSubb) exact = 64;
    bits_ = exact <= 16 && opcode == Opcode::kCmp ? 16 : exact <= 32 ? 32 : 64;
    const bool unbounded = opcode == Opcode::kShl || opcode == Opcode::kMac || isa::IsLogic(opcode);
    return exact <= 64 && !unbounded;
  }

  Value* Immediate(const Access& access) {
    llvm::SmallVector<llvm::Constant*> lanes;
    for (const int first : ElementsOf(access, count_).first_bytes) {
      uint64_t bits = 0;
      std::memcpy(&bits, &op_.immediate[first], access.size_bytes);
      lanes.push_back(b_.getIntN(8 * access.size_bytes, bits));
    }
    return count_ == 1 ? lanes[0] : llvm::ConstantVector::get(lanes);
  }

  Value* ReadBits(const Access& access) {
    if (access.kind == Access::Kind::kImmediate) return Immediate(access);
    if (access.kind == Access::Kind::kIndirect) return ReadIndirect(e_, access, count_);
    if (!IsFlags(access)) return e_.registers.Read(ElementsOf(access, count_));
    const int flags = 8 * access.size_bytes;
    Value* bits = e_.BitsOf(e_.registers.Read(FlagsAt(access.base, access.size_bytes)), flags);
    return Splat(b_, b_.CreateTrunc(bits, b_.getIntNTy(flags)), count_);
  }

  Value* Flush(Value* value, Type type) {
    if ((control_ & DenormalBit(type)) != 0) return value;
    const double smallest = type == Type::kF ? 0x1p-126 : type == Type::kDF ? 0x1p-1022 : 0x1p-14;
    Value* tiny = b_.CreateFCmpOLT(Call(intrinsic::fabs, value), Real(value, smallest));
    return b_.CreateSelect(tiny, Call(intrinsic::copysign, Real(value, 0), value), value);
  }

  // Floats hold the results of two-source half arithmetic well enough to round only once.
  llvm::Type* FloatDomain() {
    const bool doubles =
        op_.src[0].type == Type::kDF || (op_.domain == Domain::kDouble && op_.sources == 3);
    return Floats(doubles ? Type::kDF : Type::kF);
  }

  // The interpreter computes these in doubles, and so rounds them only once.
  bool HasOnlyHalves() const {
    return op_.domain == Domain::kDouble && op_.src[0].type != Type::kDF;
  }

  Value* Load(const Access& access, bool absolute, bool negate) {
    Value* value = ReadBits(access);
    // A scalar is prepared once, and not in each lane.
    Value* scalar = count_ > 1 ? llvm::getSplatValue(value) : nullptr;
    if (scalar != nullptr) value = scalar;
    const auto like = [&](llvm::Type* type) {
      return value->getType()->getWithNewType(type->getScalarType());
    };
    if (is_float_) {
      value =
          b_.CreateFPCast(b_.CreateBitCast(value, like(Floats(access.type))), like(FloatDomain()));
      value = Flush(value, access.type);
      if (absolute) value = Call(intrinsic::fabs, value);
      if (negate) value = b_.CreateFNeg(value);
    } else {
      const bool is_signed = isa::IsSignedInteger(access.type);
      if (absolute && is_signed) value = Call(intrinsic::abs, value, b_.getFalse());
      value = b_.CreateIntCast(value, like(Integers(bits_)), is_signed && !absolute);
      if (negate) value = isa::IsLogic(in_.opcode) ? b_.CreateNot(value) : b_.CreateNeg(value);
    }
    return scalar ? Splat(b_, value, count_) : value;
  }

  Value* Source(int index) {
    return Load(op_.src[index], in_.src[index].absolute, in_.src[index].negate);
  }

  Value* Holds(Value* a, Value* c, bool is_signed) {
    return b_.CreateCmp(ComparisonOf(in_.condition, a->getType()->isFPOrFPVectorTy(), is_signed), a,
                        c);
  }

  Value* Select() {
    Value* a = src_[0];
    Value* c = src_[1];
    if (in_.condition == Condition::kNone) {
      Value* predicate = e_.Predicate(in_);
      return predicate ? b_.CreateSelect(e_.Conditions(predicate), a, c) : a;
    }
    const bool least = in_.condition == Condition::kLess || in_.condition == Condition::kLessEqual;
    const bool most =
        in_.condition == Condition::kGreater || in_.condition == Condition::kGreaterEqual;
    if (!least && !most)
      return is_float_ ? nullptr : b_.CreateSelect(Holds(a, c, is_signed_), a, c);
    if (!is_float_) {
      return Call(least ? (is_signed_ ? intrinsic::smin : intrinsic::umin)
                        : (is_signed_ ? intrinsic::smax : intrinsic::umax),
                  a, c);
    }
    // Equal values differ at most in the sign of a zero, and -0 is the less.
    llvm::Type* bits = Integers(static_cast<int>(a->getType()->getScalarSizeInBits()));
    Value* equal = b_.CreateBinOp(least ? llvm::Instruction::Or : llvm::Instruction::And,
                                  b_.CreateBitCast(a, bits), b_.CreateBitCast(c, bits));
    Value* extreme = b_.CreateSelect(least ? b_.CreateFCmpOLT(a, c) : b_.CreateFCmpOGT(a, c), a, c);
    extreme =
        b_.CreateSelect(b_.CreateFCmpOEQ(a, c), b_.CreateBitCast(equal, a->getType()), extreme);
    return b_.CreateSelect(b_.CreateFCmpUNO(c, c), a, extreme);
  }

  Value* Fused(Value* a, Value* c, Value* addend) {
    return b_.CreateIntrinsic(intrinsic::fma, a->getType(), {a, c, addend});
  }

  Value* ComputeFloat() {
    const auto [a, c, d] = src_;
    switch (in_.opcode) {
      case Opcode::kAdd:
        return b_.CreateFAdd(a, c);
      case Opcode::kMul:
        return b_.CreateFMul(a, c);
      case Opcode::kFrc:
        return b_.CreateFSub(a, Call(intrinsic::floor, a));
      case Opcode::kRndu:
        return Call(intrinsic::ceil, a);
      case Opcode::kRndd:
        return Call(intrinsic::floor, a);
      case Opcode::kRndz:
        return Call(intrinsic::trunc, a);
      case Opcode::kRnde:
        return Call(intrinsic::roundeven, a);
      case Opcode::kMad:
      case Opcode::kMadm:
        return Fused(c, d, a);
      case Opcode::kMac:
        return op_.src[0].type == Type::kHF ? nullptr
                                            : Fused(a, c, Load(op_.accumulator, false, false));
      case Opcode::kCsel:
        return b_.CreateSelect(Holds(d, Real(d, 0), true), a, c);
      case Opcode::kMath:
        break;
      default:
        return nullptr;
    }
    if (op_.step.errs_most && op_.domain == Domain::kFloat &&
        transcendental::HasErrorBound(in_.math)) {
      return EmitWorstCase(b_, in_.math, a, c);
    }
    return EmitMathFunction(b_, in_.math, a, c, HasOnlyHalves(), early_out_);
  }

  Value* ShiftCount() {
    return b_.CreateAnd(src_[1], op_.dst.size_bytes == 8 || op_.src[0].size_bytes == 8 ? 63 : 31);
  }

  Value* ShiftRight() {
    const int bits =
        8 * std::max<int>(op_.src[0].size_bytes, isa::SizeBytes(isa::ExecutionType(in_)));
    if (bits > bits_) return nullptr;
    return b_.CreateLShr(bits < bits_ ? b_.CreateAnd(src_[0], (uint64_t{1} << bits) - 1) : src_[0],
                         ShiftCount());
  }

  // A double holds the quotient of two dwords well enough to cut it.
  Value* Divide() {
    if (in_.math == MathFunction::kDivideBoth || bits_ != 32 || op_.dst.size_bytes != 4 ||
        in_.saturate)
      return nullptr;
    const auto [a, c, unused] = src_;
    const auto to_double = [&](Value* x) {
      return is_signed_ ? b_.CreateSIToFP(x, Floats(Type::kDF))
                        : b_.CreateUIToFP(x, Floats(Type::kDF));
    };
    Value* by_zero = b_.CreateIsNull(c);
    // The least integer over -1 wraps round to itself.
    Value* by_minus_one = b_.CreateICmpEQ(c, Like(c, -1));
    Value* exact = b_.CreateFDiv(to_double(a), to_double(c));
    Value* result = b_.CreateFreeze(is_signed_ ? b_.CreateFPToSI(exact, a->getType())
                                               : b_.CreateFPToUI(exact, a->getType()));
    if (is_signed_) result = b_.CreateSelect(by_minus_one, b_.CreateNeg(a), result);
    if (in_.math == MathFunction::kRemainder) result = b_.CreateSub(a, b_.CreateMul(result, c));
    Value* saturated = isa::IsSignedInteger(in_.src[0].type)
                           ? b_.CreateXor(b_.CreateAShr(a, 31), INT32_MAX)
                           : Like(a, -1);
    return b_.CreateSelect(by_zero, saturated, result);
  }

  // Looks at the low 32 bits, and gives -1 where they are zero.
  Value* FindBit(intrinsic::ID id, Value* value) {
    return b_.CreateSelect(b_.CreateIsNull(value), Like(value, -1), Call(id, value, b_.getFalse()));
  }

  Value* ComputeInteger() {
    const auto [a, c, unused] = src_;
    const bool dwords =
        bits_ == 32 && op_.dst.size_bytes <= 4 && !in_.saturate && !in_.write_accumulator;
    switch (in_.opcode) {
      case Opcode::kNot:
        return b_.CreateNot(a);
      case Opcode::kAnd:
        return b_.CreateAnd(a, c);
      case Opcode::kOr:
        return b_.CreateOr(a, c);
      case Opcode::kXor:
        return b_.CreateXor(a, c);
      case Opcode::kAdd:
        return b_.CreateAdd(a, c);
      case Opcode::kMul:
        return b_.CreateMul(a, c);
      case Opcode::kShl:
        return b_.CreateShl(a, ShiftCount());
      case Opcode::kShr:
        return ShiftRight();
      case Opcode::kAsr:
        return is_signed_ ? b_.CreateAShr(a, ShiftCount()) : b_.CreateLShr(a, ShiftCount());
      case Opcode::kAvg: {
        Value* sum = b_.CreateAdd(b_.CreateAdd(a, c), Like(a, 1));
        return is_signed_ ? b_.CreateAShr(sum, 1) : b_.CreateLShr(sum, 1);
      }
      case Opcode::kLzd:
        return dwords ? Call(intrinsic::ctlz, a, b_.getFalse()) : nullptr;
      case Opcode::kCbit:
        return dwords ? Call(intrinsic::ctpop, a) : nullptr;
      case Opcode::kBfrev:
        return dwords ? Call(intrinsic::bitreverse, a) : nullptr;
      case Opcode::kFbl:
        return dwords ? FindBit(intrinsic::cttz, a) : nullptr;
      case Opcode::kFbh:
        return dwords ? FindBit(intrinsic::ctlz,
                                is_signed_ ? b_.CreateXor(a, b_.CreateAShr(a, 31)) : a)
                      : nullptr;
      case Opcode::kMath:
        return Divide();
      case Opcode::kMac:
        return b_.CreateAdd(b_.CreateMul(a, c), Load(op_.accumulator, false, false));
      case Opcode::kMach:
        is_signed_ = true;
        accumulated_ = b_.CreateAdd(Load(op_.accumulator, false, false),
                                    b_.CreateShl(b_.CreateMul(a, b_.CreateAShr(c, 16)), 16));
        return b_.CreateAShr(accumulated_, 32);
      case Opcode::kAddc:
      case Opcode::kSubb: {
        is_signed_ = true;
        Value* result = b_.CreateBinOp(
            in_.opcode == Opcode::kAddc ? llvm::Instruction::Add : llvm::Instruction::Sub,
            b_.CreateAnd(a, UINT32_MAX), b_.CreateAnd(c, UINT32_MAX));
        accumulated_ = b_.CreateAnd(b_.CreateLShr(result, 32), 1);
        return result;
      }
      default:
        return nullptr;
    }
  }

  // A NaN gives `low`.
  Value* Clamp(Value* x, double low, double high) {
    x = b_.CreateSelect(b_.CreateFCmpOGT(x, Real(x, low)), x, Real(x, low));
    return b_.CreateSelect(b_.CreateFCmpOLT(x, Real(x, high)), x, Real(x, high));
  }

  Value* Saturate(Value* value) {
    const bool to_float = isa::IsFloat(in_.dst.type);
    if (is_float_) return to_float ? Clamp(value, 0, 1) : value;
    const bool to_signed = isa::IsSignedInteger(in_.dst.type);
    const int value_bits = to_float ? 1 : 8 * isa::SizeBytes(in_.dst.type) - (to_signed ? 1 : 0);
    const bool narrows = value_bits < bits_ - (is_signed_ ? 1 : 0);
    const int64_t high = narrows ? static_cast<int64_t>((uint64_t{1} << value_bits) - 1) : 0;
    if (narrows)
      value = Call(is_signed_ ? intrinsic::smin : intrinsic::umin, value, Like(value, high));
    if (is_signed_ && (narrows || !to_signed))
      value = Call(intrinsic::smax, value, Like(value, to_signed ? -high - 1 : 0));
    return value;
  }

  // LLVM's own saturating conversion takes vectors apart.
  Value* FloatToInteger(Value* x, Type type) {
    const int bits = 8 * isa::SizeBytes(type);
    const bool is_signed = isa::IsSignedInteger(type);
    const double end = std::ldexp(1.0, bits - (is_signed ? 1 : 0));
    Value* number = is_signed ? b_.CreateSelect(b_.CreateFCmpORD(x, x), x, Real(x, 0)) : x;
    const double low = is_signed ? -end : 0;
    if (bits < 32)
      return b_.CreateTrunc(b_.CreateFPToSI(Clamp(number, low, end - 1), Integers(32)),
                            Integers(bits));
    number = b_.CreateSelect(b_.CreateFCmpOGT(number, Real(x, low)), number, Real(x, low));
    Value* cut = b_.CreateFreeze(is_signed ? b_.CreateFPToSI(number, Integers(bits))
                                           : b_.CreateFPToUI(number, Integers(bits)));
    Value* most =
        llvm::ConstantInt::get(cut->getType(), is_signed ? llvm::APInt::getSignedMaxValue(bits)
                                                         : llvm::APInt::getMaxValue(bits));
    return b_.CreateSelect(b_.CreateFCmpOGE(x, Real(x, end)), most, cut);
  }

  Value* Convert(Value* value, Type type) {
    if (!isa::IsFloat(type)) {
      return is_float_ ? FloatToInteger(value, type)
                       : b_.CreateIntCast(value, Integers(8 * isa::SizeBytes(type)), is_signed_);
    }
    if (!is_float_) {
      // An integer that a float must round is far beyond a half's range.
      llvm::Type* floats = Floats(type == Type::kHF ? Type::kF : type);
      value = is_signed_ ? b_.CreateSIToFP(value, floats) : b_.CreateUIToFP(value, floats);
      return b_.CreateFPCast(value, Floats(type));
    }
    return Flush(b_.CreateFPCast(value, Floats(type)), type);
  }

  // The masks are taken first, since the instruction may write the flags that they come from.
  void Finish(Value* stored, Value* accumulator, Value* conditions) {
    Value* mask = WriteMask(keeps_.destination);
    Value* flag_mask = conditions ? WriteMask(keeps_.flags) : nullptr;
    if (accumulator != nullptr) e_.Write(ElementsOf(op_.accumulator, count_), accumulator, mask);
    if (IsFlags(op_.dst)) {
      const Elements flags = FlagsAt(op_.dst.base, op_.dst.size_bytes);
      Value* bits = b_.CreateBitCast(stored, b_.getIntNTy(flags.count()));
      e_.Write(flags, e_.MaskOfBits(bits, flags.count()),
               mask ? Splat(b_, mask, flags.count()) : nullptr);
    } else if (op_.dst.kind != Access::Kind::kNone) {
      e_.Write(ElementsOf(op_.dst, count_), stored, mask);
    }
    if (conditions != nullptr) e_.Write(ConditionElements(in_), e_.MaskOf(conditions), flag_mask);
  }

  Emitter& e_;
  Builder& b_;
  const Operation& op_;
  const isa::Instruction& in_;
  const Keeps keeps_;
  const int count_;
  const bool is_float_;
  uint64_t control_ = 0;
  int bits_ = 0;  // Of the integers that the instruction computes in.
  bool is_signed_ = false;
  std::array<Value*, 3> src_ = {};
  Value* accumulated_ = nullptr;
  Value* early_out_ = nullptr;
};

}  // namespace

void EmitArithmetic(Emitter& e, uint32_t step, Keeps keeps) {
  const Operation& op = e.outline.operations[step];
  const bool has_effect =
      op.dst.kind != Access::Kind::kNone || op.writes_flag || op.step.instruction.write_accumulator;
  if (has_effect && (op.reads_clock_or_ip || !Arithmetic(e, op, keeps).Emit())) Interpret(e, step);
}

}  // namespace cruller::simulator::jit
