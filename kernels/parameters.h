// The by-value arguments of the built-in kernels, in the language that C++ and OpenCL C share.
#pragma once

#ifdef __cplusplus
namespace cruller::kernels {
#endif

// A work-item moves a row in blocks of this size wherever it can.
enum { kBlockBytes = 16, kMaxPatternBytes = 128 };

// Where a box lies on one side of a blit. A buffer's pointer already leads to its first byte.
typedef struct {
  unsigned long row_pitch_bytes;    // Buffers.
  unsigned long slice_pitch_bytes;  // Buffers.
  int x_bytes;                      // Images.
  int y;                            // Images.
  int z;                            // Images.
} Place;

// The size of the box, and each work-item's share of it. The range's third axis counts slices.
typedef struct {
  int width_bytes;
  // A block may be moved whole if it starts fewer than this many bytes into its row.
  unsigned int block_limit_bytes;
  unsigned int rows;
  // A work-item takes this many blocks of this many rows, each a group's size apart. In a
  // narrow box it takes no blocks, but one part of each row.
  int block_steps;
  int row_steps;
  // The range starts this far before the box, to align the groups with the destination.
  int margin_bytes;
  int margin_rows;
} Walk;

#ifdef __cplusplus
}  // namespace cruller::kernels
#endif
