// Instructions to and from machine code.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "hardware/isa/instruction.h"
#include "hardware/isa/instruction_set.h"

namespace cruller::isa {

// The 128 bits of an instruction that is not compacted.
using NativeInstruction = std::array<uint64_t, 2>;

// Fails, naming the field, if a value has no encoding. Does not check the restrictions.
absl::StatusOr<NativeInstruction> Encode(const Instruction& instruction, const InstructionSet& set);

enum class Compaction { kOff, kOn };

// Encodes a whole kernel. Its jump distances count every instruction as kInstructionBytes, and are
// corrected for compaction. `offsets`, if given, receives the byte offset of each instruction.
absl::StatusOr<std::vector<std::byte>> Assemble(std::span<const Instruction> code,
                                                const InstructionSet& set, Compaction compaction,
                                                std::vector<uint32_t>* offsets = nullptr);

struct Decoded {
  Instruction instruction;
  int size_bytes = 0;
};

// Decodes the instruction, compacted or not, at the start of `code`.
absl::StatusOr<Decoded> Decode(std::span<const std::byte> code, const InstructionSet& set);

}  // namespace cruller::isa
