// Puts CUDA's events, which know only the time between them, on the host's steady clock.
#pragma once

#include <memory>
#include <mutex>

#include "driver/cuda/context.h"
#include "driver/hal/queue.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Clock {
 public:
  // An event whose time on the host is known.
  struct Anchor;

  explicit Clock(const Context& context) : context_(context) {}

  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp(StreamHandle stream);

 private:
  absl::StatusOr<std::shared_ptr<const Anchor>> RecentAnchor();

  const Context& context_;
  Mutex mutex_;
  std::shared_ptr<const Anchor> anchor_;
};

}  // namespace cruller::cuda
