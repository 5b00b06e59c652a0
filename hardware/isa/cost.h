// What an instruction costs an EU to issue. It prices any compiler's code alike.
#pragma once

#include <cstdint>

#include "hardware/isa/instruction.h"

namespace cruller::isa {

// Whether a three-source instruction must read two registers from one bank.
bool HasBankConflict(const Instruction& instruction);

// The cycles before its unit can take another instruction. The time that a result or a message then
// takes to arrive is not counted, since other threads run meanwhile.
uint32_t IssueCycles(const Instruction& instruction);

}  // namespace cruller::isa
