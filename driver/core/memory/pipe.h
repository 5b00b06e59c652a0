// The storage of a pipe, which only kernels use. backend/program/shared_records.h lays it out.
#pragma once

#include <bit>
#include <cstdint>

#include "backend/program/shared_records.h"
#include "driver/core/memory/memory.h"

namespace cruller::core {

// A reservation is a place in the ring, and must differ from all ones.
inline constexpr uint32_t kMaxPipePackets = 1u << 31;

// The capacity is within that limit.
inline uint64_t PipeBytes(PipeShape shape) {
  return sizeof(program::PipeHeader) + uint64_t{shape.packet_bytes} * std::bit_ceil(shape.capacity);
}

}  // namespace cruller::core
