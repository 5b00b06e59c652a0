// Where a byte of a two-dimensional surface lies in memory (Broadwell manual, volume 5).
#pragma once

#include <cstdint>

namespace cruller::hardware {

// The values are those of RENDER_SURFACE_STATE. W tiles hold only stencil, and are not described.
enum class Tiling : uint8_t { kLinear = 0, kW = 1, kX = 2, kY = 3 };

inline constexpr uint32_t kTileBytes = 4096;

// A tile is a row of columns, and a column's rows are consecutive in memory. Tiles are in row-major
// order, so a whole row of tiles is also just a row of columns.
struct TileShape {
  uint32_t width_bytes;
  uint32_t rows;
  uint32_t column_bytes;
};

constexpr TileShape ShapeOf(Tiling tiling) {
  if (tiling == Tiling::kY) return {128, 32, 16};
  return tiling == Tiling::kX ? TileShape{512, 8, 512} : TileShape{1, 1, 1};
}

// The pitch is a multiple of the tile's width. `row` counts through all layers or slices.
constexpr uint64_t TiledOffset(Tiling tiling, uint64_t pitch_bytes, uint64_t x_bytes,
                               uint64_t row) {
  const TileShape tile = ShapeOf(tiling);
  const uint64_t row_in_tile = row % tile.rows;
  const uint64_t byte_in_column = x_bytes % tile.column_bytes;
  return (row - row_in_tile) * pitch_bytes + (x_bytes - byte_in_column) * tile.rows +
         row_in_tile * tile.column_bytes + byte_in_column;
}

}  // namespace cruller::hardware
