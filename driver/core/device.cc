#include "driver/core/device.h"

#include <chrono>

#include "driver/core/error.h"
#include "support/status.h"

namespace cruller::core {
namespace {

constexpr size_t kMaxIdleStreams = 4;

}  // namespace

absl::StatusOr<blit::Blitter*> Device::GetBlitter() {
  const std::lock_guard lock(blitter_mutex_);
  if (!blitter_) {
    ASSIGN_OR_RETURN(blitter_, blit::Blitter::Create(*hal_));
  }
  return blitter_.get();
}

absl::Status Device::RunNow(absl::FunctionRef<absl::Status(Stream&)> work) {
  std::list<Stream> taken;
  std::unique_lock lock(stream_mutex_);
  if (!idle_streams_.empty()) taken.splice(taken.end(), idle_streams_, idle_streams_.begin());
  lock.unlock();
  if (taken.empty()) taken.emplace_back(*this, nullptr);
  Stream& stream = taken.front();
  RETURN_IF_ERROR(stream.BeginCommand().status());
  absl::Status status = CatchExceptions([&] { return work(stream); });
  status.Update(stream.Drain());
  RETURN_IF_ERROR(status);  // A queue that faulted may be of no more use.
  const std::lock_guard relock(stream_mutex_);
  if (idle_streams_.size() < kMaxIdleStreams) idle_streams_.splice(idle_streams_.begin(), taken);
  return absl::OkStatus();
}

uint64_t HostNanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace cruller::core
