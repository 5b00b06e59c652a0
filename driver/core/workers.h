// The driver's background threads. They start on demand, up to a limit, and end after some idle
// seconds.
#pragma once

#include <functional>

#include "absl/functional/function_ref.h"

namespace cruller::core {

// Returns whether it is done. Only a few at a time are told that they may wait for a device, so
// that the others never lack a thread. One that is not done is called again a little later.
using BackgroundTask = std::function<bool(bool may_wait)>;

// Returns false if no thread can be had.
bool RunInBackground(BackgroundTask task);

// Calls `share` on this thread and on up to `threads - 1` others, and waits for all. The calls
// divide the work among themselves, so that any one could do it all.
void RunInParallel(int threads, absl::FunctionRef<void()> share);

// The processors on which this process may run.
int ProcessorCount();

}  // namespace cruller::core
