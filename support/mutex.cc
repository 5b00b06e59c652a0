// A thread reads one lock, the gate, for as long as it holds any mutex, and `fork` writes it.
#include "support/mutex.h"

#include <pthread.h>

#include <ctime>

namespace cruller {
namespace {

// A waiting writer keeps new readers out, and a reader may need one of those to finish its work. So
// `fork` makes many short attempts, for two seconds in all.
constexpr long kAttemptNanoseconds = 10'000'000;
constexpr int kAttempts = 200;
constexpr long kNanosecondsPerSecond = 1'000'000'000;

pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
thread_local int held_count = 0;
thread_local int handler_depth = 0;  // The handlers may have been registered several times.
thread_local bool has_closed_gate = false;

// These change only in a child, before it can have a second thread.
uint32_t generation = 0;
bool inherited_held_lock = false;

void Enter() {
  if (held_count++ == 0 && !has_closed_gate) pthread_rwlock_rdlock(&gate);
}

void Leave() {
  if (--held_count == 0 && !has_closed_gate) pthread_rwlock_unlock(&gate);
}

void CloseGate() {
  if (handler_depth++ > 0) return;
  // A signal handler may fork while its own thread holds a mutex.
  for (int i = 0; i < kAttempts && held_count == 0 && !has_closed_gate; ++i) {
    timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_nsec += kAttemptNanoseconds;
    deadline.tv_sec += deadline.tv_nsec / kNanosecondsPerSecond;
    deadline.tv_nsec %= kNanosecondsPerSecond;
    has_closed_gate = pthread_rwlock_timedwrlock(&gate, &deadline) == 0;
  }
}

void OpenGateInParent() {
  if (--handler_depth > 0) return;
  if (has_closed_gate) pthread_rwlock_unlock(&gate);
  has_closed_gate = false;
}

void OpenGateInChild() {
  if (--handler_depth > 0) return;
  ++generation;
  inherited_held_lock |= !has_closed_gate;
  has_closed_gate = false;
  gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;  // The old one counts absent waiters.
  if (held_count > 0) pthread_rwlock_rdlock(&gate);
}

}  // namespace

void Mutex::lock() {
  Enter();
  mutex_.lock();
}

bool Mutex::try_lock() {
  Enter();
  if (mutex_.try_lock()) return true;
  Leave();
  return false;
}

void Mutex::unlock() {
  mutex_.unlock();
  Leave();
}

void WatchForForks() { pthread_atfork(CloseGate, OpenGateInParent, OpenGateInChild); }

uint32_t ForkGeneration() { return generation; }

bool InheritedHeldLock() { return inherited_held_lock; }

// The linker sends here the locking that the compiler puts around a static variable's initialiser.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
int __real___cxa_guard_acquire(void* guard);
void __real___cxa_guard_release(void* guard);
void __real___cxa_guard_abort(void* guard);

int __wrap___cxa_guard_acquire(void* guard) {
  Enter();
  const int must_initialize = __real___cxa_guard_acquire(guard);
  if (!must_initialize) Leave();
  return must_initialize;
}

void __wrap___cxa_guard_release(void* guard) {
  __real___cxa_guard_release(guard);
  Leave();
}

void __wrap___cxa_guard_abort(void* guard) {
  __real___cxa_guard_abort(guard);
  Leave();
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace cruller
