// The last check of a kernel's instructions before they are encoded.
#include "absl/strings/str_format.h"
#include "backend/gen/emit/emit.h"
#include "hardware/isa/restrictions.h"
#include "hardware/isa/text.h"
#include "hardware/workarounds/workarounds.h"

namespace cruller::gen {
namespace {

// What is wrong with the jump at `index`, or null.
const char* JumpProblem(std::span<const isa::Instruction> code, size_t index) {
  const isa::Instruction& jump = code[index];
  const auto target = [&](int32_t distance) -> const isa::Instruction* {
    const size_t at = index + distance / isa::kInstructionBytes;
    return distance % isa::kInstructionBytes == 0 && at < code.size() ? &code[at] : nullptr;
  };
  if (target(jump.jip) == nullptr || target(jump.uip) == nullptr) return "jumps out of the kernel";
  if (jump.opcode != Opcode::kGoto) return nullptr;
  const isa::Instruction* waits_at =
      target(jump.branch_control ? isa::kInstructionBytes : jump.uip);
  if (waits_at == nullptr || waits_at->opcode != Opcode::kJoin ||
      target(jump.jip)->opcode != Opcode::kJoin) {
    return "leaves lanes where no join resumes them";
  }
  return nullptr;
}

}  // namespace

absl::Status Validate(std::span<const isa::Instruction> code, const hardware::GenInfo& gen) {
  if (code.empty() || !code.back().message.end_of_thread) {
    return absl::InternalError("the kernel does not end its thread");
  }
  hardware::CodeSoFar before = {gen};
  for (size_t i = 0; i < code.size(); ++i) {
    auto violation = isa::FindViolation(code[i], {.set = gen.isa, .manual = true});
    if (!violation) violation = hardware::FindMissingWorkaround(before, code[i]);
    before.Append(code[i]);
    const char* problem = violation ? violation->explanation : JumpProblem(code, i);
    if (problem != nullptr) {
      return absl::InternalError(
          absl::StrFormat("illegal instruction %s: %s", isa::ToString(code[i]), problem));
    }
  }
  return absl::OkStatus();
}

}  // namespace cruller::gen
