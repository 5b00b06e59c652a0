// The strict tier's math unit, which is as wrong as the manual allows (Ivy Bridge, volume 4, part
// 3, pages 192 to 194). Where OpenCL's relaxed mathematics has a tighter bound and Intel's
// conformant driver emits the bare instruction, that bound holds. It computes in doubles, for
// operands that are floats.
#pragma once

#include <limits>

#include "hardware/isa/instruction.h"
#include "simulator/eu/meaning/host_values.h"
#include "simulator/eu/meaning/transcendental.h"

namespace cruller::simulator::meaning {

// The manual gives no bound for the others.
constexpr bool HasErrorBound(isa::MathFunction function) {
  return function >= isa::MathFunction::kInv && function <= isa::MathFunction::kFdiv;
}

template <typename Real>
Real Magnitude(Real x) {
  return IfLess(x, Like(x, 0), x * Like(x, -1), x);
}

// 1 or -1, as if at random, but the same for the same operand.
template <typename Real>
Real Direction(Real x) {
  const Real size = Magnitude(x);
  const Real exponent = ExponentOf(size);
  const Real mantissa = size * PowerOfTwo(Like(x, 0) - exponent);
  const Real turns = (mantissa + exponent) * Like(x, 0x1.9E3779B97F4A7p25);
  return IfLess(turns, RoundEven(turns), Like(x, -1), Like(x, 1));
}

// Moves `exact`, the function's value at `x`, so far that rounding it to a float just keeps it
// within `ulps` units in the last place plus `absolute`. The special values stay.
template <typename Real>
Real Err(Real x, Real exact, double ulps, Real absolute) {
  using Floats = std::numeric_limits<float>;
  const Real size = Magnitude(exact);
  const Real smallest = Like(x, Floats::min());
  const Real binade = PowerOfTwo(ExponentOf(IfLess(size, smallest, smallest, size)));
  // What is left of the bound after rounding, and after the error of `exact` itself.
  const Real relative = binade * Like(x, (ulps - 0.5 - 0x1p-5) * Floats::epsilon());
  const Real step = (relative + absolute) * Direction(x);
  Real moved = exact + step;
  if (ulps != 0) {
    // Past the next power of two, rounding would add twice as much.
    const Real ceiling = binade + binade;
    moved = IfLess(ceiling, Magnitude(moved),
                   IfLess(moved, Like(x, 0), ceiling * Like(x, -1), ceiling), moved);
    moved = IfLess(moved * exact, Like(x, 0), exact, moved);
  }
  moved = IfLess(size, Like(x, Floats::denorm_min()), exact, moved);
  return IfLess(size, Like(x, Floats::max()), moved, exact);
}

template <typename Real>
Real ErrByUlps(Real x, Real exact, double ulps) {
  return Err(x, exact, ulps, Like(x, 0));
}

// Of a function that HasErrorBound. Only `fdiv` reads `y`.
template <typename Real>
Real WorstCase(isa::MathFunction function, Real x, Real y) {
  using enum isa::MathFunction;
  const Real one = Like(x, 1);
  const Real smallest = Like(x, std::numeric_limits<float>::min());
  switch (function) {
    case kInv:
      return ErrByUlps(x, one / x, 1);
    case kSqrt:
      return ErrByUlps(x, SquareRoot(x), 1);
    case kRsqrt:
      return ErrByUlps(x, one / SquareRoot(x), 3);
    case kExp:
      return IfLess(Magnitude(x), smallest, one, ErrByUlps(x, Exp2(x), 3));
    case kLog: {
      // The bound is absolute from 0.5 to 2.
      const Real exact = Log2(x);
      return IfLess(one, Magnitude(exact), ErrByUlps(x, exact, 3),
                    Err(x, exact, 0, Like(x, 0x1p-21)));
    }
    case kSin:
    case kCos: {
      const Real exact = Sine(x, function == kCos ? 0.5 : 0);
      const Real bound =
          IfLess(Like(x, 3.1416), Magnitude(x), Like(x, 7.999e-4), Like(x, 4.882e-4));
      return IfLess(Magnitude(x), smallest, exact, Limit(Err(x, exact, 0, bound), 1));
    }
    default:
      // A product with the reciprocal, which overflows or loses digits for an extreme divisor.
      return x * ToDouble(ToFloat(ErrByUlps(y, one / y, 1)));
  }
}

}  // namespace cruller::simulator::meaning
