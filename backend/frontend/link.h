// Portable IR: a module as bytes, and the linking of such modules.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::frontend {

std::string WritePortableIr(const llvm::Module& module);

// An error's message is a line for the build log.
absl::StatusOr<std::unique_ptr<llvm::Module>> Link(std::span<const std::string> inputs,
                                                   llvm::LLVMContext& context);

}  // namespace cruller::frontend
