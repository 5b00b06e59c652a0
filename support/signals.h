// Keeps an application's signals away from the driver's threads.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <initializer_list>

namespace cruller {

// For the calling thread. Faults stay unblocked: a managed runtime's callback may rely on them.
inline void BlockApplicationSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace cruller
