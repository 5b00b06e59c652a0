// SPIR-V to a spir64 module like Clang's.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "backend/frontend/options.h"
#include "backend/program/build_request.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::spirv {

// An error's message is a line for the build log.
absl::StatusOr<std::unique_ptr<llvm::Module>> Read(const program::BuildRequest& request,
                                                   const frontend::Options& options,
                                                   llvm::LLVMContext& context);

}  // namespace cruller::spirv
