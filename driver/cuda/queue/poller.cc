#include "driver/cuda/queue/poller.h"

#include <pthread.h>

#include <chrono>
#include <mutex>
#include <system_error>
#include <utility>

#include "support/signals.h"

namespace cruller::cuda {
namespace {

// Linux adds as much again, as a timer's slack.
constexpr std::chrono::microseconds kPause(50);

}  // namespace

Poller::~Poller() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

bool Poller::Add(std::function<bool()> poll) try {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) thread_ = std::thread([this] { Serve(); });
  added_.push_back(std::move(poll));
  changed_.notify_one();
  return true;
} catch (const std::system_error&) {
  return false;
}

void Poller::Serve() {
  BlockApplicationSignals();
  pthread_setname_np(pthread_self(), "cruller-cuda");
  Polls polls;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return is_closed_ || !added_.empty() || !polls.empty(); });
      if (is_closed_) return;
      polls.splice(polls.end(), added_);
    }
    std::this_thread::sleep_for(kPause);
    polls.remove_if([](const auto& poll) { return !poll(); });
  }
}

}  // namespace cruller::cuda
