// Instruction selection: LLVM IR to machine IR.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "backend/gen/mir/machine_ir.h"
#include "backend/gen/prepare/passes.h"
#include "backend/program/program.h"

namespace cruller::gen {

// Translates to machine IR, and reserves the slots that the code reads.
absl::StatusOr<Function> Select(const StructuredKernel& structured, program::Kernel& kernel,
                                uint32_t simd_width, const hardware::GenInfo& gen);

}  // namespace cruller::gen
