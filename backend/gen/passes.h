// The passes over the machine IR, in the order that they run.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "backend/gen/machine_ir.h"
#include "hardware/isa/instruction.h"

namespace cruller::gen {

// Moves each source that its instruction cannot read as it stands into a variable of its own.
void LegalizeOperands(Function& function);

// Reads through copies, integer extensions and float negations wherever the reader stays legal.
void PropagateCopies(Function& function);

// Removes what has no effect, and results that nothing reads.
void RemoveDeadCode(Function& function);

// Replaces phis with copies, then merges the two sides of every copy whose lives allow it.
void LeaveSsa(Function& function);

// Moves variables to scratch memory until at most `registers` are live at once, not counting those
// that carry them for a single instruction.
void Spill(Function& function, uint32_t registers);

// Each variable's byte offset in the register file, or kNone if it is unused.
using Assignment = std::vector<uint32_t>;

// Places the variables in the first `registers`, if they fit.
std::optional<Assignment> Allocate(const Function& function, uint32_t registers);

// Proves that every read finds its variable's bytes. Shares no analysis with Allocate.
absl::Status CheckAllocation(const Function& function, const Assignment& assignment);

// The kernel's machine instructions, with jump distances as isa::Assemble takes them. `origins`,
// if given, receives the origin of each.
absl::StatusOr<std::vector<isa::Instruction>> Emit(const Function& function,
                                                   const Assignment& assignment,
                                                   std::vector<Origin>* origins = nullptr);

// Reorders the instructions between jumps and their targets, so that messages start early. Returns
// the index that each had before.
std::vector<uint32_t> Schedule(std::span<isa::Instruction> code);

// Checks the restrictions on each instruction, the jumps, the messages and the thread's end.
absl::Status Validate(std::span<const isa::Instruction> code, bool low_power);

}  // namespace cruller::gen
