// The steps around the translator, in their order. An error's message is the reason alone.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "backend/frontend/options.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::spirv {

absl::StatusOr<std::string> RewriteForTranslator(std::string_view module);

// Reads the translator's bitcode, whose images, samplers and events are typed pointers.
absl::StatusOr<std::unique_ptr<llvm::Module>> ParseWithOpaqueTypes(std::string_view bitcode,
                                                                   llvm::LLVMContext& context);

void KeepAggregatesInMemory(llvm::Function& function);

absl::Status Normalize(llvm::Module& module, const frontend::Options& options);

}  // namespace cruller::spirv
