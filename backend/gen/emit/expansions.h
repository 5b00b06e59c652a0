// What each instruction of the machine IR becomes. Each Emit function appends to `code`.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "backend/gen/mir/machine_ir.h"
#include "hardware/isa/instruction.h"

namespace cruller::gen {

using Instructions = std::vector<isa::Instruction>;

// regions.cc: operands in registers, and ALU instructions in as many pieces as those need.
isa::Region SourceRegion(const Operand& source, int lanes);
isa::Operand Locate(const Function& function, const Operand& operand, isa::Region region);
// All the bits that the thread's lanes have in a flag.
isa::Operand LocateFlag(const Function& function, int flag, isa::Region region);
isa::Instruction& AppendUnmasked(Instructions& code, Opcode opcode, int lanes,
                                 const isa::Operand& dst, const isa::Operand& source);
void EmitAlu(const Function& function, const Instruction& instruction, Instructions& code);

// sends.cc: messages, with the waits that belong to them.
absl::Status EmitSend(const Function& function, const Instruction& instruction, Instructions& code);
absl::Status EmitEndOfThread(Instructions& code);

// sequences.cc: fixed sequences, which use registers that the machine IR cannot name.
void EmitFloatMode(const Function& function, Instructions& code);
void EmitShuffle(const Function& function, const Instruction& shuffle, Instructions& code);
void EmitBallot(const Function& function, const Instruction& ballot, Instructions& code);
void EmitExact(const Function& function, const Instruction& instruction, Instructions& code);

}  // namespace cruller::gen
