// Turns allocated machine IR into machine instructions, and checks them.
#pragma once

#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "backend/gen/mir/machine_ir.h"
#include "backend/gen/regalloc/passes.h"
#include "hardware/isa/instruction.h"

namespace cruller::gen {

// The kernel's machine instructions, with jump distances as isa::Assemble takes them. `origins`,
// if given, receives the origin of each.
absl::StatusOr<std::vector<isa::Instruction>> Emit(const Function& function,
                                                   const Assignment& assignment,
                                                   std::vector<Origin>* origins = nullptr);

// Inserts the instructions that hardware/workarounds asks for, each with the origin of the next.
void ApplyWorkarounds(std::vector<isa::Instruction>& code, std::vector<Origin>& origins);

// Checks the restrictions on each instruction, the workarounds, the jumps and the thread's end.
absl::Status Validate(std::span<const isa::Instruction> code, bool low_power);

}  // namespace cruller::gen
