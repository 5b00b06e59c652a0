// The machine IR as text, for dumps, error messages and tests. README.md has the syntax.
#pragma once

#include <string>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

std::string ToString(const Function& function);

// One line, without its end.
std::string ToString(const Function& function, const Instruction& instruction);

}  // namespace cruller::gen
