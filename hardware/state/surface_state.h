// RENDER_SURFACE_STATE, which describes an image or a buffer, and the binding table entry for it.
#pragma once

#include <cstdint>

#include "hardware/layout.h"
#include "hardware/surface/format.h"
#include "hardware/surface/tiling.h"

namespace cruller::hardware {

enum class SurfaceType : uint8_t {
  k1d = 0,
  k2d = 1,
  k3d = 2,
  kCube = 3,
  kBuffer = 4,
  kStructuredBuffer = 5,
  kNull = 7,
};

enum class SurfaceAlignment : uint8_t { kReserved = 0, k4 = 1, k8 = 2, k16 = 3 };

constexpr uint32_t TexelsOf(SurfaceAlignment alignment) {
  return 2u << static_cast<uint32_t>(alignment);
}

enum class ChannelSelect : uint8_t {
  kZero = 0,
  kOne = 1,
  kRed = 4,
  kGreen = 5,
  kBlue = 6,
  kAlpha = 7,
};

// `qpitch` is the distance between layers or slices: in rows, but see `lays_out_in_rows` of
// GenInfo. `depth` counts layers or slices. A buffer's `pitch_bytes` is the size of an element.
#define CRULLER_FIELDS(F)                                    \
  F(uint32_t, cube_face_enables, Bits(0, 5, 0))              \
  F(uint32_t, media_boundary_pixel_mode, Bits(0, 7, 6))      \
  F(bool, render_cache_read_write, Bit(0, 8))                \
  F(bool, sampler_l2_bypass_disable, Bit(0, 9))              \
  F(bool, vertical_line_stride_offset, Bit(0, 10))           \
  F(bool, vertical_line_stride, Bit(0, 11))                  \
  F(Tiling, tiling, Bits(0, 13, 12))                         \
  F(SurfaceAlignment, horizontal_alignment, Bits(0, 15, 14)) \
  F(SurfaceAlignment, vertical_alignment, Bits(0, 17, 16))   \
  F(SurfaceFormat, format, Bits(0, 27, 18))                  \
  F(bool, is_array, Bit(0, 28))                              \
  F(SurfaceType, type, Bits(0, 31, 29))                      \
  F(uint32_t, qpitch, Scaled(1, 14, 0, 2))                   \
  F(bool, sample_tap_discard_disable, Bit(1, 15))            \
  F(uint32_t, base_mip_level, Bits(1, 23, 19))               \
  F(uint32_t, mocs, Bits(1, 30, 24))                         \
  F(uint32_t, width, Count(2, 13, 0))                        \
  F(uint32_t, height, Count(2, 29, 16))                      \
  F(uint32_t, pitch_bytes, Count(3, 17, 0))                  \
  F(uint32_t, depth, Count(3, 31, 21))                       \
  F(uint32_t, multisample_palette_index, Bits(4, 2, 0))      \
  F(uint32_t, multisample_count_log2, Bits(4, 5, 3))         \
  F(bool, multisample_depth_stencil, Bit(4, 6))              \
  F(uint32_t, render_target_view_extent, Count(4, 17, 7))    \
  F(uint32_t, minimum_array_element, Bits(4, 28, 18))        \
  F(uint32_t, rotation, Bits(4, 30, 29))                     \
  F(uint32_t, mip_count, Bits(5, 3, 0))                      \
  F(uint32_t, min_lod, Bits(5, 7, 4))                        \
  F(uint32_t, mip_tail_start_lod, Bits(5, 11, 8))            \
  F(bool, host_coherent, Bit(5, 14))                         \
  F(uint32_t, tiled_resource_mode, Bits(5, 19, 18))          \
  F(bool, ewa_disable_for_cube, Bit(5, 20))                  \
  F(uint32_t, y_offset_rows, Scaled(5, 23, 21, 2))           \
  F(uint32_t, x_offset_texels, Scaled(5, 31, 25, 2))         \
  F(uint32_t, auxiliary_mode, Bits(6, 2, 0))                 \
  F(uint32_t, auxiliary_pitch_tiles, Count(6, 11, 3))        \
  F(uint32_t, chroma_row_high, Bits(6, 13, 12))              \
  F(uint32_t, auxiliary_qpitch, Scaled(6, 30, 16, 2))        \
  F(bool, separate_uv_plane, Bit(6, 31))                     \
  F(uint32_t, resource_min_lod, Bits(7, 11, 0))              \
  F(ChannelSelect, select_alpha, Bits(7, 18, 16))            \
  F(ChannelSelect, select_blue, Bits(7, 21, 19))             \
  F(ChannelSelect, select_green, Bits(7, 24, 22))            \
  F(ChannelSelect, select_red, Bits(7, 27, 25))              \
  F(bool, memory_compression, Bit(7, 30))                    \
  F(bool, memory_compression_vertical, Bit(7, 31))           \
  F(uint64_t, base_address, Address(8, 0))                   \
  F(uint64_t, auxiliary_base_address, Address(10, 12))
CRULLER_LAYOUT(SurfaceState, "RENDER_SURFACE_STATE", 16, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

// The offset is from the surface state base address.
#define CRULLER_FIELDS(F) F(uint32_t, surface_state_offset, Aligned(0, 31, 6))
CRULLER_LAYOUT(BindingTableEntry, "BINDING_TABLE_STATE", 1, 0, CRULLER_FIELDS);
#undef CRULLER_FIELDS

inline constexpr uint32_t kSurfaceStateAlignmentBytes = 64;
inline constexpr uint32_t kBindingTableAlignmentBytes = 32;

// A buffer spreads its number of elements, less one, over the width, height and depth.
inline constexpr uint32_t kBufferWidthBits = 7;
inline constexpr uint32_t kBufferHeightBits = 14;

constexpr uint64_t BufferElements(const SurfaceState& state) {
  const uint64_t rows = (uint64_t{state.depth - 1} << kBufferHeightBits) + (state.height - 1);
  return (rows << kBufferWidthBits) + state.width;
}

constexpr void SetBufferElements(SurfaceState& state, uint64_t count) {
  const uint64_t last = count - 1;
  state.width = last % (1u << kBufferWidthBits) + 1;
  state.height = (last >> kBufferWidthBits) % (1u << kBufferHeightBits) + 1;
  state.depth = (last >> (kBufferWidthBits + kBufferHeightBits)) + 1;
}

// A planar surface has no auxiliary one, and keeps the row at which its chroma starts in those
// fields.
inline constexpr uint32_t kAuxiliaryModeBits = 3;
inline constexpr uint32_t kAuxiliaryPitchBits = 9;
inline constexpr uint32_t kMaxChromaRow = (1 << 14) - 1;

constexpr uint32_t ChromaRow(const SurfaceState& state) {
  const uint32_t upper =
      state.chroma_row_high << kAuxiliaryPitchBits | (state.auxiliary_pitch_tiles - 1);
  return upper << kAuxiliaryModeBits | state.auxiliary_mode;
}

constexpr void SetChromaRow(SurfaceState& state, uint32_t row) {
  state.auxiliary_mode = row % (1u << kAuxiliaryModeBits);
  state.auxiliary_pitch_tiles = (row >> kAuxiliaryModeBits) % (1u << kAuxiliaryPitchBits) + 1;
  state.chroma_row_high = row >> (kAuxiliaryModeBits + kAuxiliaryPitchBits);
}

}  // namespace cruller::hardware
