// Optimises the loops of a long function apart from the rest of it.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace llvm {
class Function;
class Value;
}  // namespace llvm

namespace cruller::lowering {

// Gets a function that holds one loop nest, and the values that its parameters stand for.
using NestOptimizer = llvm::function_ref<void(llvm::Function&, llvm::ArrayRef<llvm::Value*>)>;

// LLVM's work on one loop takes time in proportion to all that follows the loop, so a function with
// many of them takes quadratic time. If `function` is such a one, this moves each nest to a
// function of its own and back, with `optimize` in between. Otherwise it returns false.
bool OptimizeNestsApart(llvm::Function& function, NestOptimizer optimize);

}  // namespace cruller::lowering
