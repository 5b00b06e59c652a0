// Lays out the rows, layers and slices of a surface that has one level of detail.
#pragma once

#include <cstdint>

#include "hardware/surface/tiling.h"

namespace cruller::hardware {

inline constexpr uint32_t kMaxSurfaceExtent = 16384;  // The width and the height.
inline constexpr uint32_t kMaxSurfaceDepth = 2048;    // Layers or slices.
inline constexpr uint32_t kMaxSurfacePitchBytes = 1 << 18;
inline constexpr uint64_t kMaxTypedBufferTexels = 1 << 27;
inline constexpr uint64_t kMaxRawBufferBytes = 1 << 30;
inline constexpr uint32_t kMaxTexelBytes = 16;

// What the distance between layers is a multiple of: rows, but texels for a 1D surface.
inline constexpr uint32_t kLayerAlignmentRows = 4;
inline constexpr uint32_t kLayerAlignment1dTexels = 64;

enum class Dimensions : uint8_t { k1d, k2d, k3d };

// It depends on the width in bytes alone, so the surface can be viewed with any texel size.
struct SurfaceLayout {
  Tiling tiling = Tiling::kLinear;
  uint32_t pitch_bytes = 0;  // Between rows; between the layers of a 1D surface.
  // Between layers or slices; 1 for a 1D surface, unless it is laid out in rows.
  uint32_t layer_rows = 0;
  uint64_t size_bytes = 0;

  constexpr uint64_t Offset(uint64_t x_bytes, uint64_t y, uint64_t layer) const {
    return TiledOffset(tiling, pitch_bytes, x_bytes, layer * layer_rows + y);
  }
};

// The extents are within the limits above. A 1D surface is linear whatever `tiling` says.
// `in_rows` is GenInfo's `lays_out_in_rows`.
SurfaceLayout LayOutSurface(Dimensions dimensions, Tiling tiling, uint32_t width_bytes,
                            uint32_t rows, uint32_t layers, bool in_rows);

}  // namespace cruller::hardware
