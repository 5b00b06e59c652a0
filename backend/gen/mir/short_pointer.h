// How the code represents the pointers that have 32 bits: to local and private memory, and into
// bound buffers.
#pragma once

#include <cstdint>

namespace cruller::gen {

// Local and private pointers are 32-bit offsets from this value, so that none is null. Local memory
// ignores the bit, which Intel's compiler sets too.
inline constexpr uint32_t kFirstShortPointer = 0x1000'0000;

// A pointer into a bound buffer is an offset from its start. Each buffer has an address space of
// its own, whose low bits are those of the global or the constant one.
inline constexpr unsigned kNamedSpaceCount = 8;
constexpr unsigned BoundSpace(unsigned named_space, uint32_t surface) {
  return (surface + 1) * kNamedSpaceCount + named_space;
}
constexpr bool IsBound(unsigned space) { return space >= kNamedSpaceCount; }
constexpr unsigned NamedSpace(unsigned space) { return space % kNamedSpaceCount; }
constexpr uint32_t SurfaceOf(unsigned bound_space) { return bound_space / kNamedSpaceCount - 1; }

// The lanes' private memory follows the spills in a thread's scratch memory. It may be interleaved:
// the first granule of each lane in turn, then the second, so that lanes with one index share a
// cache line. No access then crosses a granule.
struct PrivateMemory {
  uint64_t size_bytes = 0;     // For each lane; whole granules.
  uint32_t granule_bytes = 0;  // 4, 8 or 16; or 0 if each lane's memory is in one piece.
  uint8_t surface = 0;  // Through which it is reached: after the images and buffers, or stateless.
};

}  // namespace cruller::gen
