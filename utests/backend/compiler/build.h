// Runs the compiler in the test's process.
#pragma once

#include <string>

#include "backend/compiler.h"

namespace cruller::backend {

// PTX's back end is the quicker.
inline program::BuildReply BuildSource(const std::string& source, const std::string& options = "",
                                       Output output = Output::kProgram,
                                       program::Target target = program::Target::kPtx) {
  return Build({.target = target, .options = options, .directory = ".", .source = source}, output);
}

}  // namespace cruller::backend
