// What an instruction costs an EU to issue, and how long its result takes. It prices any compiler's
// code alike.
#pragma once

#include <array>
#include <cstdint>

#include "hardware/isa/instruction.h"
#include "hardware/isa/instruction_set.h"

namespace cruller::isa {

// The lower and the upper half of the registers each have an even and an odd bank.
constexpr int BankOf(int number) { return number / (kRegisterCount / 2) * 2 + number % 2; }

// Whether a three-source instruction must read two registers from one bank.
bool HasBankConflict(const Instruction& instruction);

// The cycles before its unit can take another instruction. The time that a result or a message then
// takes to arrive is not counted, since other threads run meanwhile.
uint32_t IssueCycles(const Instruction& instruction, const InstructionSet& set);

// The cycles for a message to the data port: as Mesa estimates them, and as Intel's compiler does.
inline constexpr std::array<uint32_t, 2> kMemoryLatencies = {100, 400};

// The cycles from its start until its result can be read.
uint32_t LatencyCycles(const Instruction& instruction, uint32_t memory_latency);

// Consecutive dwords of local memory lie in different banks, and a bank serves one dword at a time.
inline constexpr uint32_t kLocalMemoryBanks = 16;

}  // namespace cruller::isa
