// Every copy and fill: the loops of loops.clh for each kind of source and destination, and the
// kernels that call them.
//
// A kernel's name gives each side's grain: the power of two to which its box is aligned. It passes
// its grains as constants, so that the compiler keeps only the code that they need.
#include "convert.clh"
#include "destinations.clh"
#include "sources.clh"

#define SOURCE SourceBuffer
#define DESTINATION DestinationBuffer
#include "loops.clh"

#define SOURCE SourceBuffer
#define DESTINATION DestinationImage
#include "loops.clh"

#define SOURCE SourceImage
#define DESTINATION DestinationBuffer
#include "loops.clh"

#define SOURCE SourceImage
#define DESTINATION DestinationImage
#include "loops.clh"

#define SOURCE ShortPattern
#define DESTINATION DestinationBuffer
#include "loops.clh"

#define SOURCE ShortPattern
#define DESTINATION DestinationImage
#include "loops.clh"

#define SOURCE LongPattern
#define DESTINATION DestinationBuffer
#include "loops.clh"

// A kernel that calls LOOP with a `Form` of the remaining arguments.
#define KERNEL(NAME, LOOP, Source, Destination, ...)                                          \
  kernel void NAME(Source source, Place from, Destination destination, Place to, Walk walk) { \
    LOOP(source, from, destination, to, walk, (Form){__VA_ARGS__});                           \
  }

// Where work-items loop, setting up the general loop would outweigh a small box, so there are
// leaner kernels for a narrow box and for a single row that involves no image.
#if WORK_ITEMS_LOOP
#define BOX_KERNELS(NAME, ...) \
  KERNEL(NAME, move_box, __VA_ARGS__) KERNEL(NAME##_narrow, move_narrow_box, __VA_ARGS__)
#define LINEAR_KERNELS(NAME, ...) \
  BOX_KERNELS(NAME, __VA_ARGS__) KERNEL(NAME##_row, move_only_row, __VA_ARGS__)
#else
#define BOX_KERNELS(NAME, ...) KERNEL(NAME, move_box, __VA_ARGS__)
#define LINEAR_KERNELS BOX_KERNELS
#endif

// Where a buffer's blocks need only word alignment, cutting at the image's boundaries saves a read.
enum { kIntoWords = VECTOR_ALIGNMENT <= 4 ? kAtSource : kAtDestination };

// clang-format off
// Between buffers.
LINEAR_KERNELS(buffer16_to_buffer16, SourceBuffer, DestinationBuffer, 16, 16, kAtDestination)
LINEAR_KERNELS(buffer4_to_buffer4, SourceBuffer, DestinationBuffer, 4, 4, kAtDestination)
LINEAR_KERNELS(buffer1_to_buffer1, SourceBuffer, DestinationBuffer, 1, 1, kAtDestination)

// Between images.
BOX_KERNELS(image16_to_image16, SourceImage, DestinationImage, 16, 16, kAtDestination)
BOX_KERNELS(image8_to_image8, SourceImage, DestinationImage, 8, 8, kAtDestination)
BOX_KERNELS(image4_to_image4, SourceImage, DestinationImage, 4, 4, kAtDestination)
BOX_KERNELS(image2_to_image2, SourceImage, DestinationImage, 2, 2, kAtDestination)
BOX_KERNELS(image1_to_image1, SourceImage, DestinationImage, 1, 1, kAtDestination)

// Between a buffer and an image. The buffer's grain is never more than the image's.
BOX_KERNELS(buffer16_to_image16, SourceBuffer, DestinationImage, 16, 16, kAtDestination)
BOX_KERNELS(buffer4_to_image16, SourceBuffer, DestinationImage, 4, 16, kAtDestination)
BOX_KERNELS(buffer1_to_image16, SourceBuffer, DestinationImage, 1, 16, kAtDestination)
BOX_KERNELS(buffer4_to_image8, SourceBuffer, DestinationImage, 4, 8, kAtDestination)
BOX_KERNELS(buffer1_to_image8, SourceBuffer, DestinationImage, 1, 8, kAtDestination)
BOX_KERNELS(buffer4_to_image4, SourceBuffer, DestinationImage, 4, 4, kAtDestination)
BOX_KERNELS(buffer1_to_image4, SourceBuffer, DestinationImage, 1, 4, kAtDestination)
BOX_KERNELS(buffer1_to_image2, SourceBuffer, DestinationImage, 1, 2, kAtDestination)
BOX_KERNELS(buffer1_to_image1, SourceBuffer, DestinationImage, 1, 1, kAtDestination)

BOX_KERNELS(image16_to_buffer16, SourceImage, DestinationBuffer, 16, 16, kAtSource)
BOX_KERNELS(image16_to_buffer4, SourceImage, DestinationBuffer, 16, 4, kIntoWords)
BOX_KERNELS(image16_to_buffer1, SourceImage, DestinationBuffer, 16, 1, kAtDestination)
BOX_KERNELS(image8_to_buffer4, SourceImage, DestinationBuffer, 8, 4, kIntoWords)
BOX_KERNELS(image8_to_buffer1, SourceImage, DestinationBuffer, 8, 1, kAtDestination)
BOX_KERNELS(image4_to_buffer4, SourceImage, DestinationBuffer, 4, 4, kIntoWords)
BOX_KERNELS(image4_to_buffer1, SourceImage, DestinationBuffer, 4, 1, kAtDestination)
BOX_KERNELS(image2_to_buffer1, SourceImage, DestinationBuffer, 2, 1, kAtDestination)
BOX_KERNELS(image1_to_buffer1, SourceImage, DestinationBuffer, 1, 1, kAtDestination)

// Fills.
BOX_KERNELS(pattern16_to_image16, ShortPattern, DestinationImage, 16, 16, kPeriodic)
BOX_KERNELS(pattern16_to_image8, ShortPattern, DestinationImage, 16, 8, kPeriodic)
BOX_KERNELS(pattern16_to_image4, ShortPattern, DestinationImage, 16, 4, kPeriodic)
BOX_KERNELS(pattern16_to_image2, ShortPattern, DestinationImage, 16, 2, kPeriodic)
BOX_KERNELS(pattern16_to_image1, ShortPattern, DestinationImage, 16, 1, kPeriodic)

LINEAR_KERNELS(pattern16_to_buffer16, ShortPattern, DestinationBuffer, 16, 16, kPeriodic)
LINEAR_KERNELS(pattern16_to_buffer8, ShortPattern, DestinationBuffer, 16, 8, kPeriodic)
LINEAR_KERNELS(pattern16_to_buffer4, ShortPattern, DestinationBuffer, 16, 4, kPeriodic)
LINEAR_KERNELS(pattern16_to_buffer2, ShortPattern, DestinationBuffer, 16, 2, kPeriodic)
LINEAR_KERNELS(pattern16_to_buffer1, ShortPattern, DestinationBuffer, 16, 1, kPeriodic)

LINEAR_KERNELS(pattern128_to_buffer16, LongPattern, DestinationBuffer, 16, 16, kPeriodic)
LINEAR_KERNELS(pattern128_to_buffer4, LongPattern, DestinationBuffer, 16, 4, kPeriodic)
LINEAR_KERNELS(pattern128_to_buffer1, LongPattern, DestinationBuffer, 16, 1, kPeriodic)
// clang-format on
