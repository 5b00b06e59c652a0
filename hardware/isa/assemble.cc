// Lays out a kernel's instructions, compacted where they can be, and corrects its jumps.
#include <algorithm>
#include <optional>

#include "hardware/isa/compaction.h"
#include "hardware/isa/encoding.h"
#include "hardware/isa/text.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::isa {
namespace {

bool HasDistances(const Instruction& instruction) {
  return Describe(instruction.opcode).has_jip && instruction.opcode != Opcode::kCalla &&
         instruction.src[0].file != RegisterFile::kGeneral;
}

// Jumps stay whole, so that their distances can be corrected in one pass. Intel's compiler
// compacts no send.
bool MayCompact(const Instruction& instruction) {
  const Format format = Describe(instruction.opcode).format;
  return format == Format::kBasic || format == Format::kThreeSource;
}

}  // namespace

absl::StatusOr<std::vector<std::byte>> Assemble(std::span<const Instruction> code,
                                                const InstructionSet& set, Compaction compaction,
                                                std::vector<uint32_t>* offsets) {
  std::vector<uint64_t> words;
  std::vector<uint32_t> starts;
  for (const Instruction& instruction : code) {
    starts.push_back(words.size() * sizeof(uint64_t));
    ASSIGN_OR_RETURN(const NativeInstruction native, Encode(instruction, set));
    const std::optional<uint64_t> compact = compaction == Compaction::kOn && MayCompact(instruction)
                                                ? Compact(native, set.tables)
                                                : std::nullopt;
    if (compact) {
      words.push_back(*compact);
    } else {
      words.insert(words.end(), native.begin(), native.end());
    }
  }
  starts.push_back(words.size() * sizeof(uint64_t));

  for (size_t i = 0; i < code.size(); ++i) {
    if (!HasDistances(code[i])) continue;
    Instruction jump = code[i];
    for (int32_t* distance : {&jump.jip, &jump.uip}) {
      const size_t target = i + *distance / kInstructionBytes;
      if (*distance % kInstructionBytes != 0 || target >= starts.size()) {
        return absl::InvalidArgumentError(
            FormatText("the target is not an instruction of the kernel: %s", ToString(code[i])));
      }
      *distance = static_cast<int32_t>(starts[target] - starts[i]);
    }
    ASSIGN_OR_RETURN(const NativeInstruction native, Encode(jump, set));
    std::copy(native.begin(), native.end(), &words[starts[i] / sizeof(uint64_t)]);
  }

  if (offsets != nullptr) offsets->assign(starts.begin(), starts.end() - 1);
  const std::span<const std::byte> bytes = std::as_bytes(std::span(words));
  return std::vector<std::byte>(bytes.begin(), bytes.end());
}

}  // namespace cruller::isa
