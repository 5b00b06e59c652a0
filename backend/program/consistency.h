// Checks the indices and sizes in a program, so that the driver may trust them.
#pragma once

#include "absl/status/status.h"
#include "backend/program/program.h"

namespace cruller::program {

// Fails with kInvalidArgument, naming the first part that is wrong.
absl::Status CheckConsistency(const Program& program);

}  // namespace cruller::program
