// Instructions as text, close to the syntax of Intel's assembler, for fault messages and dumps.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "hardware/isa/instruction.h"
#include "hardware/isa/instruction_set.h"

namespace cruller::isa {

const char* Name(Type type);
const char* Name(Condition condition);
const char* Name(RegisterFile file);
const char* Name(Predicate predicate);  // The suffix of the flag, such as ".any8h".

// Parts of an instruction's text, such as "math.fdiv" and " {Switch}".
std::string Mnemonic(const Instruction& instruction);
std::string OptionsText(const Instruction& instruction);

std::string ToString(const Instruction& instruction);

// One line per instruction, with its offset. Ends with the reason at one that cannot be decoded.
std::string Disassemble(std::span<const std::byte> code, const InstructionSet& set);

}  // namespace cruller::isa
