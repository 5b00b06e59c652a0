// SAMPLER_STATE and the border colour that it points to. Both live in the dynamic state heap.
#pragma once

#include <cstdint>

#include "hardware/layout.h"

namespace cruller::hardware {

enum class MapFilter : uint8_t { kNearest = 0, kLinear = 1, kAnisotropic = 2, kMono = 6 };
enum class MipFilter : uint8_t { kNone = 0, kNearest = 1, kLinear = 3 };
enum class LodPreclamp : uint8_t { kNone = 0, kOpenGl = 2 };

enum class AddressMode : uint8_t {
  kWrap = 0,
  kMirror = 1,
  kClamp = 2,
  kCube = 3,
  kClampBorder = 4,
  kMirrorOnce = 5,
  kHalfBorder = 6,
};

// Levels of detail are fixed-point numbers with 8 fraction bits.
#define CRULLER_FIELDS(F)                             \
  F(bool, anisotropic_ewa, Bit(0, 0))                 \
  F(uint32_t, lod_bias, Bits(0, 13, 1))               \
  F(MapFilter, min_filter, Bits(0, 16, 14))           \
  F(MapFilter, mag_filter, Bits(0, 19, 17))           \
  F(MipFilter, mip_filter, Bits(0, 21, 20))           \
  F(uint32_t, coarse_lod_quality, Bits(0, 26, 22))    \
  F(LodPreclamp, lod_preclamp, Bits(0, 28, 27))       \
  F(bool, border_color_8bit, Bit(0, 29))              \
  F(bool, disable, Bit(0, 31))                        \
  F(bool, cube_override, Bit(1, 0))                   \
  F(uint32_t, shadow_function, Bits(1, 3, 1))         \
  F(bool, chroma_key_replace_black, Bit(1, 4))        \
  F(uint32_t, chroma_key_index, Bits(1, 6, 5))        \
  F(bool, chroma_key, Bit(1, 7))                      \
  F(uint32_t, max_lod, Bits(1, 19, 8))                \
  F(uint32_t, min_lod, Bits(1, 31, 20))               \
  F(bool, lod_clamp_mip_filter, Bit(2, 0))            \
  F(uint32_t, border_color_offset, Aligned(2, 23, 6)) \
  F(AddressMode, address_z, Bits(3, 2, 0))            \
  F(AddressMode, address_y, Bits(3, 5, 3))            \
  F(AddressMode, address_x, Bits(3, 8, 6))            \
  F(bool, reduction, Bit(3, 9))                       \
  F(bool, non_normalized, Bit(3, 10))                 \
  F(uint32_t, trilinear_quality, Bits(3, 12, 11))     \
  F(bool, round_r_min, Bit(3, 13))                    \
  F(bool, round_r_mag, Bit(3, 14))                    \
  F(bool, round_v_min, Bit(3, 15))                    \
  F(bool, round_v_mag, Bit(3, 16))                    \
  F(bool, round_u_min, Bit(3, 17))                    \
  F(bool, round_u_mag, Bit(3, 18))                    \
  F(uint32_t, max_anisotropy, Bits(3, 21, 19))        \
  F(uint32_t, reduction_type, Bits(3, 23, 22))
CRULLER_LAYOUT(SamplerState, "SAMPLER_STATE", 4, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

// Each channel is the bits of a float or of an integer, as the surface's format requires.
#define CRULLER_FIELDS(F)            \
  F(uint32_t, red, Bits(0, 31, 0))   \
  F(uint32_t, green, Bits(1, 31, 0)) \
  F(uint32_t, blue, Bits(2, 31, 0))  \
  F(uint32_t, alpha, Bits(3, 31, 0))
CRULLER_LAYOUT(BorderColor, "SAMPLER_BORDER_COLOR_STATE", 4, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

inline constexpr uint32_t kSamplerTableAlignmentBytes = 32;
inline constexpr uint32_t kBorderColorAlignmentBytes = 64;

}  // namespace cruller::hardware
