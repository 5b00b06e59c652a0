// The surface formats that OpenCL images use, and what the hardware can do with each.
#pragma once

#include <cstdint>
#include <span>

namespace cruller::hardware {

// The channels of a texel, from the lowest address.
// The sampler gives those from kYuyv on as (V, Y, U). kNv12 has its chroma in a second plane.
enum class Channels : uint8_t {
  kR,
  kRg,
  kRgba,
  kBgra,
  kAlpha,
  kLuminance,
  kIntensity,
  kYuyv,
  kUyvy,
  kYvyu,
  kVyuy,
  kNv12
};

// kSrgb is UNORM with the sRGB curve on every channel but alpha.
enum class Numeric : uint8_t { kUnorm, kSnorm, kUint, kSint, kFloat, kSrgb };

// F(enumerator, code, channels, bytes in each, numeric)
#define CRULLER_SURFACE_FORMATS(F)          \
  F(Rgba32Float, 0x000, kRgba, 4, kFloat)   \
  F(Rgba32Sint, 0x001, kRgba, 4, kSint)     \
  F(Rgba32Uint, 0x002, kRgba, 4, kUint)     \
  F(Rgba16Unorm, 0x080, kRgba, 2, kUnorm)   \
  F(Rgba16Snorm, 0x081, kRgba, 2, kSnorm)   \
  F(Rgba16Sint, 0x082, kRgba, 2, kSint)     \
  F(Rgba16Uint, 0x083, kRgba, 2, kUint)     \
  F(Rgba16Float, 0x084, kRgba, 2, kFloat)   \
  F(Rg32Float, 0x085, kRg, 4, kFloat)       \
  F(Rg32Sint, 0x086, kRg, 4, kSint)         \
  F(Rg32Uint, 0x087, kRg, 4, kUint)         \
  F(Bgra8Unorm, 0x0C0, kBgra, 1, kUnorm)    \
  F(Bgra8Srgb, 0x0C1, kBgra, 1, kSrgb)      \
  F(Rgba8Unorm, 0x0C7, kRgba, 1, kUnorm)    \
  F(Rgba8Srgb, 0x0C8, kRgba, 1, kSrgb)      \
  F(Rgba8Snorm, 0x0C9, kRgba, 1, kSnorm)    \
  F(Rgba8Sint, 0x0CA, kRgba, 1, kSint)      \
  F(Rgba8Uint, 0x0CB, kRgba, 1, kUint)      \
  F(Rg16Unorm, 0x0CC, kRg, 2, kUnorm)       \
  F(Rg16Snorm, 0x0CD, kRg, 2, kSnorm)       \
  F(Rg16Sint, 0x0CE, kRg, 2, kSint)         \
  F(Rg16Uint, 0x0CF, kRg, 2, kUint)         \
  F(Rg16Float, 0x0D0, kRg, 2, kFloat)       \
  F(R32Sint, 0x0D6, kR, 4, kSint)           \
  F(R32Uint, 0x0D7, kR, 4, kUint)           \
  F(R32Float, 0x0D8, kR, 4, kFloat)         \
  F(I32Float, 0x0E3, kIntensity, 4, kFloat) \
  F(L32Float, 0x0E4, kLuminance, 4, kFloat) \
  F(A32Float, 0x0E5, kAlpha, 4, kFloat)     \
  F(Rg8Unorm, 0x106, kRg, 1, kUnorm)        \
  F(Rg8Snorm, 0x107, kRg, 1, kSnorm)        \
  F(Rg8Sint, 0x108, kRg, 1, kSint)          \
  F(Rg8Uint, 0x109, kRg, 1, kUint)          \
  F(R16Unorm, 0x10A, kR, 2, kUnorm)         \
  F(R16Snorm, 0x10B, kR, 2, kSnorm)         \
  F(R16Sint, 0x10C, kR, 2, kSint)           \
  F(R16Uint, 0x10D, kR, 2, kUint)           \
  F(R16Float, 0x10E, kR, 2, kFloat)         \
  F(I16Unorm, 0x111, kIntensity, 2, kUnorm) \
  F(L16Unorm, 0x112, kLuminance, 2, kUnorm) \
  F(A16Unorm, 0x113, kAlpha, 2, kUnorm)     \
  F(I16Float, 0x115, kIntensity, 2, kFloat) \
  F(L16Float, 0x116, kLuminance, 2, kFloat) \
  F(A16Float, 0x117, kAlpha, 2, kFloat)     \
  F(R8Unorm, 0x140, kR, 1, kUnorm)          \
  F(R8Snorm, 0x141, kR, 1, kSnorm)          \
  F(R8Sint, 0x142, kR, 1, kSint)            \
  F(R8Uint, 0x143, kR, 1, kUint)            \
  F(A8Unorm, 0x144, kAlpha, 1, kUnorm)      \
  F(I8Unorm, 0x145, kIntensity, 1, kUnorm)  \
  F(L8Unorm, 0x146, kLuminance, 1, kUnorm)  \
  F(YcrcbNormal, 0x182, kYuyv, 1, kUnorm)   \
  F(YcrcbSwapUvy, 0x183, kVyuy, 1, kUnorm)  \
  F(YcrcbSwapUv, 0x18F, kYvyu, 1, kUnorm)   \
  F(YcrcbSwapY, 0x190, kUyvy, 1, kUnorm)    \
  F(Planar420, 0x1A5, kNv12, 1, kUnorm)

enum class SurfaceFormat : uint16_t {
#define CRULLER_ENUMERATOR(name, code, ...) k##name = code,
  CRULLER_SURFACE_FORMATS(CRULLER_ENUMERATOR)
#undef CRULLER_ENUMERATOR
      kRaw = 0x1FF,  // A buffer of bytes, for untyped messages. It has no `FormatInfo`.
};

struct FormatInfo {
  SurfaceFormat format;
  const char* name;
  Channels channels;
  uint32_t channel_bytes;
  Numeric numeric;

  constexpr bool is_yuv() const { return channels >= Channels::kYuyv; }
  constexpr uint32_t channel_count() const {
    if (channels == Channels::kRgba || channels == Channels::kBgra) return 4;
    return channels == Channels::kRg || (is_yuv() && channels != Channels::kNv12) ? 2 : 1;
  }
  constexpr uint32_t texel_bytes() const { return channel_count() * channel_bytes; }
  constexpr bool is_integer() const {
    return numeric == Numeric::kUint || numeric == Numeric::kSint;
  }

  // The sampler reads every format. The data port's typed messages handle fewer.
  constexpr bool has_typed_write() const {
    if (channels == Channels::kAlpha) return channel_bytes == 1;
    return channels != Channels::kLuminance && channels != Channels::kIntensity &&
           numeric != Numeric::kSrgb && !is_yuv();
  }
  constexpr bool has_typed_read() const {
    return has_typed_write() && numeric != Numeric::kUnorm && numeric != Numeric::kSnorm;
  }
};

std::span<const FormatInfo> AllFormats();

// Null if there is none.
const FormatInfo* FindFormat(SurfaceFormat format);
const FormatInfo* FindFormat(Channels channels, uint32_t channel_bytes, Numeric numeric);

}  // namespace cruller::hardware
