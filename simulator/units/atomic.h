// The data port's atomic operations, on host memory.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "hardware/messages/message.h"

namespace cruller::simulator {

// The value that the operation leaves in memory. T is uint32_t or uint64_t.
template <typename T>
T AtomicResult(hardware::AtomicOperation operation, T old, T first, T second) {
  using enum hardware::AtomicOperation;
  using Signed = std::make_signed_t<T>;
  using Float = std::conditional_t<sizeof(T) == 4, float, double>;
  const auto old_float = std::bit_cast<Float>(old);
  const auto first_float = std::bit_cast<Float>(first);
  switch (operation) {
    case kAnd:
      return old & first;
    case kOr:
      return old | first;
    case kXor:
      return old ^ first;
    case kExchange:
      return first;
    case kIncrement:
      return old + 1;
    case kDecrement:
    case kPreDecrement:
      return old - 1;
    case kAdd:
      return old + first;
    case kSubtract:
      return old - first;
    case kReverseSubtract:
      return first - old;
    case kSignedMax:
      return std::max<Signed>(old, first);
    case kSignedMin:
      return std::min<Signed>(old, first);
    case kUnsignedMax:
      return std::max(old, first);
    case kUnsignedMin:
      return std::min(old, first);
    case kCompareExchange:
      return old == first ? second : old;
    case kFloatMax:
      return std::bit_cast<T>(std::fmax(old_float, first_float));
    case kFloatMin:
      return std::bit_cast<T>(std::fmin(old_float, first_float));
    case kFloatCompareExchange:
      return old_float == first_float ? second : old;
  }
  return old;
}

template <typename T>
T AtomicResponse(hardware::AtomicOperation operation, T old) {
  return operation == hardware::AtomicOperation::kPreDecrement ? old - 1 : old;
}

// Applies the operation to aligned memory, and returns the response.
template <typename T>
T ApplyAtomic(hardware::AtomicOperation operation, std::byte* memory, T first, T second) {
  const std::atomic_ref<T> target(*reinterpret_cast<T*>(memory));
  T old = target.load(std::memory_order_relaxed);
  while (!target.compare_exchange_weak(old, AtomicResult(operation, old, first, second))) {
  }
  return AtomicResponse(operation, old);
}

}  // namespace cruller::simulator
