// Zeroes a new resource in the first stream that uses it, so that making one never waits.
#pragma once

#include <atomic>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "driver/cuda/context.h"
#include "support/mutex.h"

namespace cruller::cuda {

// Any thread may use it.
class DeferredClear {
 public:
  explicit DeferredClear(const Context& context) : context_(context), event_(context) {}

  // Orders what `stream` gets next after the clearing. The first time, `clear` records that in
  // `stream`. The context must be current.
  absl::Status Precede(StreamHandle stream, absl::FunctionRef<absl::Status()> clear);

 private:
  const Context& context_;
  std::atomic<StreamHandle> stream_ = {};  // The one that has the clearing.
  std::atomic<bool> has_finished_ = false;

  Mutex mutex_;
  OwnedEvent event_;  // Follows the clearing.
};

}  // namespace cruller::cuda
