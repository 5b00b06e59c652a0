// The PTX back end's entry point.
#pragma once

#include "absl/status/status.h"
#include "backend/lowering/lowered_kernel.h"

namespace cruller::ptx {

// Completes `lowered.kernel` with a PTX module. The IR is consumed.
absl::Status Compile(lowering::LoweredKernel& lowered);

}  // namespace cruller::ptx
