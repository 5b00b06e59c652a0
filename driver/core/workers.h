// The driver's background threads. They start on demand and end after some idle seconds.
#pragma once

#include <functional>

#include "absl/functional/function_ref.h"

namespace cruller::core {

// Starts `task` on a thread of its own, so it may block. Returns false if none can be had.
bool RunInBackground(std::function<void()> task);

// Calls `share` on this thread and on up to `threads - 1` others, and waits for all. The calls
// divide the work among themselves, so that any one could do it all.
void RunInParallel(int threads, absl::FunctionRef<void()> share);

// The processors on which this process may run.
int ProcessorCount();

}  // namespace cruller::core
