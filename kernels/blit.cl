// Every copy and fill: a few loops, instantiated for each kind of source and destination.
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

// The first block or row of this work-item's group along `axis`.
static uint first_index(int axis, int steps) {
  return (uint)get_group_id(axis) * steps * (uint)get_local_size(axis);
}

// The bytes in the whole blocks of a row, the first of which is `head` bytes into it.
static int bytes_in_blocks(Walk walk, int head) {
  return (max((int)walk.block_limit_bytes - head, 0) + kBlockBytes - 1) & -kBlockBytes;
}

// The loops are macros, since the types of the two sides vary. They share these names, and `at`.
#define KERNEL(NAME, SOURCE, DESTINATION) \
  kernel void NAME(SOURCE source, Place from, DESTINATION destination, Place to, Walk walk)

#define FOR_EACH_ROW(X)                                                                    \
  const int row_steps = WORK_ITEMS_LOOP ? walk.row_steps : 1;                              \
  int3 at = (int3)(X, first_index(1, row_steps) - walk.margin_rows + (int)get_local_id(1), \
                   get_group_id(2));                                                       \
  for (int i = 0; i < row_steps; ++i, at.y += (int)get_local_size(1))                      \
    if (at.y < walk.rows)

#define MOVE_PART(X, SOURCE_GRAIN, GRAIN, BESIDE_BLOCKS) \
  const int3 part = (int3)(X, at.yz);                    \
  write_part(destination, to, part,                      \
             read_part(source, from, part, GRAIN, SOURCE_GRAIN, BESIDE_BLOCKS), GRAIN);

#define MOVE_PARTS(FIRST, END, STEP, SOURCE_GRAIN, GRAIN)                  \
  _Pragma("nounroll") for (int x = FIRST, end = END; x < end; x += STEP) { \
    MOVE_PART(x, SOURCE_GRAIN, GRAIN, true)                                \
  }

#define MOVE_BLOCK(CUT)            \
  write_block(destination, to, at, \
              read_block(source, from, (CUT) == kPeriodic ? first : at, skew, shared_grain));

// Moves this work-item's share of a row. If it is the ONLY row, most steps are known for the whole
// group to lie within it. Work-items that loop leave its ends for the first group to share out,
// and get no row shorter than a block.
#define MOVE_ROW(SOURCE_GRAIN, GRAIN, CUT, ONLY)                                                 \
  const int shared_grain = SOURCE_GRAIN < GRAIN ? SOURCE_GRAIN : GRAIN;                          \
  const int block_steps = WORK_ITEMS_LOOP ? walk.block_steps : 1;                                \
  const int step_bytes = (int)get_local_size(0) * kBlockBytes;                                   \
  const int source_lead =                                                                        \
      SOURCE_GRAIN == kBlockBytes ? 0 : lead_bytes(source, from, (int3)(0, at.yz));              \
  const int lead = GRAIN == kBlockBytes ? 0                                                      \
                   : (CUT) == kAtSource ? source_lead                                            \
                                        : lead_bytes(destination, to, (int3)(0, at.yz));         \
  const uint skew = (uint)(source_lead - lead) % kBlockBytes;                                    \
  int start = first_index(0, block_steps) * kBlockBytes - walk.margin_bytes - lead;              \
  at.x = start + (int)get_local_id(0) * kBlockBytes;                                             \
  const int3 first = at;                                                                         \
  for (int j = 0; j < block_steps; ++j, start += step_bytes, at.x += step_bytes) {               \
    if (ONLY && start >= 0 && start + step_bytes - kBlockBytes < walk.block_limit_bytes) {       \
      MOVE_BLOCK(CUT)                                                                            \
    } else if ((uint)at.x < walk.block_limit_bytes) {                                            \
      MOVE_BLOCK(CUT)                                                                            \
    } else if (GRAIN < kBlockBytes && !WORK_ITEMS_LOOP) {                                        \
      MOVE_PARTS(max(at.x, 0), min(at.x + kBlockBytes, walk.width_bytes), GRAIN, SOURCE_GRAIN,   \
                 GRAIN)                                                                          \
    }                                                                                            \
  }                                                                                              \
  if (GRAIN < kBlockBytes && WORK_ITEMS_LOOP && (uint)get_group_id(0) == 0) {                    \
    const int head = -lead & (kBlockBytes - 1);                                                  \
    _Pragma("nounroll") for (int tail = 0; tail < 2; ++tail) {                                   \
      MOVE_PARTS((tail ? head + bytes_in_blocks(walk, head) : 0) + (int)get_local_id(0) * GRAIN, \
                 tail ? walk.width_bytes : head, (int)get_local_size(0) * GRAIN, SOURCE_GRAIN,   \
                 GRAIN)                                                                          \
    }                                                                                            \
  }

// Where work-items loop, their set-up weighs on a small box, so two kinds have leaner kernels. One
// is a box too narrow to gain from blocks: each work-item takes one part of several rows. The other
// is a single row of buffers, narrow or not.
#if WORK_ITEMS_LOOP
#define NARROW(NAME, SOURCE, SOURCE_GRAIN, DESTINATION, GRAIN)                                 \
  KERNEL(NAME##_narrow, SOURCE, DESTINATION) {                                                 \
    FOR_EACH_ROW((int)get_local_id(0) * GRAIN) { MOVE_PART(at.x, SOURCE_GRAIN, GRAIN, false) } \
  }
#define ONE_ROW(NAME, SOURCE, SOURCE_GRAIN, GRAIN, CUT)                   \
  KERNEL(NAME##_row, SOURCE, BUFFER_OUT) {                                \
    int3 at = 0;                                                          \
    if (walk.block_steps == 0) {                                          \
      MOVE_PART((int)get_local_id(0) * GRAIN, SOURCE_GRAIN, GRAIN, false) \
      return;                                                             \
    }                                                                     \
    MOVE_ROW(SOURCE_GRAIN, GRAIN, CUT, true)                              \
  }
#else
#define NARROW(...)
#define ONE_ROW(...)
#endif

#define BLIT(NAME, SOURCE, SOURCE_GRAIN, DESTINATION, GRAIN, CUT) \
  KERNEL(NAME, SOURCE, DESTINATION) {                             \
    FOR_EACH_ROW(0) { MOVE_ROW(SOURCE_GRAIN, GRAIN, CUT, false) } \
  }                                                               \
  NARROW(NAME, SOURCE, SOURCE_GRAIN, DESTINATION, GRAIN)

#define LINEAR_BLIT(NAME, SOURCE, SOURCE_GRAIN, GRAIN, CUT) \
  BLIT(NAME, SOURCE, SOURCE_GRAIN, BUFFER_OUT, GRAIN, CUT)  \
  ONE_ROW(NAME, SOURCE, SOURCE_GRAIN, GRAIN, CUT)

#define FOR_A_BUFFER(GRAIN)                                                              \
  LINEAR_BLIT(buffer##GRAIN##_to_buffer##GRAIN, BUFFER_IN, GRAIN, GRAIN, kAtDestination) \
  LINEAR_BLIT(pattern128_to_buffer##GRAIN, LongPattern, kBlockBytes, GRAIN, kPeriodic)

#define FOR_A_TEXEL(GRAIN)                                                                \
  BLIT(image##GRAIN##_to_image##GRAIN, IMAGE_IN, GRAIN, IMAGE_OUT, GRAIN, kAtDestination) \
  BLIT(pattern16_to_image##GRAIN, uint4, kBlockBytes, IMAGE_OUT, GRAIN, kPeriodic)        \
  LINEAR_BLIT(pattern16_to_buffer##GRAIN, uint4, kBlockBytes, GRAIN, kPeriodic)

// Where a buffer's blocks need only word alignment, cutting at the image's boundaries saves a read.
#define FOR_BOTH(IMAGE, BUFFER)                                                               \
  BLIT(buffer##BUFFER##_to_image##IMAGE, BUFFER_IN, BUFFER, IMAGE_OUT, IMAGE, kAtDestination) \
  BLIT(image##IMAGE##_to_buffer##BUFFER, IMAGE_IN, IMAGE, BUFFER_OUT, BUFFER,                 \
       BUFFER >= VECTOR_ALIGNMENT ? kAtSource : kAtDestination)

FOR_A_BUFFER(16)
FOR_A_BUFFER(4)
FOR_A_BUFFER(1)

FOR_A_TEXEL(16)
FOR_A_TEXEL(8)
FOR_A_TEXEL(4)
FOR_A_TEXEL(2)
FOR_A_TEXEL(1)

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
