// Keeps what a stream's submitted commands use until a fence shows that they have finished.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "support/mutex.h"

namespace cruller::cuda {

// Submissions have serial numbers, from 1. Any thread may use it.
class InFlight {
 public:
  using Resources = std::vector<std::shared_ptr<const void>>;

  // Returns the submission's number.
  uint64_t Add(Resources resources) {
    const std::lock_guard lock(mutex_);
    submissions_.push_back(std::move(resources));
    return released_count_ + submissions_.size();
  }

  uint64_t NextSerial() {
    const std::lock_guard lock(mutex_);
    return released_count_ + submissions_.size() + 1;
  }

  bool HasFinished(uint64_t serial) {
    const std::lock_guard lock(mutex_);
    return serial <= released_count_;
  }

  void ReleaseThrough(uint64_t serial) {
    std::vector<Resources> finished;  // Freed outside the lock, since freeing waits for the GPU.
    const std::lock_guard lock(mutex_);
    for (; released_count_ < serial; ++released_count_) {
      finished.push_back(std::move(submissions_.front()));
      submissions_.pop_front();
    }
  }

 private:
  Mutex mutex_;
  std::deque<Resources> submissions_;
  uint64_t released_count_ = 0;
};

}  // namespace cruller::cuda
