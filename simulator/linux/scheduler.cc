// The streamer thread, and what becomes of it when the process forks or exits.
#include "simulator/linux/scheduler.h"

#include <csignal>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>
#include "support/mutex.h"

namespace cruller::simulator {
namespace {

using namespace std::chrono_literals;

// While jobs keep coming the thread looks for them between naps, so that submitting needs no system
// call and leaves a waiter time to claim the job.
constexpr auto kNap = 200us;
constexpr int kNapsBeforeSleep = 25;

// How long queued work may delay the process's exit.
constexpr auto kExitGrace = 2s;

}  // namespace

// No job may be running while static destructors take the translator apart, and a forked child
// has none of our threads. It is never destroyed, since a driver may outlive any static object.
class ProcessHooks {
 public:
  static ProcessHooks& Get() {
    static auto* const hooks = new ProcessHooks;
    return *hooks;
  }

  void Add(Scheduler* scheduler) {
    const std::lock_guard lock(mutex_);
    schedulers_.push_back(scheduler);
  }

  void Remove(Scheduler* scheduler) {
    const std::lock_guard lock(mutex_);
    std::erase(schedulers_, scheduler);
  }

 private:
  ProcessHooks() {
    std::atexit([] { Get().AtExit(); });
    pthread_atfork([] { Get().LockAll(); }, [] { Get().UnlockAll(); }, [] { Get().InChild(); });
    WatchForForks();  // Later, since a thread may need a scheduler before it can release a file.
  }

  void AtExit() {
    const std::lock_guard lock(mutex_);
    for (Scheduler* scheduler : schedulers_) scheduler->Stop(kExitGrace);
  }

  void LockAll() {
    mutex_.lock();
    for (Scheduler* scheduler : schedulers_) scheduler->mutex_.lock();
  }

  void UnlockAll() {
    for (Scheduler* scheduler : schedulers_) scheduler->mutex_.unlock();
    mutex_.unlock();
  }

  void InChild() {
    for (Scheduler* scheduler : schedulers_) scheduler->ForgetThreadsAfterFork();
    UnlockAll();
  }

  std::mutex mutex_;
  std::vector<Scheduler*> schedulers_;
};

Scheduler::Scheduler(std::chrono::nanoseconds time_limit) : time_limit_(time_limit) {
  ProcessHooks::Get().Add(this);
}

Scheduler::~Scheduler() {
  ProcessHooks::Get().Remove(this);
  Stop(0s);
}

uint64_t Scheduler::Submit(Job job) {
  Lock lock(mutex_);
  queue_.push_back(std::move(job));
  const uint64_t number = ++submitted_;
  if (!stopped_ && time_limit_ != 0s) Start<&Scheduler::Watch>(watchdog_);
  if (stopped_ || !Start<&Scheduler::Serve>(server_)) {
    RunUntil(number, lock);
  } else if (asleep_) {
    has_work_.notify_one();
  }
  return number;
}

bool Scheduler::IsDone(uint64_t number) {
  if (done_ >= number) return true;
  has_work_.notify_one();  // The caller polls, so it will not run the job itself.
  return false;
}

void Scheduler::Wait(uint64_t number) {
  if (done_ >= number) return;
  Lock lock(mutex_);
  RunUntil(number, lock);
}

bool Scheduler::WaitFor(uint64_t number, std::chrono::nanoseconds limit) {
  if (IsDone(number)) return true;
  Lock lock(mutex_);
  return progressed_.wait_for(lock, limit, [&] { return done_ >= number; });
}

template <void (Scheduler::*kBody)()>
bool Scheduler::Start(std::optional<pthread_t>& thread) {
  if (thread) return true;
  const auto body = [](void* self) -> void* {
    pthread_setname_np(pthread_self(), "cruller-gpu");
    (static_cast<Scheduler*>(self)->*kBody)();
    return nullptr;
  };
  // The program's signals are for its own threads.
  sigset_t all, saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  if (pthread_t started; pthread_create(&started, nullptr, body, this) == 0) thread = started;
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  return thread.has_value();
}

void Scheduler::Serve() {
  Lock lock(mutex_);
  uint64_t seen = 0;
  int naps = 0;
  while (!stopped_) {
    if (seen != done_ + submitted_) naps = 0;
    seen = done_ + submitted_;
    if (!queue_.empty() && !running_) {
      RunNext(lock);
    } else if (++naps <= kNapsBeforeSleep) {
      has_work_.wait_for(lock, kNap);
    } else {
      asleep_ = true;
      has_work_.wait(lock);
      asleep_ = false;
    }
  }
}

void Scheduler::Watch() {
  Lock lock(mutex_);
  while (!stopped_) {
    const uint64_t watched = done_;
    const auto moved_on = [&] { return done_ != watched || stopped_; };
    if (!running_) {
      progressed_.wait(lock);
    } else if (!progressed_.wait_for(lock, time_limit_, moved_on)) {
      cancelled_ = true;
    }
  }
}

void Scheduler::RunNext(Lock& lock) {
  Job job = std::move(queue_.front());
  queue_.pop_front();
  running_ = true;
  cancelled_ = abandoning_.load();
  if (watchdog_) progressed_.notify_all();
  lock.unlock();
  job(cancelled_);
  job = nullptr;
  lock.lock();
  running_ = false;
  ++done_;
  progressed_.notify_all();
}

void Scheduler::RunUntil(uint64_t number, Lock& lock) {
  while (done_ < number) {
    if (running_) {
      progressed_.wait(lock);
    } else {
      RunNext(lock);
    }
  }
  if (!queue_.empty()) has_work_.notify_one();
}

void Scheduler::Stop(std::chrono::nanoseconds grace) {
  Lock lock(mutex_);
  has_work_.notify_one();
  progressed_.wait_for(lock, grace, [&] { return done_ == submitted_; });
  cancelled_ = abandoning_ = stopped_ = true;
  RunUntil(submitted_, lock);
  abandoning_ = false;
  has_work_.notify_one();
  progressed_.notify_all();
  const std::optional<pthread_t> threads[] = {std::exchange(server_, std::nullopt),
                                              std::exchange(watchdog_, std::nullopt)};
  lock.unlock();
  for (const auto& thread : threads) {
    if (thread) pthread_join(*thread, nullptr);
  }
}

void Scheduler::ForgetThreadsAfterFork() {
  // The old ones count waiters that are gone, and destroying them would block.
  std::construct_at(&has_work_);
  std::construct_at(&progressed_);
  server_ = watchdog_ = std::nullopt;
  queue_.clear();
  done_ = submitted_;
  running_ = asleep_ = false;
}

}  // namespace cruller::simulator
