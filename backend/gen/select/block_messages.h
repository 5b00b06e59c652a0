// Appends the messages that move rows of elements, one for each lane, whatever the mask.
#pragma once

#include <cstdint>

#include "backend/gen/mir/builder.h"

namespace cruller::gen {

// Rows of 1-, 2-, 4- or 8-byte elements, in a number that is a power of two.
struct BlockShape {
  int element_bytes = 4;
  int rows = 1;
};

// A place in a 2D surface. The operands are uniform.
struct SurfacePlace {
  uint32_t surface = 0;
  Operand x_bytes;
  Operand y;
  // If not 0, the block is this rectangle, and its bytes fill the rows of elements in order. Each
  // of its own rows is padded to a power of two.
  int width_bytes = 0;
  int height = 0;
};

// A uniform offset in a bound buffer, or with `kStateless` an address in global memory.
struct BufferPlace {
  uint8_t surface = hardware::kStateless;
  Operand address;
};

// The message that moves consecutive bytes from such a place, and its header.
hardware::Message BlockMessage(uint8_t surface, int bytes, bool write);
Operand BlockHeader(Builder& builder, const hardware::Message& message, const Operand& address);

// The rows follow each other from a uniform address: a multiple of 4 to read, and of 16 to write.
// They have 16 bytes at least.
Operands ReadBlock(Builder& builder, BlockShape shape, const BufferPlace& place);
void WriteBlock(Builder& builder, BlockShape shape, const BufferPlace& place, const Operands& rows);

Operands ReadBlock(Builder& builder, BlockShape shape, const SurfacePlace& place);
void WriteBlock(Builder& builder, BlockShape shape, const SurfacePlace& place,
                const Operands& rows);

}  // namespace cruller::gen
