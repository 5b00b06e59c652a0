// What each arithmetic and logic instruction computes from its sources.
//
// The functions here pick a formula for the opcode and hand it to an engine, which has:
//
//   Apply(formula)                 computes it from the instruction's sources, in every lane
//   ApplyWithAccumulator(formula)  the same, with the accumulator after the sources
//   ApplyWithPredicate(formula)    the same, with the predicate before the sources
//   ApplyOnHost(formula)           as Apply, for a formula that only the interpreter can run
//   Compare(formula)               as Apply, for a formula that gives a truth
//
// A formula takes and gives the values of host_values.h or the translator's, or one of results.h.
#pragma once

#include <algorithm>
#include <cstdint>

#include "hardware/isa/instruction.h"
#include "simulator/eu/meaning/host_values.h"
#include "simulator/eu/meaning/math_unit.h"
#include "simulator/eu/meaning/operands.h"
#include "simulator/eu/meaning/results.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator::meaning {

template <typename Int>
Int LowBits(Int a, int bits) {
  return a & Like(a, (Int128{1} << bits) - 1);
}

// A shift's count wraps round at the width of a dword, or of a qword if the instruction has one.
inline int ShiftCountBits(const Operation& op) {
  return op.dst.size_bytes == 8 || op.src[0].size_bytes == 8 ? 6 : 5;
}

// `shr` reads its first source as an unsigned number of this width. A signed dword has 33 bits by
// then, which the manual does not say: Mesa halves one this way, to subtract with saturation.
inline int ShiftedBits(const Operation& op) {
  if (op.src[0].type == isa::Type::kD && op.src[1].size_bytes <= 4) return 33;
  return 8 * std::max<int>(op.src[0].size_bytes,
                           isa::SizeBytes(isa::ExecutionType(op.step.instruction)));
}

// Division by zero saturates.
template <typename Int>
Int Divide(Int a, Int b, bool is_signed, bool remainder) {
  const Int quotient = Quotient(a, b);
  const Int zero = Like(a, 0);
  const Int saturated =
      is_signed ? Select(a < zero, Like(a, INT32_MIN), Like(a, INT32_MAX)) : Like(a, UINT32_MAX);
  return Select(b == zero, saturated, remainder ? a - quotient * b : quotient);
}

// The field is `width` bits from `offset`, and stops at the top of the dword.
template <typename Int>
Int ExtractField(Int width, Int offset, Int value, bool is_signed) {
  const Int one = Like(value, 1);
  const Int room = Like(value, 32) - offset;
  const Int bits = Select(width < room, width, room);
  const Int field = LowBits(value, 32) >> offset & ((one << bits) - one);
  const Int sign = is_signed ? (one << bits) >> one : Like(value, 0);
  return (field ^ sign) - sign;
}

// `mov`, `sel` and the comparisons, which are alike for integers and reals. False for the others.
template <typename Engine>
bool ApplyCommon(const Operation& op, Engine& engine) {
  using enum isa::Opcode;
  const isa::Condition condition = op.step.instruction.condition;
  switch (op.step.instruction.opcode) {
    case kMov:
    case kSmov:
      engine.Apply([](auto a) { return a; });
      return true;
    case kCmp:
      engine.Compare([=](auto a, auto b) { return Holds(condition, a, b); });
      return true;
    case kCmpn:  // Where the second source is a NaN, only "not equal" fails.
      engine.Compare([=](auto a, auto b) {
        const auto holds = Holds(condition, a, b);
        return condition == isa::Condition::kNotEqual ? holds && !IsNan(b) : holds || IsNan(b);
      });
      return true;
    case kSel:
      if (condition != isa::Condition::kNone) return false;
      engine.ApplyWithPredicate([](auto passes, auto a, auto b) { return Select(passes, a, b); });
      return true;
    default:
      return false;
  }
}

// The integer instructions for which the low bits of the result depend on the low bits of the
// sources alone, so that an engine may drop the rest. False for the others.
template <typename Engine>
bool ApplyWrapping(const Operation& op, Engine& engine) {
  using enum isa::Opcode;
  const auto apply = [&](auto formula) { return engine.Apply(formula), true; };
  // clang-format off
  switch (op.step.instruction.opcode) {
    case kNot: return apply([](auto a) { return ~a; });
    case kAnd: return apply([](auto a, auto b) { return a & b; });
    case kOr: return apply([](auto a, auto b) { return a | b; });
    case kXor: return apply([](auto a, auto b) { return a ^ b; });
    case kAdd: return apply([](auto a, auto b) { return a + b; });
    case kMul: return apply([](auto a, auto b) { return a * b; });
    case kMad: return apply([](auto a, auto b, auto c) { return a + b * c; });
    case kShl: return apply([n = ShiftCountBits(op)](auto a, auto b) { return a << LowBits(b, n); });
    default: return ApplyCommon(op, engine);
  }
  // clang-format on
}

// `mac`, `mach`, `addc` and `subb`.
template <typename Engine>
void ApplyAccumulating(const Step& step, Engine& engine) {
  const isa::Opcode opcode = step.instruction.opcode;
  if (opcode == isa::Opcode::kMac) {
    return engine.ApplyWithAccumulator([](auto a, auto b, auto sum) { return a * b + sum; });
  }
  if (opcode == isa::Opcode::kMach) {
    // An earlier `mul` has multiplied by the low word of the second source.
    const bool gives_low = !step.gen->isa.has_dword_multiply && !step.instruction.write_accumulator;
    return engine.ApplyWithAccumulator([=](auto a, auto b, auto low) {
      const auto product = low + (a * (b >> Like(b, 16)) << Like(b, 16));
      return WithAccumulator{product >> Like(b, gives_low ? 0 : 32), product};
    });
  }
  engine.Apply([adds = opcode == isa::Opcode::kAddc](auto a, auto b) {
    const auto result = adds ? LowBits(a, 32) + LowBits(b, 32) : LowBits(a, 32) - LowBits(b, 32);
    return WithAccumulator{result, LowBits(result >> Like(a, 32), 1)};
  });
}

// Any instruction whose sources are integers.
template <typename Engine>
void ApplyInteger(const Operation& op, Engine& engine) {
  using enum isa::Opcode;
  if (ApplyWrapping(op, engine)) return;
  const isa::Instruction& in = op.step.instruction;
  const bool is_signed = isa::IsSignedInteger(in.src[0].type);
  switch (in.opcode) {
    case kSel:
      return engine.Apply([condition = in.condition](auto a, auto b) {
        return Select(Holds(condition, a, b), a, b);
      });
    case kShr:
      return engine.Apply([bits = ShiftedBits(op), n = ShiftCountBits(op)](auto a, auto b) {
        return LowBits(a, bits) >> LowBits(b, n);
      });
    case kAsr:
      return engine.Apply([n = ShiftCountBits(op)](auto a, auto b) { return a >> LowBits(b, n); });
    case kRol:
    case kRor:
      return engine.Apply(
          [left = in.opcode == kRol, bits = 8 * op.src[0].size_bytes](auto a, auto b) {
            const auto value = LowBits(a, bits);
            const auto up = (left ? b : Like(b, 0) - b) & Like(b, bits - 1);
            return value << up | value >> ((Like(b, 0) - up) & Like(b, bits - 1));
          });
    case kAvg:
      return engine.Apply([](auto a, auto b) { return (a + b + Like(a, 1)) >> Like(a, 1); });
    case kLzd:
      return engine.Apply([](auto a) { return LeadingZeros(a); });
    case kCbit:
      return engine.Apply([](auto a) { return CountOnes(a); });
    case kBfrev:
      return engine.Apply([](auto a) { return ReverseBits(a); });
    case kFbl:
      return engine.Apply([](auto a) {
        return Select(LowBits(a, 32) == Like(a, 0), Like(a, -1), TrailingZeros(a));
      });
    case kFbh:  // The first bit that differs from the sign.
      return engine.Apply([](auto a) {
        const auto bits = LowBits(Select(a < Like(a, 0), ~a, a), 32);
        return Select(bits == Like(a, 0), Like(a, -1), LeadingZeros(bits));
      });
    case kBfe:
      return engine.ApplyOnHost([=](auto width, auto offset, auto value) {
        return LowBits(ExtractField(LowBits(width, 5), LowBits(offset, 5), value, is_signed), 32);
      });
    case kBfi1:
      return engine.ApplyOnHost([](auto width, auto offset) {
        const auto one = Like(width, 1);
        return LowBits(((one << LowBits(width, 5)) - one) << LowBits(offset, 5), 32);
      });
    case kBfi2:
      return engine.ApplyOnHost([](auto mask, auto value, auto base) {
        return LowBits((value << LowBits(TrailingZeros(mask), 5) & mask) | (base & ~mask), 32);
      });
    case kMath:
      return engine.Apply([=, remainder = in.math == isa::MathFunction::kRemainder](
                              auto a, auto b) { return Divide(a, b, is_signed, remainder); });
    default:
      return ApplyAccumulating(op.step, engine);
  }
}

// `sel` with a condition. As minimum or maximum, it prefers a number to a NaN, and puts -0 below
// +0.
template <typename Real>
Real SelectReal(isa::Condition condition, Real a, Real b) {
  using enum isa::Condition;
  const bool least = condition == kLess || condition == kLessEqual;
  if (!least && condition != kGreater && condition != kGreaterEqual) {
    return Select(Holds(condition, a, b), a, b);
  }
  // Equal values differ at most in the sign of a zero.
  const Real of_equals = FromBits(least ? BitsOf(a) | BitsOf(b) : BitsOf(a) & BitsOf(b));
  return Select(IsNan(b), a, Select(a == b, of_equals, Select(least ? a < b : a > b, a, b)));
}

// Any instruction whose sources are floats.
template <typename Engine>
void ApplyReal(const Operation& op, Engine& engine) {
  using enum isa::Opcode;
  if (ApplyCommon(op, engine)) return;
  const isa::Condition condition = op.step.instruction.condition;
  // clang-format off
  switch (op.step.instruction.opcode) {
    case kSel: return engine.Apply([=](auto a, auto b) { return SelectReal(condition, a, b); });
    case kAdd: return engine.Apply([](auto a, auto b) { return a + b; });
    case kMul: return engine.Apply([](auto a, auto b) { return a * b; });
    case kFrc: return engine.Apply([](auto a) { return a - Floor(a); });
    case kRndu: return engine.Apply([](auto a) { return Ceiling(a); });
    case kRndd: return engine.Apply([](auto a) { return Floor(a); });
    case kRndz: return engine.Apply([](auto a) { return Truncate(a); });
    case kRnde: return engine.Apply([](auto a) { return RoundEven(a); });
    case kLrp:
      return engine.ApplyOnHost([](auto a, auto b, auto c) { return a * b + (Like(a, 1) - a) * c; });
    case kMad:
    case kMadm:
      return engine.Apply([](auto a, auto b, auto c) { return FusedMultiplyAdd(b, c, a); });
    case kMac:
      return engine.ApplyWithAccumulator([](auto a, auto b, auto sum) {
        return FusedMultiplyAdd(a, b, sum);
      });
    case kCsel:
      return engine.Apply([=](auto a, auto b, auto c) {
        return Select(Holds(condition, c, Like(c, 0)), a, b);
      });
    default: return ApplyMath(op, engine);
  }
  // clang-format on
}

}  // namespace cruller::simulator::meaning
