// What happens to a value on its way into and out of any instruction, and how values compare.
#pragma once

#include <cmath>
#include <cstdint>

#include "hardware/isa/instruction.h"
#include "simulator/eu/meaning/host_values.h"

namespace cruller::simulator::meaning {

// The source modifiers. A logic instruction reads negation as `not`.
template <typename Int>
Int ModifyInteger(Int a, const isa::Operand& source, isa::Opcode opcode) {
  if (source.absolute) a = Abs(a);
  if (!source.negate) return a;
  return isa::IsLogic(opcode) ? ~a : -a;
}
template <typename Real>
Real ModifyReal(Real x, const isa::Operand& source) {
  if (source.absolute) x = Abs(x);
  return source.negate ? -x : x;
}

// Whether cr0 asks for denormals of the type to be flushed, in sources and in results.
constexpr bool FlushesDenormals(isa::Type type, uint32_t control) {
  const uint32_t keep = type == isa::Type::kF    ? isa::kControlKeepFloatDenormals
                        : type == isa::Type::kDF ? isa::kControlKeepDoubleDenormals
                                                 : isa::kControlKeepHalfDenormals;
  return isa::IsFloat(type) && (control & keep) == 0;
}

// `x` is a value of `type`, which may be narrower than Real.
template <typename Real>
Real FlushDenormal(Real x, isa::Type type) {
  const double smallest = type == isa::Type::kF    ? 0x1p-126
                          : type == isa::Type::kDF ? 0x1p-1022
                                                   : 0x1p-14;
  return Select(Abs(x) < Like(x, smallest), CopySign(Like(x, 0), x), x);
}

template <typename Value>
auto IsNan(Value a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

template <typename Value>
auto Holds(isa::Condition condition, Value a, Value b) {
  // clang-format off
  switch (condition) {
    case isa::Condition::kEqual: return a == b;
    case isa::Condition::kNotEqual: return a != b;
    case isa::Condition::kGreater: return a > b;
    case isa::Condition::kGreaterEqual: return a >= b;
    case isa::Condition::kLess: return a < b;
    case isa::Condition::kLessEqual: return a <= b;
    default: return IsNan(a) || IsNan(b);
  }
  // clang-format on
}

// A NaN gives `low`.
template <typename Real>
Real Clamp(Real x, double low, double high) {
  x = Select(x > Like(x, low), x, Like(x, low));
  return Select(x < Like(x, high), x, Like(x, high));
}

// A float that is bound for an integer saturates in any case: see ToInteger.
template <typename Real>
Real SaturateReal(Real x, isa::Type destination) {
  return isa::IsFloat(destination) ? Clamp(x, 0, 1) : x;
}

template <typename Int>
Int SaturateInteger(Int a, isa::Type destination) {
  const bool is_signed = isa::IsSignedInteger(destination);
  const int bits = isa::IsFloat(destination) ? 1 : 8 * isa::SizeBytes(destination) - is_signed;
  const Int128 high = (Int128{1} << bits) - 1;
  const Int128 low = is_signed ? -high - 1 : 0;
  if (CanHold(a, high + 1)) a = Select(a < Like(a, high), a, Like(a, high));
  if (CanHold(a, low - 1)) a = Select(a > Like(a, low), a, Like(a, low));
  return a;
}

// A float saturates on its way to an integer and is cut toward zero, and a NaN gives 0. `cut`
// converts a value that is in range.
template <typename Real, typename Cut>
auto ToInteger(Real x, int bits, bool is_signed, Cut cut) {
  const Int128 end = Int128{1} << (bits - is_signed);
  const double low = is_signed ? -double(end) : 0;
  if (is_signed) x = Select(IsNan(x), Like(x, 0), x);
  if (bits < 32) return cut(Clamp(x, low, double(end - 1)));
  // Real may have no value for the largest integer.
  const auto too_large = x >= Like(x, double(end));
  const auto whole = cut(Select(x > Like(x, low) && !too_large, x, Like(x, low)));
  return Select(too_large, Like(whole, end - 1), whole);
}

}  // namespace cruller::simulator::meaning
