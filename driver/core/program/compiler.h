// The client of `clc --serve`, the compiler's own process.
#pragma once

#include <string>

#include "backend/program/build_request.h"

namespace cruller::core {

// To be called once, before any build.
void SetCompilerPath(std::string path);

// The compiler's build ID, which it puts in the programs that it makes. Empty if it is missing.
const std::string& CompilerId();

// The kernel cache may answer instead.
// A compiler that is missing, crashes or takes too long gives a failure with a log. Threads that
// build at the same time each get a process, and idle processes are kept for later builds.
program::BuildReply Compile(const program::BuildRequest& request);

// Ends the idle processes.
void UnloadCompiler();

}  // namespace cruller::core
