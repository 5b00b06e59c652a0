#include "driver/cuda/queue/deferred_clear.h"

#include <mutex>
#include <utility>

#include "driver/cuda/queue/stream.h"
#include "support/status.h"

namespace cruller::cuda {

absl::Status DeferredClear::Precede(Stream& stream, absl::FunctionRef<absl::Status()> clear) {
  // A stream is idle when it is destroyed, so this holds too for a later one at the same address.
  if (first_address_ == &stream || has_finished_) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  if (first_address_ != nullptr) return Follow(stream);
  RETURN_IF_ERROR(clear());
  first_ = stream.weak_from_this();
  serial_ = stream.in_flight().NextSerial();
  first_address_ = &stream;
  return absl::OkStatus();
}

// As a rule, another stream gets the resource only after a command that used it has ended.
absl::Status DeferredClear::Follow(Stream& stream) {
  const Library& cuda = context_.library();
  const std::shared_ptr<Stream> first = first_.lock();
  has_finished_ = !first || first->in_flight().HasFinished(serial_);
  if (has_finished_) return absl::OkStatus();
  if (event_.get() == EventHandle{}) {
    RETURN_IF_ERROR(first->Call([&](StreamHandle handle) -> absl::Status {
      ASSIGN_OR_RETURN(OwnedEvent event, RecordEvent(context_, handle, kEventDisableTiming));
      std::swap(*event_.receive(), *event.receive());
      return absl::OkStatus();
    }));
  }
  return stream.Call([&](StreamHandle handle) {
    return CUDA_CALL(cuda, cuStreamWaitEvent, handle, event_.get(), 0);
  });
}

}  // namespace cruller::cuda
