// Rounding of unsigned sizes.
#pragma once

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

}  // namespace cruller
