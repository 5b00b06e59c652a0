// Which sources an instruction of the machine IR can read as they stand.
#pragma once

#include <cstddef>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// Orders the sources and narrows immediates as the hardware wants, without a change of meaning.
void Canonicalize(Instruction& instruction);

bool AcceptsSource(const Function& function, const Instruction& instruction, size_t index);

}  // namespace cruller::gen
