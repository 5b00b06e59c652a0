// The operand and region restrictions: what can be encoded, but is undefined on silicon.
#pragma once

#include <optional>

#include "hardware/isa/instruction.h"
#include "hardware/isa/instruction_set.h"

namespace cruller::isa {

struct RuleSet {
  const InstructionSet& set;
  bool manual = false;  // Add the rules of the manual that Intel's compiler is seen to break.
};

struct Violation {
  const char* rule;  // A short name, such as "operand-spans-three-registers".
  const char* explanation;
};

// The first rule that the instruction breaks.
std::optional<Violation> FindViolation(const Instruction& instruction, RuleSet rules);

// Whether it needs a set that `has_uneven_regions`.
bool IsSplitUnevenly(const Instruction& instruction);

}  // namespace cruller::isa
