// Reads a kernel's arguments and attributes from the metadata that SPIR defines.
#pragma once

#include "absl/status/statusor.h"
#include "backend/program/program.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace cruller::frontend {

// Marks a kernel that runs a block.
inline constexpr char kBlockAttribute[] = "cruller.block";

bool IsKernel(const llvm::Function& function);

// Fills the fields up to `requires_uniform_groups`.
absl::StatusOr<program::Kernel> ReadSignature(const llvm::Function& function);

}  // namespace cruller::frontend
