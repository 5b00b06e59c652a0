// The padding rules of the manual's "Surface QPitch" and "Surface Padding Requirements".
#include "hardware/surface/surface_layout.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace cruller::hardware {

SurfaceLayout LayOutSurface(Dimensions dimensions, Tiling tiling, uint32_t width_bytes,
                            uint32_t rows, uint32_t layers, bool in_rows) {
  if (dimensions == Dimensions::k1d) {
    const uint32_t pitch_bytes = AlignUp(width_bytes, kLayerAlignment1dTexels * kMaxTexelBytes);
    const uint32_t layer_rows = in_rows ? kLayerAlignmentRows : 1;
    return {Tiling::kLinear, pitch_bytes, layer_rows, uint64_t{pitch_bytes} * layer_rows * layers};
  }
  constexpr uint32_t kCacheLineBytes = 64;
  const TileShape tile = ShapeOf(tiling);
  const uint32_t pitch_bytes = AlignUp(width_bytes, std::max(tile.width_bytes, kCacheLineBytes));
  uint32_t layer_rows = AlignUp(rows, kLayerAlignmentRows);
  if (dimensions == Dimensions::k3d && !in_rows) layer_rows = AlignUp(layer_rows, tile.rows);
  return {tiling, pitch_bytes, layer_rows,
          AlignUp(uint64_t{layer_rows} * layers, tile.rows) * pitch_bytes};
}

}  // namespace cruller::hardware
