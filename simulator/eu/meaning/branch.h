// What each branch instruction does to a thread's channels.
#pragma once

#include <cstdint>
#include <optional>

#include "hardware/isa/instruction.h"
#include "simulator/eu/kernel.h"

namespace cruller::simulator::meaning {

struct Branch {
  enum class Kind : uint8_t {
    kLeave,  // Some channels start to wait. If none stays, the thread jumps.
    kLoop,   // If some channels pass, the thread jumps, and the others wait at the next step.
    kJoin,   // If no channel is active, the thread jumps.
    kJump,   // If the first channel passes, the thread jumps.
  };
  enum class Leaving : uint8_t { kPassing, kFailing, kAll };

  bool parks() const { return kind == Kind::kLeave || kind == Kind::kLoop; }

  Kind kind = Kind::kJump;
  Leaving leaving = Leaving::kFailing;
  uint32_t target = 0;
  uint32_t waits_at = 0;
};

// Nothing for any other instruction, or for a call, return or jump whose target is in a register.
// Only the interpreter runs those.
inline std::optional<Branch> BranchOf(const Step& step, uint32_t index) {
  using enum Branch::Kind;
  using enum Branch::Leaving;
  using isa::Opcode;
  const isa::Instruction& in = step.instruction;
  switch (in.opcode) {
    case Opcode::kIf:
      return Branch{kLeave, kFailing, step.jip, step.jip};
    case Opcode::kElse:
      return Branch{kLeave, kAll, step.jip, in.branch_control ? step.uip : step.jip};
    case Opcode::kBreak:  // Its UIP is the loop's `while`.
      return Branch{kLeave, kPassing, step.jip, step.uip + 1};
    case Opcode::kContinue:
    case Opcode::kHalt:
      return Branch{kLeave, kPassing, step.jip, step.uip};
    case Opcode::kGoto:
      if (!in.branch_control)
        return Branch{kLeave, step.gen->isa.goto_takes_passing ? kPassing : kFailing, step.jip,
                      step.uip};
      return Branch{kLoop, kFailing, step.uip, index + 1};
    case Opcode::kWhile:
      return Branch{kLoop, kFailing, step.jip, index + 1};
    case Opcode::kEndif:
    case Opcode::kJoin:
      return Branch{.kind = kJoin, .target = step.jip};
    case Opcode::kJmpi:
      if (in.src[0].file != isa::RegisterFile::kGeneral) return Branch{.target = step.jip};
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace cruller::simulator::meaning
