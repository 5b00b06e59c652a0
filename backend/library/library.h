// Gives a module the built-in functions that it calls.
#pragma once

#include "absl/status/status.h"
#include "backend/lowering/target_info.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace cruller::library {

// Replaces each call of a built-in function by instructions, or links its definition. Image
// functions and printf remain, as does any function that is not a built-in.
absl::Status ResolveBuiltins(llvm::Module& module, const lowering::TargetInfo& target);

}  // namespace cruller::library
