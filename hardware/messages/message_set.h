// What differs between the messages of one generation and the next. The defaults are Skylake's.
#pragma once

#include <cstdint>

#include "hardware/messages/message.h"

namespace cruller::hardware {

struct MessageSet {
  uint32_t barrier_id_mask = 0x8F000000;  // Applied to dword 2 of r0.
  uint8_t most_a64_lanes = 16;
  bool has_float_atomics = true;
  // Otherwise typed messages, and 32-bit stateless ones, need a header.
  bool has_headerless_forms = true;
  // Whether a byte-scattered message may take 32-bit stateless addresses.
  bool has_stateless_bytes = true;
  bool has_lod_zero = true;      // kSampleLodZero and kLoadLodZero.
  uint8_t load_lod_operand = 2;  // The place of kLoad's lod among its coordinates.
  // Whether local memory takes its messages in order. If not, it has a fence of its own, which
  // names kLocalMemory.
  bool orders_local_memory = true;

  // The place of u, v or r among kLoad's coordinates.
  int LoadOperand(int axis) const { return axis + (axis >= load_lod_operand); }

  // Why the generation has no such message, or null if it has.
  const char* WhyNot(const Message& message) const;
};

}  // namespace cruller::hardware
