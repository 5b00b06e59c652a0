// Code for the `math` instruction's functions of floats.
#pragma once

#include "simulator/translator/register_map.h"

namespace cruller::simulator::jit {

// Null if there is no code for the function. With `rounds_twice` the result will be narrowed, which
// only some functions bear. `invm` and `rsqrtm` set `early_out` to their flags.
llvm::Value* EmitMathFunction(Builder& b, isa::MathFunction function, llvm::Value* a,
                              llvm::Value* c, bool rounds_twice, llvm::Value*& early_out);

// The same for the strict tier, of floats and a function that has an error bound.
llvm::Value* EmitWorstCase(Builder& b, isa::MathFunction function, llvm::Value* a, llvm::Value* c);

}  // namespace cruller::simulator::jit
