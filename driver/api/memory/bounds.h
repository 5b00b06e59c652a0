// Checks boxes in linear memory. Sums and products saturate, so that overflow is out of bounds.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "driver/core/memory/memory.h"
#include "support/arithmetic.h"

namespace cruller::api {

// No process has more address space, even with five levels of page tables.
inline constexpr uint64_t kAddressSpaceBytes = uint64_t{1} << 57;

// Replaces pitches of 0 with those of packed rows and slices, and checks that the rest have room
// for them. `origin` is in bytes, rows and slices. The result's is an offset in bytes.
absl::StatusOr<core::Position> ResolvePitches(const hal::Size3& origin, const blit::Region& region,
                                              uint64_t row_pitch_bytes, uint64_t slice_pitch_bytes);

absl::Status CheckInBuffer(const core::Memory& buffer, const core::Position& position,
                           const blit::Region& region);

// Fails if `pointer` is null, or the box could not lie in any address space.
absl::StatusOr<core::HostBox> LocateOnHost(const void* pointer, const core::Position& position,
                                           const blit::Region& region);

// Fails if a copy would write a byte that it reads. Both boxes are in bounds.
absl::Status CheckNoOverlap(const core::Memory& source, const core::Position& from,
                            const core::Memory& destination, const core::Position& to,
                            const blit::Region& region);

}  // namespace cruller::api
