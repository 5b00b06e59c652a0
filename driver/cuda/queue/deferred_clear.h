// Zeroes a new resource in the first stream that uses it, so that making one never waits.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "driver/cuda/context.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Stream;

// Any thread may use it.
class DeferredClear {
 public:
  explicit DeferredClear(const Context& context) : context_(context), event_(context) {}

  // Orders what `stream` gets next after the clearing. The first time, `clear` records that in
  // `stream`. The context must be current.
  absl::Status Precede(Stream& stream, absl::FunctionRef<absl::Status()> clear);

 private:
  absl::Status Follow(Stream& stream);

  const Context& context_;
  std::atomic<const Stream*> first_address_ = nullptr;  // For comparing without the lock.
  std::atomic<bool> has_finished_ = false;

  Mutex mutex_;
  std::weak_ptr<Stream> first_;  // The one that has the clearing.
  uint64_t serial_ = 0;          // Of its submission there.
  OwnedEvent event_;             // Follows it, if another stream has had to wait.
};

}  // namespace cruller::cuda
