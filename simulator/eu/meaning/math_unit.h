// What `math` computes from floats. arithmetic.h describes the engine.
#pragma once

#include <cmath>
#include <limits>

#include "hardware/isa/instruction.h"
#include "simulator/eu/meaning/host_values.h"
#include "simulator/eu/meaning/math_error.h"
#include "simulator/eu/meaning/operands.h"
#include "simulator/eu/meaning/results.h"
#include "simulator/eu/meaning/transcendental.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator::meaning {

// invm and rsqrtm give either a first estimate for a madm sequence to refine, or, with the
// early-out flag, the final result. The mme registers only widen the exponents of the values in
// between. So the model does without them, and takes the early out wherever an exponent could leave
// its range.
template <typename Real>
auto IsModerate(Real x) {
  const double limit = IsDouble(x) ? 0x1p400 : 0x1p40;
  return Abs(x) > Like(x, 1 / limit) && Abs(x) < Like(x, limit);
}

// Newton's iteration misses the reciprocal of such a divisor, unless its estimate is made to suit.
template <typename Real>
auto HasOnlyOnes(Real divisor) {
  const int digits =
      IsDouble(divisor) ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
  const auto bits = BitsOf(divisor);
  return (~bits & Like(bits, (Int128{1} << (digits - 1)) - 1)) == Like(bits, 0);
}

// Rounds a double to the digits of a float, whatever its exponent, so that a sequence with too few
// steps shows.
template <typename Real>
Real Estimate(Real x) {
  constexpr int kDropped = std::numeric_limits<double>::digits - std::numeric_limits<float>::digits;
  const auto bits = BitsOf(x);
  const auto dropped = Like(bits, kDropped);
  const auto odd = bits >> dropped & Like(bits, 1);
  return FromBits((bits + odd + Like(bits, (1 << (kDropped - 1)) - 1)) >> dropped << dropped);
}

template <typename Real>
auto StartDivision(Real a, Real b) {
  const auto refine = IsModerate(a) && IsModerate(b) && !HasOnlyOnes(b);
  const auto wide = ToDouble(b);
  return WithFlag{Select(refine, RoundLike(a, Estimate(Like(wide, 1) / wide)), a / b), !refine};
}

template <typename Real>
auto StartSquareRoot(Real a) {
  const auto refine = IsModerate(a) && a > Like(a, 0);
  const auto wide = ToDouble(a);
  const Real estimate = RoundLike(a, Estimate(Like(wide, 1) / SquareRoot(wide)));
  return WithFlag{Select(refine, estimate, SquareRoot(a)), !refine};
}

// Whether the instruction errs as much as the manual allows.
inline bool TakesWorstCase(const Operation& op) {
  return op.step.errs_most && op.domain == Domain::kFloat &&
         HasErrorBound(op.step.instruction.math);
}

template <typename Engine>
void ApplyMath(const Operation& op, Engine& engine) {
  using enum isa::MathFunction;
  const isa::MathFunction function = op.step.instruction.math;
  const auto in_doubles = [&](auto formula) {
    engine.Apply([=](auto a) { return RoundLike(a, formula(ToDouble(a))); });
  };
  if (TakesWorstCase(op) && function == kFdiv) {
    return engine.Apply(
        [](auto a, auto b) { return RoundLike(a, WorstCase(kFdiv, ToDouble(a), ToDouble(b))); });
  }
  if (TakesWorstCase(op)) return in_doubles([=](auto x) { return WorstCase(function, x, x); });
  // clang-format off
  switch (function) {
    case kInv: return engine.Apply([](auto a) { return Like(a, 1) / a; });
    case kSqrt: return engine.Apply([](auto a) { return SquareRoot(a); });
    case kRsqrt: return engine.Apply([](auto a) { return Like(a, 1) / SquareRoot(a); });
    case kFdiv: return engine.Apply([](auto a, auto b) { return a / b; });
    case kLog: return in_doubles([](auto x) { return Log2(x); });
    case kExp: return in_doubles([](auto x) { return Exp2(x); });
    case kSin: return in_doubles([](auto x) { return Sine(x, 0); });
    case kCos: return in_doubles([](auto x) { return Sine(x, 0.5); });
    case kInvm: return engine.Apply([](auto a, auto b) { return StartDivision(a, b); });
    case kRsqrtm: return engine.Apply([](auto a) { return StartSquareRoot(a); });
    default:
      return engine.ApplyOnHost([](auto a, auto b) {
        return RoundLike(a, a < 0 ? std::nan("") : std::pow(ToDouble(Abs(a)), ToDouble(b)));
      });
  }
  // clang-format on
}

}  // namespace cruller::simulator::meaning
