#include "driver/core/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace cruller::core {
namespace {

constexpr std::chrono::seconds kIdleLifetime{10};
// A thread that is still busy after so long is waiting for a device, and holds no lock.
constexpr std::chrono::milliseconds kForkGrace{100};

thread_local bool is_worker = false;

class Workers {
 public:
  // Never destroyed, since static destructors may call the driver. A forked child has none of its
  // parent's threads, so it starts afresh.
  static Workers& Get() {
    static Workers* workers = [] {
      Workers* const first = new Workers;
      pthread_atfork([] { Get().AwaitRest(); }, nullptr, [] { workers = new Workers; });
      return first;
    }();
    return *workers;
  }

  void Run(std::function<void()> task) {
    {
      const std::lock_guard lock(mutex_);
      if (idle_threads_ == tasks_.size()) {
        std::thread([this] { Serve(); }).detach();
        ++idle_threads_;
      }
      tasks_.push_back(std::move(task));
      ++unfinished_tasks_;
    }
    has_task_.notify_one();
  }

 private:
  // So that a fork does not copy a lock which a thread takes on its way to rest.
  void AwaitRest() {
    std::unique_lock lock(mutex_);
    rested_.wait_for(lock, kForkGrace, [this] { return unfinished_tasks_ <= is_worker; });
  }

  void Serve() {
    is_worker = true;
    BlockApplicationSignals();
    pthread_setname_np(pthread_self(), "cruller");
    std::unique_lock lock(mutex_);
    while (has_task_.wait_for(lock, kIdleLifetime, [this] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_threads_;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      ++idle_threads_;
      --unfinished_tasks_;
      rested_.notify_all();
    }
    --idle_threads_;
  }

  // Faults stay unblocked: a managed runtime's callback may rely on them.
  static void BlockApplicationSignals() {
    sigset_t signals;
    sigfillset(&signals);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&signals, fault);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  }

  std::mutex mutex_;
  std::condition_variable has_task_, rested_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_threads_ = 0;  // Never fewer than the tasks.
  int unfinished_tasks_ = 0;
};

// The helpers of one `RunInParallel`. Waking a thread can take as long as copying a megabyte, so
// helpers wake one another, and the caller does not wait for those that come too late.
class Team : public std::enable_shared_from_this<Team> {
 public:
  Team(int vacancies, absl::FunctionRef<void()> share) : vacancies_(vacancies), share_(share) {}

  void Recruit() {
    if (vacancies_.fetch_sub(1) <= 0) return;
    try {
      Workers::Get().Run([team = shared_from_this()] { team->Help(); });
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

bool RunInBackground(std::function<void()> task) {
  try {
    Workers::Get().Run(std::move(task));
    return true;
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
