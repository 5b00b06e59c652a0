// The words of a SPIR-V module, for the driver and the compiler alike.
#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/spirv.hpp11>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace cruller::program {

inline constexpr size_t kSpirvHeaderWords = 5;

// A view of one instruction.
struct SpirvInstruction {
  static uint32_t Lead(spv::Op opcode, size_t word_count) {
    return word_count << spv::WordCountShift | uint32_t(opcode);
  }

  spv::Op opcode() const { return spv::Op(words.empty() ? 0 : words[0] & spv::OpCodeMask); }
  size_t operand_count() const { return words.empty() ? 0 : words.size() - 1; }
  // The literal that starts at an operand.
  std::string_view String(size_t operand) const {
    if (operand >= operand_count()) return "";
    const char* const text = reinterpret_cast<const char*>(&words[operand + 1]);
    return {text, strnlen(text, words.subspan(operand + 1).size_bytes())};
  }
  // A result's type and ID count as operands. One that is missing reads as 0, which is no ID.
  uint32_t operator[](size_t index) const { return index < operand_count() ? words[index + 1] : 0; }

  std::span<const uint32_t> words;
};

// Nothing if the header or an instruction is cut short.
inline std::optional<std::vector<SpirvInstruction>> SplitSpirv(std::span<const uint32_t> module) {
  if (module.size() < kSpirvHeaderWords) return std::nullopt;
  std::vector<SpirvInstruction> instructions;
  for (std::span rest = module.subspan(kSpirvHeaderWords); !rest.empty();) {
    const size_t word_count = rest[0] >> spv::WordCountShift;
    if (word_count == 0 || word_count > rest.size()) return std::nullopt;
    instructions.push_back({rest.first(word_count)});
    rest = rest.subspan(word_count);
  }
  return instructions;
}

}  // namespace cruller::program
