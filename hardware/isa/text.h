// Instructions as text, close to the syntax of Intel's assembler, for fault messages and dumps.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "hardware/isa/instruction.h"

namespace cruller::isa {

const char* Name(Type type);

std::string ToString(const Instruction& instruction);

// The instruction without its register numbers, immediates and descriptors: what two instructions
// that use the hardware in the same way have in common.
std::string FormOf(const Instruction& instruction);

// One line per instruction, with its offset. Ends with the reason at one that cannot be decoded.
std::string Disassemble(std::span<const std::byte> code);

}  // namespace cruller::isa
