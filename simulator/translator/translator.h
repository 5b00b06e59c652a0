// The simulator's second engine, which turns Gen machine code into host vector code.
#pragma once

#include <memory>

#include "simulator/eu/engine.h"

namespace cruller::simulator {

// It starts LLVM only when it first translates. One host thread at a time may call it.
std::unique_ptr<Translator> CreateTranslator();

}  // namespace cruller::simulator
