// What needs the registers in memory, and so passes them through the context's `stored_registers`.
#pragma once

#include "simulator/translator/generator/emitter.h"

namespace cruller::simulator::jit {

// Has the interpreter run the step.
void Interpret(Emitter& e, uint32_t step);

// The elements of a source that a0 addresses, as integers.
llvm::Value* ReadIndirect(Emitter& e, const Access& access, int channels);

}  // namespace cruller::simulator::jit
