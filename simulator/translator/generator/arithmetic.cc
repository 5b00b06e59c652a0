// Emits an arithmetic or logic instruction: reads its sources, picks the types to compute in, runs
// its meaning on values that emit code, and writes the results.
#include "simulator/eu/meaning/arithmetic.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "llvm/Analysis/VectorUtils.h"
#include "simulator/eu/meaning/operands.h"
#include "simulator/eu/meaning/results.h"
#include "simulator/translator/generator/emitted_values.h"
#include "simulator/translator/generator/emitter.h"
#include "simulator/translator/generator/stored_registers.h"

namespace cruller::simulator::jit {
namespace {

using isa::Condition;
using isa::MathFunction;
using isa::Opcode;
using isa::Type;
using llvm::Value;

// The engine of meaning/arithmetic.h, for an instruction whose sources are Integers or Reals.
template <typename Lanes>
class Arithmetic {
 public:
  Arithmetic(Emitter& e, const Operation& op, MaskedWrites masked)
      : e_(e),
        b_(e.b),
        op_(op),
        in_(op.step.instruction),
        masked_(masked),
        count_(in_.execution_size) {}

  // False if the instruction is left to the interpreter.
  bool Emit() {
    if (!HasPlainOperands() || !HasPlainModes()) return false;
    if (IsCopy()) {
      e_.registers.Copy(ElementsOf(op_.dst, count_), ElementsOf(op_.src[0], count_));
      return true;
    }
    if (kIsReal ? RoundsTwice() : !ChooseWidth() || !SuitsTheWidth()) return false;
    for (int i = 0; i < op_.sources; ++i) src_[i] = Load(op_.src[i], in_.src[i]);
    if constexpr (kIsReal) {
      meaning::ApplyReal(op_, *this);
    } else {
      meaning::ApplyInteger(op_, *this);
    }
    return emitted_;
  }

  template <typename Formula>
  void Apply(Formula formula) {
    if constexpr (std::is_invocable_v<Formula, Lanes>) {
      Put(formula(src_[0]));
    } else if constexpr (std::is_invocable_v<Formula, Lanes, Lanes>) {
      Put(formula(src_[0], src_[1]));
    } else {
      Put(formula(src_[0], src_[1], src_[2]));
    }
  }

  template <typename Formula>
  void ApplyOnHost(Formula /*formula*/) {}

  template <typename Formula>
  void ApplyWithAccumulator(Formula formula) {
    Put(formula(src_[0], src_[1], Load(op_.accumulator, {})));
  }

  template <typename Formula>
  void ApplyWithPredicate(Formula formula) {
    Value* predicate = e_.Predicate(in_);
    Put(predicate ? formula(Truths{&b_, e_.Conditions(predicate)}, src_[0], src_[1]) : src_[0]);
  }

  template <typename Formula>
  void Compare(Formula formula) {
    Value* holds = formula(src_[0], src_[1]).value;
    Finish(b_.CreateSExt(holds, IntegersOf(8 * op_.dst.size_bytes)), nullptr, holds);
  }

 private:
  static constexpr bool kIsReal = std::is_same_v<Lanes, Reals>;

  llvm::Type* IntegersOf(int bits) { return LanesOf(b_.getIntNTy(bits), count_); }
  llvm::Type* Floats(Type type) {
    return LanesOf(type == Type::kHF  ? b_.getHalfTy()
                   : type == Type::kF ? b_.getFloatTy()
                                      : b_.getDoubleTy(),
                   count_);
  }

  bool HasPlainOperands() const {
    const auto plain = [&](const Access& access, bool is_source) {
      if (IsFlags(access))
        return access.size_bytes <= 4 && (count_ == 1 || (is_source && access.step_bytes == 0));
      const bool missing = is_source && access.kind == Access::Kind::kNone;
      if (access.kind == Access::Kind::kIndirect) return is_source;
      return access.base < kThreadBytes && !missing;
    };
    // The mask of `smov` is an operand, which only the interpreter reads.
    if (in_.opcode == Opcode::kSmov) return false;
    const bool tests_floats = isa::IsFloat(
        in_.opcode == Opcode::kCmp || !op_.writes_flag ? op_.src[0].type : op_.dst.type);
    const bool odd_condition = in_.condition == Condition::kOverflow ||
                               (in_.condition == Condition::kUnordered && !tests_floats);
    const bool mixed =
        std::any_of(op_.src.begin(), op_.src.begin() + op_.sources,
                    [&](const Access& source) { return isa::IsFloat(source.type) != kIsReal; });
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

  Value* WriteMask(bool masked) {
    return e_.And(masked ? e_.Active(in_) : nullptr, IsPredicated() ? e_.Predicate(in_) : nullptr);
  }

  bool IsCopy() {
    const Access& source = op_.src[0];
    return in_.opcode == Opcode::kMov && !op_.uses_float_modes && !in_.saturate &&
           !op_.writes_flag && !in_.write_accumulator && !in_.src[0].negate &&
           !in_.src[0].absolute && source.kind != Access::Kind::kImmediate &&
           source.kind != Access::Kind::kIndirect && !IsFlags(source) && !IsFlags(op_.dst) &&
           op_.dst.kind != Access::Kind::kNone && op_.dst.size_bytes == source.size_bytes &&
           WriteMask(masked_.destination) == nullptr;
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
                       opcode == Opcode::kMad ||
                       (opcode == Opcode::kSel && in_.condition == Condition::kNone);
    const int result_bits = in_.write_accumulator ? 64 : 8 * op_.dst.size_bytes;
    if (wraps && !in_.saturate && !isa::IsFloat(op_.dst.type)) {
      bits_ = std::max(result_bits, opcode == Opcode::kShl ? 32 : 8);
      if (opcode == Opcode::kShl && op_.src[0].size_bytes == 8) bits_ = 64;
      return true;
    }
    if (opcode == Opcode::kRol || opcode == Opcode::kRor) {
      is_signed_ = false;
      bits_ = 32;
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
    if (opcode == Opcode::kMach || opcode == Opcode::kAddc || opcode == Opcode::kSubb) {
      exact = 64;
      is_signed_ = true;
    }
    bits_ = exact <= 16 && opcode == Opcode::kCmp ? 16 : exact <= 32 ? 32 : 64;
    const bool unbounded = opcode == Opcode::kShl || opcode == Opcode::kMac ||
                           opcode == Opcode::kMad || isa::IsLogic(opcode);
    return exact <= 64 && !unbounded;
  }

  // Some operations on emitted values exist only for dwords.
  bool SuitsTheWidth() const {
    const bool dwords = bits_ == 32 && !in_.saturate;
    switch (in_.opcode) {
      case Opcode::kShr:
        return meaning::ShiftedBits(op_) <= bits_;
      case Opcode::kLzd:
      case Opcode::kCbit:
      case Opcode::kBfrev:
      case Opcode::kFbl:
      case Opcode::kFbh:
        return dwords && op_.dst.size_bytes <= 4 && !in_.write_accumulator;
      case Opcode::kMath:
        return dwords && op_.dst.size_bytes == 4 && in_.math != MathFunction::kDivideBoth;
      default:
        return true;
    }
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

  Reals Flush(Reals x, Type type) const {
    return meaning::FlushesDenormals(type, control_) ? meaning::FlushDenormal(x, type) : x;
  }

  // Floats hold the results of two-source half arithmetic well enough to round only once.
  llvm::Type* FloatDomain() {
    const bool doubles =
        op_.src[0].type == Type::kDF || (op_.domain == Domain::kDouble && op_.sources == 3);
    return Floats(doubles ? Type::kDF : Type::kF);
  }

  // The interpreter computes halves in doubles, and so rounds these operations only once.
  bool RoundsTwice() const {
    if (op_.src[0].type == Type::kHF && in_.opcode == Opcode::kMac) return true;
    const bool only_halves = op_.domain == Domain::kDouble && op_.src[0].type != Type::kDF;
    return only_halves && in_.opcode == Opcode::kMath && in_.math != MathFunction::kInv &&
           in_.math != MathFunction::kSqrt && in_.math != MathFunction::kFdiv;
  }

  Lanes Load(const Access& access, const isa::Operand& modifiers) {
    Value* value = ReadBits(access);
    // A scalar is prepared once, and not in each lane.
    Value* scalar = count_ > 1 ? llvm::getSplatValue(value) : nullptr;
    if (scalar != nullptr) value = scalar;
    const auto like = [&](llvm::Type* type) {
      return value->getType()->getWithNewType(type->getScalarType());
    };
    Lanes lanes;
    if constexpr (kIsReal) {
      value =
          b_.CreateFPCast(b_.CreateBitCast(value, like(Floats(access.type))), like(FloatDomain()));
      lanes = meaning::ModifyReal(Flush({&b_, value}, access.type), modifiers);
    } else {
      // The absolute value depends on the bits that a narrower result drops.
      const int bits = modifiers.absolute ? std::max(bits_, 8 * access.size_bytes) : bits_;
      const bool is_signed = isa::IsSignedInteger(access.type);
      lanes = {&b_, b_.CreateIntCast(value, like(IntegersOf(bits)), is_signed), is_signed};
      lanes = meaning::ModifyInteger(lanes, modifiers, in_.opcode);
      lanes = {&b_, b_.CreateTrunc(lanes.value, like(IntegersOf(bits_))), is_signed_};
    }
    if (scalar != nullptr) lanes.value = Splat(b_, lanes.value, count_);
    return lanes;
  }

  Value* Convert(Integers a, Type type) {
    if (!isa::IsFloat(type)) {
      return b_.CreateIntCast(a.value, IntegersOf(8 * isa::SizeBytes(type)), a.is_signed);
    }
    // An integer that a float must round is far beyond a half's range.
    llvm::Type* floats = Floats(type == Type::kHF ? Type::kF : type);
    return b_.CreateFPCast(
        a.is_signed ? b_.CreateSIToFP(a.value, floats) : b_.CreateUIToFP(a.value, floats),
        Floats(type));
  }

  Value* Convert(Reals x, Type type) {
    if (isa::IsFloat(type)) return Flush({&b_, b_.CreateFPCast(x.value, Floats(type))}, type).value;
    const int bits = 8 * isa::SizeBytes(type);
    const bool is_signed = isa::IsSignedInteger(type);
    // The host converts to signed dwords fastest.
    const auto cut = [&](Reals in_range) -> Integers {
      Value* whole = is_signed || bits < 32
                         ? b_.CreateFPToSI(in_range.value, IntegersOf(std::max(bits, 32)))
                         : b_.CreateFPToUI(in_range.value, IntegersOf(bits));
      return {&b_, b_.CreateTrunc(whole, IntegersOf(bits)), is_signed};
    };
    return meaning::ToInteger(x, bits, is_signed, cut).value;
  }

  Integers Saturate(Integers a) const { return meaning::SaturateInteger(a, in_.dst.type); }
  Reals Saturate(Reals x) const { return meaning::SaturateReal(x, in_.dst.type); }

  // A condition tests the value that the destination gets.
  Value* Test(Value* stored) {
    const auto test = [&](auto lanes) {
      return meaning::Holds(in_.condition, lanes, Like(lanes, 0)).value;
    };
    if (isa::IsFloat(op_.dst.type)) return test(Reals{&b_, stored});
    return test(Integers{&b_, stored, isa::IsSignedInteger(op_.dst.type)});
  }

  void Put(meaning::WithAccumulator<Lanes> values) { Put(values.result, &values.accumulator); }
  void Put(meaning::WithFlag<Lanes, Truths> values) {
    Put(values.result, nullptr, values.flag.value);
  }
  void Put(Lanes result, const Lanes* accumulated = nullptr, Value* conditions = nullptr) {
    if (in_.saturate) result = Saturate(result);
    Value* stored = Convert(result, op_.dst.type);
    if (op_.writes_flag && conditions == nullptr) conditions = Test(stored);
    Value* accumulator = nullptr;
    if (in_.write_accumulator) {
      accumulator = Convert(accumulated ? *accumulated : result, op_.accumulator.type);
    }
    Finish(stored, accumulator, conditions);
  }

  // The masks are taken first, since the instruction may write the flags that they come from.
  void Finish(Value* stored, Value* accumulator, Value* conditions) {
    Value* mask = WriteMask(masked_.destination);
    Value* flag_mask = conditions ? WriteMask(masked_.flags) : nullptr;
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
    emitted_ = true;
  }

  Emitter& e_;
  Builder& b_;
  const Operation& op_;
  const isa::Instruction& in_;
  const MaskedWrites masked_;
  const int count_;
  uint64_t control_ = 0;
  int bits_ = 0;  // Of the integers that the instruction computes in.
  bool is_signed_ = false;
  std::array<Lanes, 3> src_ = {};
  bool emitted_ = false;
};

}  // namespace

void EmitArithmetic(Emitter& e, uint32_t step, MaskedWrites masked) {
  const Operation& op = e.outline.operations[step];
  const bool has_effect =
      op.dst.kind != Access::Kind::kNone || op.writes_flag || op.step.instruction.write_accumulator;
  if (!has_effect) return;
  const bool emitted = !op.reads_clock_or_ip &&
                       (isa::IsFloat(op.src[0].type) ? Arithmetic<Reals>(e, op, masked).Emit()
                                                     : Arithmetic<Integers>(e, op, masked).Emit());
  if (!emitted) Interpret(e, step);
}

}  // namespace cruller::simulator::jit
