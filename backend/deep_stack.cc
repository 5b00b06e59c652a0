#include "backend/deep_stack.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>
#include <utility>

#include "llvm/Support/thread.h"

namespace cruller::backend {
namespace {

// Only the pages that are touched take memory.
constexpr unsigned kStackBytes = 256 << 20;
// More than any one frame.
constexpr unsigned kMarginBytes = 1 << 20;

sem_t finished;
std::atomic<bool> overflowed;
std::atomic<uintptr_t> stack_top;

// Any other fault happens again on return, and then ends the process.
void OnFault(int, siginfo_t* fault, void*) {
  const uintptr_t depth = stack_top - reinterpret_cast<uintptr_t>(fault->si_addr);
  if (depth < kStackBytes - kMarginBytes || depth > kStackBytes + kMarginBytes) return;
  overflowed = true;
  sem_post(&finished);
  while (true) pause();
}

// Returns the signal stack that the thread had.
stack_t WatchThisStack() {
  stack_top = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  static char handler_stack[64 << 10];
  const stack_t alternate = {.ss_sp = handler_stack, .ss_size = sizeof(handler_stack)};
  stack_t previous;
  sigaltstack(&alternate, &previous);
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
  return previous;
}

}  // namespace

bool RunOnDeepStack(const std::function<void()>& work) {
  sem_init(&finished, /*pshared=*/0, 0);
  llvm::thread worker(std::optional(kStackBytes), [&work] {
    const stack_t previous = WatchThisStack();
    work();
    sigaltstack(&previous, nullptr);  // A sanitizer frees whichever it finds.
    sem_post(&finished);
  });
  TEMP_FAILURE_RETRY(sem_wait(&finished));
  overflowed ? worker.detach() : worker.join();
  return !overflowed;
}

}  // namespace cruller::backend
