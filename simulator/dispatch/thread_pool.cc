// Starts, wakes and ends the pool's threads.
#include "simulator/dispatch/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <tuple>
#include <vector>

namespace cruller::simulator {

// The helpers of one process.
class ThreadPool::Crew {
 public:
  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wanted_.notify_all();
    for (pthread_t helper : helpers_) pthread_join(helper, nullptr);
  }

  bool is_parents() const { return process_ != getpid(); }

  void Run(int workers, absl::FunctionRef<void(int)> job) {
    if (std::ssize(helpers_) < workers - 1) StartHelpers(workers - 1);
    std::unique_lock lock(mutex_);
    job_ = &job;
    next_worker_ = 1;
    workers_ = workers;
    lock.unlock();
    wanted_.notify_one();
    job(0);
    lock.lock();
    workers_ = 0;
    idle_.wait(lock, [this] { return busy_ == 0; });
  }

 private:
  void StartHelpers(int count) {
    helpers_.reserve(count);
    sigset_t all;
    sigset_t callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const auto start = [](void* crew) -> void* {
      static_cast<Crew*>(crew)->Help();
      return nullptr;
    };
    for (pthread_t helper; std::ssize(helpers_) < count; helpers_.push_back(helper)) {
      if (pthread_create(&helper, nullptr, start, this) != 0) break;
    }
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  }

  void Help() {
    std::unique_lock lock(mutex_);
    while (true) {
      wanted_.wait(lock, [this] { return stopping_ || next_worker_ < workers_; });
      if (stopping_) return;
      const int worker = next_worker_++;
      const absl::FunctionRef<void(int)> job = *job_;
      ++busy_;
      lock.unlock();
      // Each wakes two more, so that a short job does not pay for waking them all.
      wanted_.notify_one();
      wanted_.notify_one();
      job(worker);
      lock.lock();
      workers_ = 0;  // There is no work left to share.
      if (--busy_ == 0) idle_.notify_one();
    }
  }

  const pid_t process_ = getpid();
  std::vector<pthread_t> helpers_;

  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable idle_;
  const absl::FunctionRef<void(int)>* job_ = nullptr;
  int next_worker_ = 0;
  int workers_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
};

ThreadPool::ThreadPool() = default;
ThreadPool::~ThreadPool() { ForgetParentsCrew(); }

int ThreadPool::CoreCount() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Destroying it would wait for threads that this process does not have.
void ThreadPool::ForgetParentsCrew() {
  if (crew_ != nullptr && crew_->is_parents()) std::ignore = crew_.release();
}

void ThreadPool::Run(int workers, absl::FunctionRef<void(int)> job) {
  if (workers <= 1) return job(0);
  ForgetParentsCrew();
  if (crew_ == nullptr) crew_ = std::make_unique<Crew>();
  crew_->Run(workers, job);
}

}  // namespace cruller::simulator
