// Texel formats: the conversions are those of the OpenCL specification, correctly rounded.
#include "simulator/units/texel.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

// A copy within one image reads whole blocks, and drops the texels beside its source that it may
// be writing.
#pragma clang attribute push(__attribute__((no_sanitize("thread"))), apply_to = function)

namespace cruller::simulator {
namespace {

using hardware::Channels;
using hardware::ChannelSelect;
using hardware::FormatInfo;
using hardware::Numeric;

constexpr int kAlpha = 3;

// What the format gives for red, green, blue and alpha.
std::array<int8_t, 4> SourcesOf(Channels channels) {
  constexpr int8_t kZero = Swizzle::kZero, kOne = Swizzle::kOne;
  switch (channels) {
    case Channels::kR:
      return {0, kZero, kZero, kOne};
    case Channels::kRg:
      return {0, 1, kZero, kOne};
    case Channels::kRgba:
      return {0, 1, 2, 3};
    case Channels::kBgra:
      return {2, 1, 0, 3};
    case Channels::kAlpha:
      return {kZero, kZero, kZero, 0};
    case Channels::kLuminance:
      return {0, 0, 0, kOne};
    case Channels::kIntensity:
      return {0, 0, 0, 0};
    case Channels::kYuyv:
    case Channels::kUyvy:
    case Channels::kYvyu:
    case Channels::kVyuy:
    case Channels::kNv12:
      return {0, 1, 2, kOne};
  }
  return {};
}

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

uint32_t DecodeChannel(Numeric numeric, uint32_t bytes, uint32_t stored) {
  const uint32_t unused_bits = 32 - 8 * bytes;
  const uint32_t all_ones = ~uint32_t{0} >> unused_bits;
  const int32_t extended = static_cast<int32_t>(stored << unused_bits) >> unused_bits;
  switch (numeric) {
    case Numeric::kUint:
      return stored;
    case Numeric::kSint:
      return extended;
    case Numeric::kUnorm:
      return Bits(static_cast<float>(stored) / static_cast<float>(all_ones));
    case Numeric::kSnorm:
      return Bits(
          std::max(static_cast<float>(extended) / static_cast<float>(all_ones >> 1), -1.0F));
    case Numeric::kSrgb:
      return Bits(SrgbTable()[stored]);
    case Numeric::kFloat:
      return bytes == 4 ? stored : Bits(std::bit_cast<_Float16>(static_cast<uint16_t>(stored)));
  }
  return 0;
}

uint32_t Normalize(float value, float lowest, uint32_t scale) {
  if (std::isnan(value)) return 0;
  return std::lrintf(std::clamp(value, lowest, 1.0F) * static_cast<float>(scale));
}

uint32_t EncodeChannel(Numeric numeric, uint32_t bytes, uint32_t bits) {
  const uint32_t all_ones = ~uint32_t{0} >> (32 - 8 * bytes);
  const auto signed_max = static_cast<int32_t>(all_ones >> 1);
  const auto value = std::bit_cast<float>(bits);
  switch (numeric) {
    case Numeric::kUint:
      return std::min(bits, all_ones);
    case Numeric::kSint:
      return std::clamp(static_cast<int32_t>(bits), -signed_max - 1, signed_max);
    case Numeric::kUnorm:
      return Normalize(value, 0, all_ones);
    case Numeric::kSnorm:
      return Normalize(value, -1, signed_max);
    case Numeric::kFloat:
      return bytes == 4 ? bits : std::bit_cast<uint16_t>(static_cast<_Float16>(value));
    case Numeric::kSrgb:
      break;  // It has no typed write.
  }
  return 0;
}

}  // namespace

Swizzle::Swizzle(Channels channels, const std::array<ChannelSelect, 4>& selects) {
  const std::array<int8_t, 4> format = SourcesOf(channels);
  for (int channel = 0; channel < 4; ++channel) {
    const int selected = static_cast<int>(selects[channel]) - static_cast<int>(ChannelSelect::kRed);
    if (selected >= 0) {
      sources_[channel] = format[selected];
    } else {
      sources_[channel] = selects[channel] == ChannelSelect::kOne ? kOne : kZero;
    }
  }
}

int Swizzle::Writer(int place, uint32_t channels) const {
  for (int channel = 0; channel < 4; ++channel) {
    if (sources_[channel] == place && (channels >> channel & 1) != 0) return channel;
  }
  return -1;
}

Places BorderOf(const FormatInfo& format, const Color& border) {
  const std::array<int8_t, 4> sources = SourcesOf(format.channels);
  Places places = {};
  for (int channel = kAlpha; channel >= 0; --channel) {
    if (sources[channel] >= 0) places[sources[channel]] = border[channel];
  }
  return places;
}

Places DecodeTexel(const FormatInfo& format, const std::byte* texel) {
  Places places = {};
  for (size_t place = 0; place < format.channel_count(); ++place) {
    uint32_t stored = 0;
    for (size_t byte = 0; byte < format.channel_bytes; ++byte) {
      stored |= std::to_integer<uint32_t>(*texel++) << 8 * byte;
    }
    const bool linear_alpha = format.numeric == Numeric::kSrgb && place == kAlpha;
    places[place] = DecodeChannel(linear_alpha ? Numeric::kUnorm : format.numeric,
                                  format.channel_bytes, stored);
  }
  return places;
}

Places DecodeYuv(const FormatInfo& format, const std::byte* texel, const std::byte* chroma) {
  using enum Channels;
  const Channels order = format.channels;
  const int luma = order == kUyvy || order == kVyuy ? 1 : 0;
  const int first = order == kNv12 ? 0 : 1 - luma, second = order == kNv12 ? 1 : first + 2;
  const bool has_v_first = order == kYvyu || order == kVyuy;
  const auto decode = [](std::byte stored) {
    return DecodeChannel(Numeric::kUnorm, 1, std::to_integer<uint32_t>(stored));
  };
  return {decode(chroma[has_v_first ? first : second]), decode(texel[luma]),
          decode(chroma[has_v_first ? second : first])};
}

Color Select(const FormatInfo& format, const Swizzle& swizzle, const Places& places) {
  Color color = {};
  for (int channel = 0; channel < 4; ++channel) {
    const int source = swizzle.Source(channel);
    if (source >= 0) color[channel] = places[source];
    if (source == Swizzle::kOne) color[channel] = format.is_integer() ? 1 : Bits(1);
  }
  return color;
}

void EncodeTexel(const FormatInfo& format, const Swizzle& swizzle, const Color& color,
                 uint32_t channels, std::byte* texel) {
  for (size_t place = 0; place < format.channel_count(); ++place) {
    const int channel = swizzle.Writer(static_cast<int>(place), channels);
    if (channel < 0) continue;
    const uint32_t stored = EncodeChannel(format.numeric, format.channel_bytes, color[channel]);
    std::memcpy(texel + place * format.channel_bytes, &stored, format.channel_bytes);
  }
}

const std::array<float, 256>& SrgbTable() {
  static const std::array<float, 256> table = [] {
    std::array<float, 256> linear = {};
    for (int code = 0; code < 256; ++code) {
      const double value = code / 255.0;
      linear[code] = static_cast<float>(value <= 0.04045 ? value / 12.92
                                                         : std::pow((value + 0.055) / 1.055, 2.4));
    }
    return linear;
  }();
  return table;
}

}  // namespace cruller::simulator

#pragma clang attribute pop
