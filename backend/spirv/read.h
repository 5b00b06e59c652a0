// SPIR-V to a spir64 module like Clang's.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "backend/frontend/options.h"
#include "backend/program/build_request.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::spirv {

// Of the versions of SPIR-V 1 that the program at this path reads.
absl::StatusOr<uint32_t> LatestMinorVersion(const std::string& translator);

// An error's message is a line for the build log.
absl::StatusOr<std::unique_ptr<llvm::Module>> Read(const program::BuildRequest& request,
                                                   const frontend::Options& options,
                                                   llvm::LLVMContext& context);

}  // namespace cruller::spirv
