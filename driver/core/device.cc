#include "driver/core/device.h"

#include <chrono>

#include "driver/core/error.h"
#include "support/status.h"

namespace cruller::core {

absl::StatusOr<blit::Blitter*> Device::GetBlitter() {
  const std::lock_guard lock(blitter_mutex_);
  if (!blitter_) {
    ASSIGN_OR_RETURN(blitter_, blit::Blitter::Create(*hal_));
  }
  return blitter_.get();
}

absl::Status Device::RunNow(absl::FunctionRef<absl::Status(Stream&)> work) {
  const std::lock_guard lock(stream_mutex_);
  if (!stream_) {
    ASSIGN_OR_RETURN(auto queue, hal_->CreateQueue());
    stream_ = std::make_unique<Stream>(*this, std::move(queue));
  }
  absl::Status status = CatchExceptions([&] { return work(*stream_); });
  status.Update(stream_->Drain());
  if (!status.ok()) stream_ = nullptr;  // A queue that faulted may be of no more use.
  return status;
}

uint64_t HostNanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace cruller::core
