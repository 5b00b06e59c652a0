// The steps that reduce whatever LLVM's optimiser leaves to what README.md promises the targets.
#pragma once

#include "absl/status/status.h"

namespace llvm {
class Function;
}  // namespace llvm

namespace cruller::lowering {

// Answers `Operation::kIsInSpace` where the pointer's origin is known.
void FoldAddressSpaceTests(llvm::Function& function);

// Replaces memcpy, memmove and memset by loads and stores.
void ExpandMemoryIntrinsics(llvm::Function& function);

// The rest run in this order, after the optimiser. Every block must be reachable.

// Removes the intrinsics that only inform the optimiser.
void RemoveHints(llvm::Function& function);

// Leaves no arithmetic on vectors, no lane number that is not a constant, and no vector of booleans
// or of unusual integers.
void ScalarizeVectors(llvm::Function& function);

// Replaces the intrinsics that a target lacks. Leaves integers of unusual widths only in plain
// arithmetic, comparisons, casts among integers and vectors, choices, phis, loads and stores.
void ExpandIdioms(llvm::Function& function);

// Leaves only integers of 1, 8, 16, 32 and 64 bits.
absl::Status SplitUnusualIntegers(llvm::Function& function);

}  // namespace cruller::lowering
