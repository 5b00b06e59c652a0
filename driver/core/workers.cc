#include "driver/core/workers.h"

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include <algorithm>
#include <list>
#include "absl/cleanup/cleanup.h"
#include "support/mutex.h"
#include "support/signals.h"

namespace cruller::core {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kIdleLifetime{10};
constexpr size_t kMaxWaitingTasks = 8;
// Beside those that wait: for callbacks, and for copying on the host.
constexpr int kMinWorkingThreads = 4;
constexpr int kMaxWorkingThreads = 16;
// Unfinished tasks are all called again after a pause, which grows with their number so that
// polling takes only a small part of a processor.
constexpr std::chrono::microseconds kLeastPause{1000};
constexpr std::chrono::microseconds kPausePerTask{50};

class Workers {
 public:
  // Never destroyed, since static destructors may call the driver. A forked child has none of its
  // parent's threads, so it starts afresh.
  static Workers& Get() {
    static std::atomic<Workers*> current = nullptr;
    Workers* workers = current;
    if (workers && workers->fork_generation_ == ForkGeneration()) return *workers;
    auto fresh = std::make_unique<Workers>();
    return current.compare_exchange_strong(workers, fresh.get()) ? *fresh.release() : *workers;
  }

  bool Run(BackgroundTask task, bool wants_to_wait) {
    Tasks node;
    node.push_back({std::move(task), wants_to_wait});
    {
      const std::lock_guard lock(mutex_);
      if (threads_ - busy_threads_ <= due_.size()) StartThread();
      if (threads_ == 0) return false;
      due_.splice(due_.end(), node);
    }
    has_task_.notify_one();
    return true;
  }

 private:
  struct Task {
    BackgroundTask function;
    bool wants_to_wait;
  };
  using Tasks = std::list<Task>;
  using Lock = std::unique_lock<std::mutex>;

  void StartThread() try {
    if (threads_ == max_threads_) return;
    std::thread([this] { Serve(); }).detach();
    ++threads_;
  } catch (const std::exception&) {
    // The threads that there are take turns.
  }

  void Serve() {
    BlockApplicationSignals();
    pthread_setname_np(pthread_self(), "cruller");
    Lock lock(mutex_);
    while (AwaitTask(lock)) {
      Tasks taken;
      taken.splice(taken.end(), due_, due_.begin());
      // This task may take long, and another thread must see to the rest meanwhile.
      if (!due_.empty() || !paused_.empty()) {
        if (threads_ == busy_threads_ + 1) StartThread();
        has_task_.notify_one();
      }
      const bool may_wait = taken.front().wants_to_wait && waiting_tasks_ < kMaxWaitingTasks;
      waiting_tasks_ += may_wait;
      ++busy_threads_;
      lock.unlock();
      if (taken.front().function(may_wait)) taken.clear();
      lock.lock();
      --busy_threads_;
      waiting_tasks_ -= may_wait;
      if (!taken.empty() && paused_.empty()) pause_start_ = Clock::now();
      paused_.splice(paused_.end(), taken);
    }
    --threads_;
  }

  // Returns false if the thread has been idle for its lifetime.
  bool AwaitTask(Lock& lock) {
    const Clock::time_point retirement = Clock::now() + kIdleLifetime;
    while (true) {
      const Clock::time_point now = Clock::now();
      const Clock::time_point pause_end =
          pause_start_ + kLeastPause + kPausePerTask * std::ssize(paused_);
      if (now >= pause_end) due_.splice(due_.end(), paused_);
      if (!due_.empty()) return true;
      if (paused_.empty() && now >= retirement) return false;
      has_task_.wait_until(lock, paused_.empty() ? retirement : pause_end);
    }
  }

  const uint32_t fork_generation_ = ForkGeneration();
  const size_t max_threads_ =
      kMaxWaitingTasks + std::clamp(ProcessorCount(), kMinWorkingThreads, kMaxWorkingThreads);

  std::mutex mutex_;  // No child uses it.
  std::condition_variable has_task_;
  Tasks due_, paused_;
  Clock::time_point pause_start_;
  size_t threads_ = 0;
  size_t busy_threads_ = 0;
  size_t waiting_tasks_ = 0;
};

// The helpers of one `RunInParallel`. Waking a thread can take as long as copying a megabyte, so
// helpers wake one another, and the caller does not wait for those that come too late.
class Team : public std::enable_shared_from_this<Team> {
 public:
  Team(int vacancies, absl::FunctionRef<void()> share) : vacancies_(vacancies), share_(share) {}

  void Recruit() {
    if (vacancies_.fetch_sub(1) <= 0) return;
    try {
      Workers::Get().Run([team = shared_from_this()](bool) { return team->Help(), true; },
                         /*wants_to_wait=*/false);
    } catch (const std::exception&) {
      // The others do its part.
    }
  }

  void Disband() {
    std::unique_lock lock(mutex_);
    is_disbanded_ = true;
    finished_.wait(lock, [this] { return helping_ == 0; });
  }

 private:
  void Help() {
    std::unique_lock lock(mutex_);
    if (is_disbanded_) return;
    ++helping_;
    lock.unlock();
    Recruit();
    Recruit();
    share_();
    lock.lock();
    if (--helping_ == 0) finished_.notify_one();
  }

  std::atomic<int> vacancies_;
  const absl::FunctionRef<void()> share_;
  std::mutex mutex_;
  std::condition_variable finished_;
  int helping_ = 0;
  bool is_disbanded_ = false;
};

}  // namespace

bool RunInBackground(BackgroundTask task) {
  try {
    return Workers::Get().Run(std::move(task), /*wants_to_wait=*/true);
  } catch (const std::exception&) {
    return false;
  }
}

void RunInParallel(int threads, absl::FunctionRef<void()> share) {
  if (threads <= 1) return share();
  const auto team = std::make_shared<Team>(threads - 1, share);
  const absl::Cleanup disband = [&] { team->Disband(); };
  team->Recruit();
  share();
}

int ProcessorCount() {
  static const int count = [] {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : CPU_SETSIZE;
  }();
  return count;
}

}  // namespace cruller::core
