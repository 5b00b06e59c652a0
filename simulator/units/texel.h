// Converts between a texel's bytes and the four channels that a kernel sees.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "hardware/state/surface_state.h"
#include "hardware/surface/format.h"

namespace cruller::simulator {

// Red, green, blue and alpha: the bits of floats, or integers if the format's are.
using Color = std::array<uint32_t, 4>;

// Where each channel of a Color comes from, given a format and a surface's channel selects.
class Swizzle {
 public:
  static constexpr int8_t kZero = -1;
  static constexpr int8_t kOne = -2;

  Swizzle() = default;
  Swizzle(hardware::Channels channels, const std::array<hardware::ChannelSelect, 4>& selects);

  // The place in the texel that a channel is read from, or kZero or kOne.
  int Source(int channel) const { return sources_[channel]; }

  // The channel that is written to a place in the texel, or -1. `channels` are those sent.
  int Writer(int place, uint32_t channels) const;

  bool operator==(const Swizzle&) const = default;

 private:
  std::array<int8_t, 4> sources_ = {};
};

// A texel's own channels in the order of their addresses, each widened to 32 bits.
using Places = std::array<uint32_t, 4>;

Places DecodeTexel(const hardware::FormatInfo& format, const std::byte* texel);
// `chroma` is the pair of texels that holds it, or its place in a plane of its own.
Places DecodeYuv(const hardware::FormatInfo& format, const std::byte* texel,
                 const std::byte* chroma);
// A border colour counts only for the channels that the format has.
Places BorderOf(const hardware::FormatInfo& format, const Color& border);
Color Select(const hardware::FormatInfo& format, const Swizzle& swizzle, const Places& places);

// Rounds to nearest even, and saturates. Leaves alone the places that `channels` do not reach.
void EncodeTexel(const hardware::FormatInfo& format, const Swizzle& swizzle, const Color& color,
                 uint32_t channels, std::byte* texel);

// The linear value of each 8-bit sRGB code.
const std::array<float, 256>& SrgbTable();

}  // namespace cruller::simulator
