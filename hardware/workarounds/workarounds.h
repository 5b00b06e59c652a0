// The known faults of Gen9's hardware, and how Cruller avoids each. See README.md.
#pragma once

#include <optional>
#include <span>

#include "hardware/isa/instruction.h"
#include "hardware/isa/restrictions.h"

namespace cruller::hardware {

struct Workaround {
  const char* name;  // As its source has it.
  // The simulator's rule, or else the test, that holds Cruller to it. Null if it cannot arise.
  const char* rule;
  const char* text;  // What the rule asks, or else why the fault cannot arise.
  // The rule itself, if it is one of this file's.
  bool (*is_broken)(const isa::Instruction* previous, const isa::Instruction& next) = nullptr;
};

std::span<const Workaround> AllWorkarounds();

// The first of this file's rules that `next` breaks. `previous` is null at the kernel's start.
std::optional<isa::Violation> FindMissingWorkaround(const isa::Instruction* previous,
                                                    const isa::Instruction& next);

// Whether another instruction, such as a nop, must come between the two.
bool NeedsGapAfterMath(const isa::Instruction& previous, const isa::Instruction& next);

// A barrier message must come straight after kClearNotification.
bool IsBarrier(const isa::Instruction& instruction);

inline constexpr isa::Instruction kClearNotification = {
    .opcode = isa::Opcode::kMov,
    .no_mask = true,
    .thread_control = isa::ThreadControl::kSwitch,
    .dst = isa::Register(isa::RegisterFile::kNotification, 0, 0, isa::Type::kUD,
                         isa::Region::Destination()),
    .src = {isa::Immediate(isa::Type::kUD, 0)}};

}  // namespace cruller::hardware
