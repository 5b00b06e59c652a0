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

// The message that moves consecutive bytes of global memory, and its header for a uniform address.
hardware::Message BlockMessage(int bytes, bool write);
Operand BlockHeader(Builder& builder, const Operand& address);

// The rows follow each other from a uniform address: a multiple of 4 to read, and of 16 to write.
// They have 16 bytes at least.
Operands ReadBlock(Builder& builder, BlockShape shape, const Operand& address);
void WriteBlock(Builder& builder, BlockShape shape, const Operand& address, const Operands& rows);

Operands ReadBlock(Builder& builder, BlockShape shape, const SurfacePlace& place);
void WriteBlock(Builder& builder, BlockShape shape, const SurfacePlace& place,
                const Operands& rows);

}  // namespace cruller::gen
