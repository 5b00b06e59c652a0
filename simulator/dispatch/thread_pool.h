// Host threads that lend a hand with one job at a time.
#pragma once

#include <memory>

#include "absl/functional/function_ref.h"

namespace cruller::simulator {

// The threads start when they are first needed, again after a fork, and take no signals.
class ThreadPool {
 public:
  ThreadPool();
  ~ThreadPool();

  // The cores that this process may use.
  static int CoreCount();

  // Calls job(0), while each helper that gets there before that returns calls job(n) with an n of
  // its own, below `workers`. Then waits for those. So a job shares out its work as it goes, and
  // still finishes if no helper comes. A job must not throw.
  void Run(int workers, absl::FunctionRef<void(int)> job);

 private:
  class Crew;

  void ForgetParentsCrew();

  std::unique_ptr<Crew> crew_;
};

}  // namespace cruller::simulator
