// Appends the messages that move rows of elements, one for each lane, whatever the mask.
#pragma once

#include <cstdint>

#include "backend/gen/mir/builder.h"

namespace cruller::gen {

// One, two, four or eight rows of 2- or 4-byte elements.
struct BlockShape {
  int element_bytes = 4;
  int rows = 1;
};

// A place in a 2D surface. The operands are uniform.
struct SurfacePlace {
  uint32_t surface = 0;
  Operand x_bytes;
  Operand y;
};

// The message that moves consecutive bytes of global memory, and its header for a uniform address.
hardware::Message BlockMessage(int bytes, bool write);
Operand BlockHeader(Builder& builder, const Operand& address);

// The rows follow each other from a uniform address: a multiple of 4 to read, and of 16 to write.
Operands ReadBlock(Builder& builder, BlockShape shape, const Operand& address);
void WriteBlock(Builder& builder, BlockShape shape, const Operand& address, const Operands& rows);

Operands ReadBlock(Builder& builder, BlockShape shape, const SurfacePlace& place);
void WriteBlock(Builder& builder, BlockShape shape, const SurfacePlace& place,
                const Operands& rows);

}  // namespace cruller::gen
