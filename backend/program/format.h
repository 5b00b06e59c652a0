// The versioned byte format of a program: what `clc` writes and CL_PROGRAM_BINARIES returns.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "backend/program/program.h"

namespace cruller::program {

std::string Serialize(const Program& program);

// Fails with kInvalidArgument for bytes that are truncated, altered, foreign or inconsistent.
absl::StatusOr<Program> Deserialize(std::string_view bytes);

}  // namespace cruller::program
