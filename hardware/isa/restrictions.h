// The operand and region restrictions of Gen9: what can be encoded, but is undefined on silicon.
#pragma once

#include <optional>

#include "hardware/isa/instruction.h"

namespace cruller::isa {

struct RuleSet {
  bool low_power = false;  // Add the rules of Apollo and Gemini Lake.
  bool manual = false;     // Add those of the manual that Intel's compiler is seen to break.
};

struct Violation {
  const char* rule;  // A short name, such as "operand-spans-three-registers".
  const char* explanation;
};

// The first rule that the instruction breaks.
std::optional<Violation> FindViolation(const Instruction& instruction, RuleSet rules);

}  // namespace cruller::isa
