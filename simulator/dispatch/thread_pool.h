// Host threads that lend a hand with one job at a time.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"

namespace cruller::simulator {

// The threads start when they are first needed, and take no signals.
class ThreadPool {
 public:
  ~ThreadPool();

  // The cores that this process may use.
  static int CoreCount();

  // Calls job(0), while each helper that gets there before that returns calls job(n) with an n of
  // its own, below `workers`. Then waits for those. So a job shares out its work as it goes, and
  // still finishes if no helper comes, as in the child of a fork.
  void Run(int workers, absl::FunctionRef<void(int)> job);

 private:
  void StartHelpers(int count);
  void Help();

  std::vector<pthread_t> helpers_;
  pid_t process_ = 0;  // The one that the helpers run in.

  absl::Mutex mutex_;
  const absl::FunctionRef<void(int)>* job_ = nullptr;
  int next_worker_ = 0;
  int workers_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
};

}  // namespace cruller::simulator
