// Checks what every pass may assume of the machine IR, and must leave true.
#pragma once

#include "absl/status/status.h"
#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// An error quotes the instruction at fault. Whether Gen can encode an operand, and whether
// variables may share their registers, are for the checks in emit/ and regalloc/.
absl::Status Verify(const Function& function);

}  // namespace cruller::gen
