// The values that meanings compute with, as the interpreter has them: one lane, on the host.
//
// A real is a float or a double, an integer is an Integer, and a truth is a bool. The translator
// has a type for each, with the same operators and functions, which emit code for all lanes.
#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace cruller::simulator::meaning {

using Int128 = __int128;

// An engine makes it wide enough for the instruction's result. Arithmetic wraps round.
template <typename T>
struct Integer {
  using Unsigned = std::conditional_t<sizeof(T) == 16, unsigned __int128,
                                      std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

  friend Integer operator+(Integer a, Integer b) { return {T(Unsigned(a.value) + b.value)}; }
  friend Integer operator-(Integer a, Integer b) { return {T(Unsigned(a.value) - b.value)}; }
  friend Integer operator*(Integer a, Integer b) { return {T(Unsigned(a.value) * b.value)}; }
  friend Integer operator&(Integer a, Integer b) { return {a.value & b.value}; }
  friend Integer operator|(Integer a, Integer b) { return {a.value | b.value}; }
  friend Integer operator^(Integer a, Integer b) { return {a.value ^ b.value}; }
  friend Integer operator<<(Integer a, Integer b) { return {T(Unsigned(a.value) << b.value)}; }
  friend Integer operator>>(Integer a, Integer b) { return {a.value >> b.value}; }
  friend Integer operator~(Integer a) { return {~a.value}; }
  friend Integer operator-(Integer a) { return {T(-Unsigned(a.value))}; }
  auto operator<=>(const Integer&) const = default;

  T value;
};

// The constant, in the type of the first argument.
template <typename T>
Integer<T> Like(Integer<T> /*other*/, Int128 constant) {
  return {T(constant)};
}
template <std::floating_point T>
T Like(T /*other*/, double constant) {
  return T(constant);
}

template <typename Value>
Value Select(bool condition, Value then, Value otherwise) {
  return condition ? then : otherwise;
}

// Whether the integer's type has room for the constant.
template <typename T>
bool CanHold(Integer<T> /*other*/, Int128 constant) {
  return T(constant) == constant;
}
template <typename T>
Integer<T> Abs(Integer<T> a) {
  return a.value < 0 ? -a : a;
}
// Of two dwords, cut toward zero. It may be anything where the divisor is zero.
template <typename T>
Integer<T> Quotient(Integer<T> a, Integer<T> b) {
  return {b.value == 0 ? 0 : T(int64_t(a.value) / int64_t(b.value))};
}

// These four look at the low 32 bits.
template <typename T>
Integer<T> LeadingZeros(Integer<T> a) {
  return {T(std::countl_zero(uint32_t(a.value)))};
}
template <typename T>
Integer<T> TrailingZeros(Integer<T> a) {
  return {T(std::countr_zero(uint32_t(a.value)))};
}
template <typename T>
Integer<T> CountOnes(Integer<T> a) {
  return {T(std::popcount(uint32_t(a.value)))};
}
template <typename T>
Integer<T> ReverseBits(Integer<T> a) {
  return {T(__builtin_bitreverse32(uint32_t(a.value)))};
}

// clang-format off
template <std::floating_point T> T Abs(T x) { return std::abs(x); }
template <std::floating_point T> T CopySign(T size, T sign) { return std::copysign(size, sign); }
template <std::floating_point T> T Floor(T x) { return std::floor(x); }
template <std::floating_point T> T Ceiling(T x) { return std::ceil(x); }
template <std::floating_point T> T Truncate(T x) { return std::trunc(x); }
template <std::floating_point T> T RoundEven(T x) { return T(roundeven(x)); }
template <std::floating_point T> T SquareRoot(T x) { return std::sqrt(x); }
template <std::floating_point T> T FusedMultiplyAdd(T a, T b, T c) { return std::fma(a, b, c); }

template <std::floating_point T> bool IsDouble(T /*x*/) { return std::is_same_v<T, double>; }
template <std::floating_point T> double ToDouble(T x) { return x; }
inline float ToFloat(double x) { return float(x); }
template <std::floating_point T> T RoundLike(T /*other*/, double x) { return T(x); }
// clang-format on

inline Integer<uint32_t> BitsOf(float x) { return {std::bit_cast<uint32_t>(x)}; }
inline Integer<uint64_t> BitsOf(double x) { return {std::bit_cast<uint64_t>(x)}; }
inline float FromBits(Integer<uint32_t> bits) { return std::bit_cast<float>(bits.value); }
inline double FromBits(Integer<uint64_t> bits) { return std::bit_cast<double>(bits.value); }

}  // namespace cruller::simulator::meaning
