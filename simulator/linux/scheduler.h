// Runs submitted batches in order and one at a time, as the render engine does.
#pragma once

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

namespace cruller::simulator {

// A job runs on the scheduler's thread, unless a thread that waits for it gets there first. That
// saves two context switches when a program launches a small kernel and waits.
class Scheduler {
 public:
  // It should end soon after its argument turns true, and must not throw.
  using Job = std::function<void(const std::atomic<bool>& cancelled)>;

  // A job that runs for longer than a `time_limit` other than zero is cancelled.
  explicit Scheduler(std::chrono::nanoseconds time_limit);
  // Cancels what is left.
  ~Scheduler();

  // Jobs are numbered from 1.
  uint64_t Submit(Job job);
  bool IsDone(uint64_t number);
  void Wait(uint64_t number);
  // False if the time ran out.
  bool WaitFor(uint64_t number, std::chrono::nanoseconds limit);
  // Whether jobs are being cancelled because the GPU is going away, and not for their time.
  bool abandoning() const { return abandoning_; }
  // Cancels what is left after `grace`, and ends the threads. From then on each job runs as it is
  // submitted.
  void Stop(std::chrono::nanoseconds grace);

 private:
  using Lock = std::unique_lock<std::mutex>;
  friend class ProcessHooks;

  template <void (Scheduler::*kBody)()>
  bool Start(std::optional<pthread_t>& thread);
  void Serve();
  void Watch();
  void RunNext(Lock& lock);
  void RunUntil(uint64_t number, Lock& lock);
  void ForgetThreadsAfterFork();

  const std::chrono::nanoseconds time_limit_;
  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable progressed_;
  std::deque<Job> queue_;
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> done_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::atomic<bool> abandoning_ = false;
  std::optional<pthread_t> server_;
  std::optional<pthread_t> watchdog_;
  bool running_ = false;
  bool asleep_ = false;
  bool stopped_ = false;
};

}  // namespace cruller::simulator
