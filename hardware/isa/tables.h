// The numbers that one generation gives to opcodes, types and compacted fields.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "hardware/isa/instruction.h"

namespace cruller::isa {

// Values in the order of their codes. A reserved code has none.
template <typename T>
using Table = std::span<const std::optional<T>>;

// The groups of native bits that an index in a compact instruction can stand for.
struct CompactionTables {
  std::span<const uint64_t> control, types, offsets, regions;
  std::span<const uint64_t> three_source_control, three_sources;
};

struct EncodingTables {
  Table<Opcode> opcodes;
  Table<Type> register_types, immediate_types, three_source_types;
  CompactionTables compaction;
};

}  // namespace cruller::isa
