// Starts, wakes and ends the pool's threads.
#include "simulator/dispatch/thread_pool.h"

#include <sched.h>
#include <unistd.h>

#include <csignal>

namespace cruller::simulator {

ThreadPool::~ThreadPool() {
  if (process_ != getpid()) return;
  {
    absl::MutexLock lock(&mutex_);
    stopping_ = true;
  }
  for (pthread_t helper : helpers_) pthread_join(helper, nullptr);
}

int ThreadPool::CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ThreadPool::StartHelpers(int count) {
  if (process_ != getpid()) helpers_.clear();
  process_ = getpid();
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  const auto start = [](void* pool) -> void* {
    static_cast<ThreadPool*>(pool)->Help();
    return nullptr;
  };
  for (pthread_t helper; std::ssize(helpers_) < count; helpers_.push_back(helper)) {
    if (pthread_create(&helper, nullptr, start, this) != 0) break;
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
}

void ThreadPool::Help() {
  const auto wanted = [this] { return stopping_ || next_worker_ < workers_; };
  absl::MutexLock lock(&mutex_);
  for (mutex_.Await(absl::Condition(&wanted)); !stopping_; mutex_.Await(absl::Condition(&wanted))) {
    const int worker = next_worker_++;
    const absl::FunctionRef<void(int)> job = *job_;
    ++busy_;
    mutex_.Unlock();
    job(worker);
    mutex_.Lock();
    --busy_;
    workers_ = 0;  // There is no work left to share.
  }
}

void ThreadPool::Run(int workers, absl::FunctionRef<void(int)> job) {
  if (workers <= 1) return job(0);
  if (std::ssize(helpers_) < workers - 1) StartHelpers(workers - 1);
  {
    absl::MutexLock lock(&mutex_);
    job_ = &job;
    next_worker_ = 1;
    workers_ = workers;
  }
  job(0);
  const auto idle = [this] { return busy_ == 0; };
  absl::MutexLock lock(&mutex_);
  workers_ = 0;
  mutex_.Await(absl::Condition(&idle));
}

}  // namespace cruller::simulator
