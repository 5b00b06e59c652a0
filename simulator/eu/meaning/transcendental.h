// The model of `math.exp`, `log`, `sin` and `cos`. It computes in doubles, to within 2^-30 of the
// result, for operands that are floats.
#pragma once

#include <array>
#include <limits>
#include <numbers>

#include "simulator/eu/meaning/host_values.h"

namespace cruller::simulator::meaning {

inline constexpr int kFractionBits = std::numeric_limits<double>::digits - 1;
inline constexpr int kExponentBias = std::numeric_limits<double>::max_exponent - 1;
// Adding it leaves a small integer in the low bits of a double.
inline constexpr double kIntegerShift = 0x1p52;

template <typename Real>
Real IfLess(Real a, Real b, Real then, Real otherwise) {
  return Select(a < b, then, otherwise);
}

template <typename Real>
Real PowerOfTwo(Real exponent) {
  const auto bits = BitsOf(exponent + Like(exponent, kIntegerShift + kExponentBias));
  return FromBits(bits << Like(bits, kFractionBits));
}

// Of a positive number.
template <typename Real>
Real ExponentOf(Real x) {
  const auto field = BitsOf(x) >> Like(BitsOf(x), kFractionBits);
  return FromBits(field | BitsOf(Like(x, kIntegerShift))) - Like(x, kIntegerShift + kExponentBias);
}

// A NaN stays.
template <typename Real>
Real Limit(Real x, double magnitude) {
  const Real low = Like(x, -magnitude);
  const Real high = Like(x, magnitude);
  x = IfLess(x, low, low, x);
  return IfLess(high, x, high, x);
}

// The first terms of a power series that starts with 1. `ratio(n)` is term n's factor over the
// last.
template <int kTerms, typename Real, typename Ratio>
Real Series(Real x, Ratio /*ratio*/) {
  static constexpr auto kFactors = [] {
    std::array<double, kTerms> factors = {1};
    for (int n = 1; n < kTerms; ++n) factors[n] = factors[n - 1] * Ratio()(n);
    return factors;
  }();
  Real sum = Like(x, kFactors.back());
  for (int n = kTerms - 2; n >= 0; --n) {
    const Real product = sum * x;  // On its own, so that no compiler fuses it.
    sum = product + Like(x, kFactors[n]);
  }
  return sum;
}

template <typename Real>
Real Exp2(Real x) {
  x = Limit(x, 256);
  const Real whole = RoundEven(x);
  return Series<9>(x - whole, [](int n) { return std::numbers::ln2 / n; }) * PowerOfTwo(whole);
}

// With m near 1, log m = 2 atanh((m - 1) / (m + 1)).
template <typename Real>
Real Log2(Real x) {
  using Floats = std::numeric_limits<float>;
  const Real one = Like(x, 1);
  const Real exponent = ExponentOf(x * Like(x, std::numbers::sqrt2));
  const Real m = x * PowerOfTwo(Like(x, 0) - exponent);
  const Real s = (m - one) / (m + one);
  const Real fraction = s * Like(x, 2 * std::numbers::log2e) *
                        Series<6>(s * s, [](int n) { return (2.0 * n - 1) / (2 * n + 1); });
  Real result = exponent + fraction;
  result = IfLess(x, Like(x, Floats::denorm_min()), Like(x, -Floats::infinity()), result);
  result = IfLess(x, Like(x, 0), Like(x, Floats::quiet_NaN()), result);
  return IfLess(Like(x, Floats::max()), x, x, result);
}

// sin(x + half_turns * pi). Far beyond the hardware's range of 100 pi, it is merely bounded.
template <typename Real>
Real Sine(Real x, double half_turns) {
  constexpr double kPiHigh = 0x1.921fb4p1, kPiLow = 0x1.4442d18469899p-23;
  const Real scaled = x * Like(x, std::numbers::inv_pi);
  const Real whole = RoundEven(scaled + Like(x, half_turns));
  const Real multiple = whole - Like(x, half_turns);
  const Real high = multiple * Like(x, kPiHigh);
  const Real low = multiple * Like(x, kPiLow);
  const Real rest = Limit(x - high - low, std::numbers::pi / 2);
  const Real sine =
      rest * Series<8>(rest * rest, [](int n) { return -1.0 / (2 * n * (2 * n + 1)); });
  const Real half = whole * Like(x, 0.5);
  const Real odd = half - RoundEven(half);
  return IfLess(Like(x, 0), odd * odd, sine * Like(x, -1), sine);
}

}  // namespace cruller::simulator::meaning
