// Gives a module the built-in functions that it calls.
#pragma once

#include "absl/status/status.h"

namespace llvm {
class Module;
}  // namespace llvm

namespace cruller::library {

// Replaces each call of a built-in function by instructions, or links its definition. Image
// functions and printf remain, as does any function that is not a built-in.
absl::Status ResolveBuiltins(llvm::Module& module);

}  // namespace cruller::library
