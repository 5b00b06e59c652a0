// The Gen back end's entry point.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "backend/lowering/lowered_kernel.h"
#include "backend/program/program.h"

namespace cruller::gen {

struct Options {
  program::Target target = program::Target::kGen9;
  uint32_t simd_width = 0;        // 8 or 16; 0 lets register pressure decide.
  uint32_t register_count = 128;  // Fewer forces spills.
  std::string* steps = nullptr;   // If not null, gets the machine IR after each pass.
};

// Completes `lowered.kernel` with machine code. The IR is consumed.
absl::Status Compile(lowering::LoweredKernel& lowered, const Options& options);

}  // namespace cruller::gen
