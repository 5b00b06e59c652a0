#include "driver/blit/texel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace cruller::blit {
namespace {

using program::ChannelOrder;
using program::ChannelType;

constexpr int kAlpha = 3;

// The component of the colour that each stored channel takes.
std::array<int, 4> Components(ChannelOrder order) {
  if (order == ChannelOrder::kA) return {kAlpha};
  if (order == ChannelOrder::kBgra || order == ChannelOrder::kSbgra) return {2, 1, 0, kAlpha};
  return {0, 1, 2, kAlpha};
}

// Rounds to nearest even, whatever rounding mode the application has set.
int32_t Normalize(float value, float lowest, float scale) {
  if (std::isnan(value)) return 0;
  const float scaled = std::clamp(value, lowest, 1.0f) * scale;
  return static_cast<int32_t>(scaled - std::remainder(scaled, 1.0f));
}

float EncodeSrgb(float linear) {
  return linear <= 0.0031308f ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
}

uint32_t PackChannel(ChannelType type, uint32_t bits) {
  const float value = std::bit_cast<float>(bits);
  switch (type) {
    case ChannelType::kSnorm8:
      return Normalize(value, -1, INT8_MAX);
    case ChannelType::kSnorm16:
      return Normalize(value, -1, INT16_MAX);
    case ChannelType::kUnorm8:
      return Normalize(value, 0, UINT8_MAX);
    case ChannelType::kUnorm16:
      return Normalize(value, 0, UINT16_MAX);
    case ChannelType::kSint8:
      return std::clamp<int32_t>(bits, INT8_MIN, INT8_MAX);
    case ChannelType::kSint16:
      return std::clamp<int32_t>(bits, INT16_MIN, INT16_MAX);
    case ChannelType::kUint8:
      return std::min<uint32_t>(bits, UINT8_MAX);
    case ChannelType::kUint16:
      return std::min<uint32_t>(bits, UINT16_MAX);
    case ChannelType::kHalf:
      return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
    case ChannelType::kSint32:
    case ChannelType::kUint32:
    case ChannelType::kFloat:
      break;
  }
  return bits;
}

}  // namespace

std::array<std::byte, 16> PackTexel(program::ImageFormat format, const void* color) {
  const bool is_srgb = format.order == ChannelOrder::kSrgba || format.order == ChannelOrder::kSbgra;
  std::array<std::byte, 16> texel = {};
  for (uint32_t channel = 0; channel < format.channel_count(); ++channel) {
    const int component = Components(format.order)[channel];
    uint32_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(color) + component * sizeof(bits),
                sizeof(bits));
    if (is_srgb && component != kAlpha) {
      bits = std::bit_cast<uint32_t>(EncodeSrgb(std::bit_cast<float>(bits)));
    }
    const uint32_t packed = PackChannel(format.type, bits);
    std::memcpy(&texel[channel * format.channel_bytes()], &packed, format.channel_bytes());
  }
  return texel;
}

}  // namespace cruller::blit
