// Clang and LLVM recurse as deep as the source nests, so they get a large stack.
#pragma once

#include <functional>

namespace cruller::backend {

// Runs `work` on a thread of its own, once in a process. Returns false if that thread overflowed
// its stack; it then holds what it held, and the process can only report that and exit.
bool RunOnDeepStack(const std::function<void()>& work);

}  // namespace cruller::backend
