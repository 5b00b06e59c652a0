// Plans copies and fills as dispatches of the built-in kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/hal/device.h"

namespace cruller::blit {

// A box in linear memory, from its first byte. The pitches step along y and z, so the layers of a
// 1D array are rows. Nothing needs to be aligned.
struct LinearBox {
  hal::BufferRef start;
  uint64_t row_pitch_bytes = 0;
  uint64_t slice_pitch_bytes = 0;
};

// A box in an image, opaque or view, from its first texel.
struct ImageBox {
  std::shared_ptr<hal::Image> image;
  hal::Size3 origin = {};
};

using Box = std::variant<LinearBox, ImageBox>;

// The width is in bytes on either side of any copy.
struct Region {
  uint64_t width_bytes = 0;
  uint64_t rows = 1;
  uint64_t slices = 1;

  bool operator==(const Region&) const = default;
};

enum class Conversion { kLinearToSrgb, kSrgbToLinear };

// Callers check bounds and overlap. Any thread may use a blitter.
class Blitter {
 public:
  static absl::StatusOr<std::unique_ptr<Blitter>> Create(hal::Device& device);
  virtual ~Blitter() = default;

  virtual absl::Status Copy(hal::Queue& queue, const Box& source, const Box& destination,
                            const Region& region) = 0;
  // A copy of texels that are three 8-bit colours and alpha, at multiples of 4 bytes.
  virtual absl::Status Convert(hal::Queue& queue, const Box& source, const Box& destination,
                               const Region& region, Conversion conversion) = 0;
  // The pattern's size is a power of two up to 128 that divides the width, and each row starts with
  // its first byte. For an image it is one texel: see `PackTexel`.
  virtual absl::Status Fill(hal::Queue& queue, const Box& destination, const Region& region,
                            std::span<const std::byte> pattern) = 0;
};

}  // namespace cruller::blit
