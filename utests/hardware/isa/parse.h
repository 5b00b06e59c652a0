// Reads instructions from text, so that tests can be written in assembly language.
#pragma once

#include <string>
#include <vector>

#include "hardware/isa/instruction.h"

namespace cruller::isa {

// Takes what ToString prints, and fails the test otherwise. "|M0", ".0" and the region of a
// contiguous operand may be left out, and an immediate may be decimal.
Instruction Parse(const std::string& text);

// One instruction or "label:" on each line. A jump may name labels in place of distances.
std::vector<Instruction> ParseProgram(const std::string& text);

}  // namespace cruller::isa
