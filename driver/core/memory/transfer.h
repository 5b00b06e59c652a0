// Moves boxes of bytes between the application's memory and a device's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "driver/blit/blitter.h"
#include "driver/core/queue/stream.h"

namespace cruller::core {

enum class Direction { kToDevice, kToHost };

// As in `blit::LinearBox`, the layers of a 1D array are rows.
struct HostBox {
  std::byte* start = nullptr;
  uint64_t row_pitch_bytes = 0;
  uint64_t slice_pitch_bytes = 0;

  std::byte* At(uint64_t x_bytes, uint64_t y, uint64_t z) const {
    return start + x_bytes + y * row_pitch_bytes + z * slice_pitch_bytes;
  }
};

inline uint64_t SizeBytes(const blit::Region& region) {
  return region.width_bytes * region.rows * region.slices;
}

// Whether the box leaves gaps between its rows or slices, and a cache line may hold parts of both.
bool SharesLinesWithGaps(const HostBox& host, const blit::Region& region, uint64_t line_bytes);

// Takes its turn after what the stream already holds, and returns when the bytes have arrived.
absl::Status Transfer(Stream& stream, Direction direction, const blit::Box& device,
                      const HostBox& host, const blit::Region& region);

}  // namespace cruller::core
