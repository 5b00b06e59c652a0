// The passes that make machine IR legal, shorter and quicker.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/gen/mir/machine_ir.h"
#include "hardware/isa/instruction.h"

namespace cruller::gen {

// Moves each source that its instruction cannot read as it stands into a variable of its own.
void LegalizeOperands(Function& function);

// Reads through copies, integer extensions and float negations wherever the reader stays legal.
void PropagateCopies(Function& function);

// Removes what has no effect, and results that nothing reads.
void RemoveDeadCode(Function& function);

// Reorders the instructions between jumps and their targets, so that messages start early. Returns
// the index that each had before.
std::vector<uint32_t> Schedule(std::span<isa::Instruction> code);

}  // namespace cruller::gen
