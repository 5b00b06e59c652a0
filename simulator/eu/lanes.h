// Moves an operand's elements between a thread's registers and arrays of a host type.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "simulator/eu/meaning/host_values.h"
#include "simulator/eu/meaning/operands.h"
#include "simulator/eu/operation.h"

namespace cruller::simulator {

using Half = _Float16;
using meaning::Int128;

template <typename T>
using Lanes = std::array<T, isa::kMaxChannels>;

// The elements of one type, side by side.
using Packed = std::array<std::byte, isa::kMaxChannels * sizeof(uint64_t)>;

template <typename T>
inline constexpr bool kIsFloat = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

// Calls `visit` with a value of the host type that stands for `type`.
template <typename Visit>
inline void WithHostType(isa::Type type, Visit visit) {
  // clang-format off
  switch (type) {
    case isa::Type::kUB: return visit(uint8_t{});
    case isa::Type::kB: return visit(int8_t{});
    case isa::Type::kUW: return visit(uint16_t{});
    case isa::Type::kW: return visit(int16_t{});
    case isa::Type::kUD: return visit(uint32_t{});
    case isa::Type::kD: return visit(int32_t{});
    case isa::Type::kUQ: return visit(uint64_t{});
    case isa::Type::kQ: return visit(int64_t{});
    case isa::Type::kHF: return visit(Half{});
    case isa::Type::kF: return visit(float{});
    default: return visit(double{});
  }
  // clang-format on
}

// Reads elements `step_bytes` apart. T is a float if and only if `type` is.
template <typename T>
void Widen(isa::Type type, const std::byte* __restrict from, int step_bytes, int count,
           T* __restrict to) {
  WithHostType(type, [&]<typename Stored>(Stored) {
    if constexpr (kIsFloat<Stored> == kIsFloat<T>) {
      const auto at = [from](int offset) {
        Stored value;
        std::memcpy(&value, from + offset, sizeof value);
        return static_cast<T>(value);
      };
      if (step_bytes == sizeof(Stored)) {
        for (int i = 0; i < count; ++i) to[i] = at(i * sizeof(Stored));
      } else if (step_bytes == 0) {
        std::fill_n(to, count, at(0));
      } else {
#pragma clang loop vectorize(disable) unroll(disable)
        for (int i = 0; i < count; ++i) to[i] = at(i * step_bytes);
      }
    }
  });
}

template <typename T>
void Load(const Operation& op, const Access& access, const Thread& thread, Lanes<T>& lanes) {
  const int count = op.step.instruction.execution_size;
  const bool immediate = access.kind == Access::Kind::kImmediate;
  const std::byte* memory =
      immediate ? op.immediate.data() : reinterpret_cast<const std::byte*>(&thread);
  if (access.kind == Access::Kind::kLinear || (immediate && access.region.width == 1)) {
    return Widen(access.type, memory + access.base, access.step_bytes, count, lanes.data());
  }
  const Access::Offsets offsets = access.Locate(thread, count);
  for (int i = 0; i < count; ++i) Widen(access.type, memory + offsets[i], 0, 1, &lanes[i]);
}

template <typename Stored, typename T>
Stored Convert(T value) {
  if constexpr (kIsFloat<T> && !kIsFloat<Stored>) {
    const auto cut = [](T x) { return meaning::Integer<Stored>{static_cast<Stored>(x)}; };
    return meaning::ToInteger(value, 8 * sizeof(Stored), std::is_signed_v<Stored>, cut).value;
  } else if constexpr (!kIsFloat<T> && std::is_same_v<Stored, Half>) {
    return static_cast<Half>(static_cast<double>(value));
  } else if constexpr (std::is_same_v<T, Int128> && kIsFloat<Stored>) {
    return static_cast<Stored>(static_cast<long double>(value));  // Exact for 64 bits.
  } else {
    return static_cast<Stored>(value);
  }
}

template <typename T>
void Narrow(isa::Type type, const T* __restrict from, int count, std::byte* __restrict to) {
  WithHostType(type, [&]<typename Stored>(Stored) {
    for (int i = 0; i < count; ++i) {
      const Stored value = Convert<Stored>(from[i]);
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    }
  });
}

// Writes the enabled lanes.
inline void Store(const Operation& op, const Access& access, const Packed& packed, uint32_t lanes,
                  Thread& thread) {
  if (access.kind == Access::Kind::kNone) return;
  const int count = op.step.instruction.execution_size;
  const int size = access.size_bytes;
  auto* memory = reinterpret_cast<std::byte*>(&thread);
  const bool linear = access.kind == Access::Kind::kLinear;
  if (linear && lanes == op.all_lanes && access.step_bytes == size) {
    std::memcpy(memory + access.base, packed.data(), static_cast<size_t>(count) * size);
    return;
  }
  Access::Offsets offsets;
  if (!linear) offsets = access.Locate(thread, count);
  const auto scatter = [&]<int kSize>() {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int i = std::countr_zero(lanes);
      const int offset = linear ? access.base + i * access.step_bytes : offsets[i];
      std::memcpy(memory + offset, &packed[i * kSize], kSize);
    }
  };
  // clang-format off
  switch (size) {
    case 1: return scatter.operator()<1>();
    case 2: return scatter.operator()<2>();
    case 4: return scatter.operator()<4>();
    default: return scatter.operator()<8>();
  }
  // clang-format on
}

}  // namespace cruller::simulator
