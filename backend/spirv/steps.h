// The steps around the translator, in their order. An error's message is the reason alone.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/frontend/options.h"

namespace llvm {
class Function;
class LLVMContext;
class Module;
}  // namespace llvm

namespace cruller::spirv {

absl::StatusOr<std::string> RewriteForTranslator(std::string_view module);

// By a function's name: the type of its result and of each parameter, such as "ocl_image2d_ro".
// That is empty for any but an image, a sampler or an event, and other functions are left out.
using Signatures = std::map<std::string, std::vector<std::string>>;

// `module` is from the step before. It is changed so that the translator uses these names.
Signatures NameAndFindSignatures(std::string& module);

// Reads the translator's bitcode, whose images, samplers and events are pointers.
absl::StatusOr<std::unique_ptr<llvm::Module>> ParseWithOpaqueTypes(std::string_view bitcode,
                                                                   const Signatures& signatures,
                                                                   llvm::LLVMContext& context);

void KeepAggregatesInMemory(llvm::Function& function);

absl::Status Normalize(llvm::Module& module, const frontend::Options& options);

}  // namespace cruller::spirv
