// Turns allocated machine IR into machine instructions, and checks them.
#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "backend/gen/mir/machine_ir.h"
#include "hardware/isa/instruction.h"

namespace cruller::gen {

struct MachineCode {
  std::vector<isa::Instruction> instructions;  // With jump distances as isa::Assemble takes them.
  std::vector<Origin> origins;                 // Of each.
};

absl::StatusOr<MachineCode> Emit(const Function& function);

// Inserts the instructions that hardware/workarounds asks for, each with the origin of the next.
MachineCode ApplyWorkarounds(const MachineCode& original, const hardware::GenInfo& gen);

// Checks the restrictions on each instruction, the workarounds, the jumps and the thread's end.
absl::Status Validate(std::span<const isa::Instruction> code, const hardware::GenInfo& gen);

}  // namespace cruller::gen
