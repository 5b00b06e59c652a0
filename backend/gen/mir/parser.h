// Reads the text form of the machine IR, so that a pass can be tested from a few lines.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen {

// Takes what ToString prints. An error names its line. The result is not verified.
absl::StatusOr<Function> ParseFunction(std::string_view text);

}  // namespace cruller::gen
