#include "driver/cuda/memory/deferred_clear.h"

#include <mutex>

#include "support/status.h"

namespace cruller::cuda {

absl::Status DeferredClear::Precede(StreamHandle stream, absl::FunctionRef<absl::Status()> clear) {
  // A stream is idle when it is destroyed, so this holds too for a later one with the same handle.
  if (stream_ == stream || has_finished_) return absl::OkStatus();
  const Library& cuda = context_.library();
  const std::lock_guard lock(mutex_);
  if (stream_ != StreamHandle{}) {
    has_finished_ = cuda.cuEventQuery(event_.get()) == Result::kSuccess;
    if (has_finished_) return absl::OkStatus();
    return CUDA_CALL(cuda, cuStreamWaitEvent, stream, event_.get(), 0);
  }
  if (event_.get() == EventHandle{}) {
    RETURN_IF_ERROR(CUDA_CALL(cuda, cuEventCreate, event_.receive(), kEventDisableTiming));
  }
  RETURN_IF_ERROR(clear());
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuEventRecord, event_.get(), stream));
  stream_ = stream;
  return absl::OkStatus();
}

}  // namespace cruller::cuda
