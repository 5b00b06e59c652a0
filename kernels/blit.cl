// Every copy and fill: one loop, instantiated for each kind of source and destination.
//
// Each row is cut at the destination's 16-byte boundaries. Whole blocks move in one access, with
// the source realigned in registers; the ends of a row move in parts of the destination's grain.
// A kernel's name gives each side's grain: the power of two to which its box is aligned.
#include "convert.clh"
#include "destinations.clh"
#include "sources.clh"

#define BUFFER_IN global const uchar*
#define BUFFER_OUT global uchar*
#define IMAGE_IN read_only image3d_t
#define IMAGE_OUT write_only image3d_t

// Whose 16-byte boundaries cut a row. A fill is cut at the destination's, and a work-item's blocks
// lie a whole number of patterns apart, so they are all the same.
enum { kAtDestination, kAtSource, kPeriodic };

// The first block or row of this work-item along `axis`.
static uint first_index(int axis, int steps) {
  return (uint)get_group_id(axis) * steps * (uint)get_local_size(axis) + (uint)get_local_id(axis);
}

// The bytes before a row's first whole block, or after its last: the first, and one past the last.
// Work-items that loop leave them to the end, when the first or last group shares them out.
static int2 end_of_row(Walk walk, int lead, bool tail) {
  const int head = -lead & (kBlockBytes - 1);
  const int blocks = (max((int)walk.block_limit_bytes - head, 0) + kBlockBytes - 1) & -kBlockBytes;
  return tail ? (int2)(head + blocks, walk.width_bytes) : (int2)(0, head);
}

#define MOVE_PARTS(FIRST, END, STEP, SOURCE_GRAIN, GRAIN)                                         \
  const int limit = min(END, walk.width_bytes);                                                   \
  _Pragma("nounroll") for (int3 part = (int3)(FIRST, at.yz); part.x < limit; part.x += STEP) {    \
    write_part(destination, to, part, read_part(source, from, part, GRAIN, SOURCE_GRAIN), GRAIN); \
  }

#define BLIT(NAME, SOURCE, SOURCE_GRAIN, DESTINATION, GRAIN, CUT)                               \
  kernel void NAME(SOURCE source, Place from, DESTINATION destination, Place to, Walk walk) {   \
    const int shared_grain = SOURCE_GRAIN < GRAIN ? SOURCE_GRAIN : GRAIN;                       \
    const int block_steps = WORK_ITEMS_LOOP ? walk.block_steps : 1;                             \
    const int row_steps = WORK_ITEMS_LOOP ? walk.row_steps : 1;                                 \
    int3 at = (int3)(0, first_index(1, row_steps) - walk.margin_rows, get_group_id(2));         \
    for (int i = 0; i < row_steps; ++i, at.y += (int)get_local_size(1)) {                       \
      if (at.y >= walk.rows) continue;                                                          \
      const int lead = GRAIN == kBlockBytes ? 0                                                 \
                       : (CUT) == kAtSource ? (uint)from.x_bytes % kBlockBytes                  \
                                            : lead_bytes(destination, to, (int3)(0, at.yz));    \
      at.x = first_index(0, block_steps) * kBlockBytes - lead - walk.margin_bytes;              \
      const int3 first = at;                                                                    \
      for (int j = 0; j < block_steps; ++j, at.x += (int)get_local_size(0) * kBlockBytes) {     \
        if ((uint)at.x < walk.block_limit_bytes) {                                              \
          const int3 same = (CUT) == kPeriodic ? first : at;                                    \
          write_block(destination, to, at, read_block(source, from, same, shared_grain));       \
        } else if (GRAIN < kBlockBytes && !WORK_ITEMS_LOOP) {                                   \
          MOVE_PARTS(max(at.x, 0), at.x + kBlockBytes, GRAIN, SOURCE_GRAIN, GRAIN)              \
        }                                                                                       \
      }                                                                                         \
      if (GRAIN == kBlockBytes || !WORK_ITEMS_LOOP) continue;                                   \
      _Pragma("nounroll") for (int tail = 0; tail < 2; ++tail) {                                \
        if ((uint)get_group_id(0) != (tail ? (uint)get_num_groups(0) - 1 : 0)) continue;        \
        const int2 end = end_of_row(walk, lead, tail);                                          \
        MOVE_PARTS(end.x + (int)get_local_id(0) * GRAIN, end.y, (int)get_local_size(0) * GRAIN, \
                   SOURCE_GRAIN, GRAIN)                                                         \
      }                                                                                         \
    }                                                                                           \
  }

#define FOR_A_BUFFER(GRAIN)                                                                   \
  BLIT(buffer##GRAIN##_to_buffer##GRAIN, BUFFER_IN, GRAIN, BUFFER_OUT, GRAIN, kAtDestination) \
  BLIT(pattern16_to_buffer##GRAIN, uint4, kBlockBytes, BUFFER_OUT, GRAIN, kPeriodic)          \
  BLIT(pattern128_to_buffer##GRAIN, LongPattern, kBlockBytes, BUFFER_OUT, GRAIN, kPeriodic)

#define FOR_AN_IMAGE(GRAIN)                                                               \
  BLIT(image##GRAIN##_to_image##GRAIN, IMAGE_IN, GRAIN, IMAGE_OUT, GRAIN, kAtDestination) \
  BLIT(pattern16_to_image##GRAIN, uint4, kBlockBytes, IMAGE_OUT, GRAIN, kPeriodic)

// Where a buffer's blocks need only word alignment, cutting at the image's boundaries saves a read.
#define FOR_BOTH(IMAGE, BUFFER)                                                               \
  BLIT(buffer##BUFFER##_to_image##IMAGE, BUFFER_IN, BUFFER, IMAGE_OUT, IMAGE, kAtDestination) \
  BLIT(image##IMAGE##_to_buffer##BUFFER, IMAGE_IN, IMAGE, BUFFER_OUT, BUFFER,                 \
       BUFFER >= VECTOR_ALIGNMENT ? kAtSource : kAtDestination)

FOR_A_BUFFER(16)
FOR_A_BUFFER(4)
FOR_A_BUFFER(1)

FOR_AN_IMAGE(16)
FOR_AN_IMAGE(8)
FOR_AN_IMAGE(4)
FOR_AN_IMAGE(2)
FOR_AN_IMAGE(1)

// A buffer's grain is never more than the image's.
FOR_BOTH(16, 16)
FOR_BOTH(16, 4)
FOR_BOTH(16, 1)
FOR_BOTH(8, 4)
FOR_BOTH(8, 1)
FOR_BOTH(4, 4)
FOR_BOTH(4, 1)
FOR_BOTH(2, 1)
FOR_BOTH(1, 1)
