// Rounding and saturation of unsigned sizes.
#pragma once

#include <cstdint>
#include <type_traits>

namespace cruller {

template <typename T>
constexpr T CeilDiv(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0);
}

template <typename T>
constexpr T AlignUp(T value, std::type_identity_t<T> alignment) {
  return CeilDiv(value, alignment) * alignment;
}

template <typename T>
constexpr T AlignDown(T value, std::type_identity_t<T> alignment) {
  return value - value % alignment;
}

inline uint64_t SaturatingAdd(uint64_t a, uint64_t b) {
  uint64_t sum;
  return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

inline uint64_t SaturatingMultiply(uint64_t a, uint64_t b) {
  uint64_t product;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

}  // namespace cruller
