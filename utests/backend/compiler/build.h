// Runs the compiler in the test's process.
#pragma once

#include <string>

#include "backend/compiler.h"

namespace cruller::backend {

// Builds for PTX, whose back end is the quicker.
inline program::BuildReply BuildSource(const std::string& source, const std::string& options = "",
                                       Output output = Output::kProgram) {
  return Build(
      {.target = program::Target::kPtx, .options = options, .directory = ".", .source = source},
      output);
}

}  // namespace cruller::backend
