// The simulator's second engine, which turns Gen machine code into host vector code.
#pragma once

#include <memory>
#include <string>

#include "simulator/eu/engine.h"

namespace cruller::simulator {

// The code generator is a program of its own, since LLVM ends its process when memory runs out. It
// is started at the first translation. One host thread at a time may call the result.
std::unique_ptr<Translator> CreateTranslator(const std::string& generator_path);

}  // namespace cruller::simulator
