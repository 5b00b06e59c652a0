// The known faults of the hardware, and how Cruller avoids each. See README.md.
#pragma once

#include <optional>
#include <span>

#include "hardware/devices/gen_info.h"
#include "hardware/isa/instruction.h"
#include "hardware/isa/restrictions.h"

namespace cruller::hardware {

// What the rules need to know of the code that comes before an instruction.
struct CodeSoFar {
  void Append(const isa::Instruction& instruction);

  const GenInfo& gen;
  std::optional<isa::Instruction> previous;
  bool has_cleared_addresses = false;
  bool writes_local_memory = false;
  // Whether local memory has had a fence since the last write to it and the last branch.
  bool is_fenced = false;
};

struct Workaround {
  const char* name;  // As its source has it.
  // The simulator's rule, or else the test, that holds Cruller to it. Null if it cannot arise.
  const char* rule;
  const char* text;  // What the rule asks, or else why the fault cannot arise.
  // The rule itself, if it is one of this file's.
  bool (*is_broken)(const CodeSoFar& before, const isa::Instruction& next) = nullptr;
};

std::span<const Workaround> AllWorkarounds();

// The first of this file's rules that `next` breaks.
std::optional<isa::Violation> FindMissingWorkaround(const CodeSoFar& before,
                                                    const isa::Instruction& next);

// Whether another instruction, such as a nop, must come between the two.
bool NeedsGapAfterMath(const GenInfo& gen, const isa::Instruction& previous,
                       const isa::Instruction& next);

// Whether it must have ThreadControl::kNoPreempt.
bool NeedsNoPreempt(const GenInfo& gen, const isa::Instruction& instruction);

// Whether kClearAddresses must come somewhere before it.
bool NeedsClearAddresses(const GenInfo& gen, const isa::Instruction& instruction);

inline constexpr isa::Instruction kClearAddresses = {
    .opcode = isa::Opcode::kMov,
    .execution_size = 16,
    .no_mask = true,
    .dst = isa::Register(isa::RegisterFile::kAddress, 0, 0, isa::Type::kUW,
                         isa::Region::Destination()),
    .src = {isa::Immediate(isa::Type::kUW, 0)}};

// Whether it must come straight after kClearNotification.
bool NeedsClearNotification(const GenInfo& gen, const isa::Instruction& instruction);

inline constexpr isa::Instruction kClearNotification = {
    .opcode = isa::Opcode::kMov,
    .no_mask = true,
    .thread_control = isa::ThreadControl::kSwitch,
    .dst = isa::Register(isa::RegisterFile::kNotification, 0, 0, isa::Type::kUD,
                         isa::Region::Destination()),
    .src = {isa::Immediate(isa::Type::kUD, 0)}};

}  // namespace cruller::hardware
