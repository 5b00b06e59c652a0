// Turns a linked module into lowered kernels.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "backend/lowering/lowered_kernel.h"
#include "backend/lowering/target_info.h"

namespace cruller::lowering {

// Consumes the functions of `module`, and fills the data and the printf formats of `program`. An
// error's message is a line for the build log.
absl::StatusOr<std::vector<LoweredKernel>> Lower(llvm::Module& module, const TargetInfo& target,
                                                 program::Program& program);

}  // namespace cruller::lowering
