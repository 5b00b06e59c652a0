// Runs the compiler so that a fatal error in LLVM, or an overflow of the stack, names its cause.
#pragma once

#include "absl/functional/function_ref.h"
#include "backend/program/build_request.h"

namespace cruller::backend {

// Answers the requests on the standard input, and returns whether it ended cleanly. After a fatal
// error the program starts again with the argument `--serve`.
bool Serve(absl::FunctionRef<program::BuildReply(const program::BuildRequest&)> build);

// A fatal error in `work` is printed, and ends the program.
void RunOffline(absl::FunctionRef<void()> work);

}  // namespace cruller::backend
