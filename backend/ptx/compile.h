// The PTX back end's entry point.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "backend/lowering/lowered_kernel.h"

namespace cruller::ptx {

struct Options {
  uint32_t compute_capability = 0;  // 10 * major + minor. With 0, the code suits every GPU.

  // The -cl-nv-* options.
  uint32_t max_registers = 0;  // 0 for no limit.
  std::optional<uint32_t> optimization_level;
  bool verbose = false;
};

// With the settings that the front end recorded in `module`.
Options OptionsFor(const llvm::Module& module, uint32_t compute_capability);

// Readies a linked module for lowering, which knows nothing of PTX.
void Prepare(llvm::Module& module, const Options& options);

// Completes `lowered.kernel` with a PTX module. The IR is consumed.
absl::Status Compile(lowering::LoweredKernel& lowered, const Options& options = {});

}  // namespace cruller::ptx
