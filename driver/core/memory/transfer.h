// Moves boxes of bytes between the application's memory and a device's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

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

// A transfer that a discrete device does by itself, so that the host need not wait for it.
class DirectTransfer {
 public:
  // There is one if the host's bytes are pinned, or are few and go to a buffer.
  static std::optional<DirectTransfer> Find(Device& device, Direction direction, bool is_image,
                                            const HostBox& host, const blit::Region& region);

  absl::Status Record(Stream& stream, const blit::Box& device) const;

 private:
  DirectTransfer(Direction direction, const HostBox& host, const blit::Region& region,
                 std::shared_ptr<hal::Memory> pinned)
      : direction_(direction), host_(host), region_(region), pinned_(std::move(pinned)) {}

  Direction direction_;
  HostBox host_;
  blit::Region region_;
  std::shared_ptr<hal::Memory> pinned_;  // May be null.
};

// Takes its turn after what the stream already holds, and returns when the bytes have arrived.
absl::Status Transfer(Stream& stream, Direction direction, const blit::Box& device,
                      const HostBox& host, const blit::Region& region);

}  // namespace cruller::core
