#include "driver/core/queue/stream.h"

#include <memory>
#include <tuple>
#include "driver/core/device.h"
#include "support/status.h"

namespace cruller::core {

absl::StatusOr<hal::CommandId> Stream::BeginCommand(std::span<const hal::CommandId> prerequisites) {
  if (!queue_) {
    ASSIGN_OR_RETURN(queue_, device_.hal().CreateQueue({}));
  }
  queue_->BeginCommand(++command_, prerequisites);
  return command_;
}

absl::Status Stream::Copy(const blit::Box& source, const blit::Box& destination,
                          const blit::Region& region) {
  ASSIGN_OR_RETURN(blit::Blitter * blitter, device_.GetBlitter());
  return blitter->Copy(Recorder(), source, destination, region);
}

absl::Status Stream::Convert(const blit::Box& source, const blit::Box& destination,
                             const blit::Region& region, blit::Conversion conversion) {
  ASSIGN_OR_RETURN(blit::Blitter * blitter, device_.GetBlitter());
  return blitter->Convert(Recorder(), source, destination, region, conversion);
}

absl::Status Stream::Fill(const blit::Box& destination, const blit::Region& region,
                          std::span<const std::byte> pattern) {
  ASSIGN_OR_RETURN(blit::Blitter * blitter, device_.GetBlitter());
  return blitter->Fill(Recorder(), destination, region, pattern);
}

absl::StatusOr<std::shared_ptr<hal::Fence>> Stream::Submit() {
  if (!std::exchange(has_unsubmitted_work_, false)) return nullptr;
  ASSIGN_OR_RETURN(last_fence_, queue_->Submit());
  return last_fence_;
}

absl::Status Stream::Await(hal::Fence& fence) const {
  return fence.Wait().ok() ? absl::OkStatus() : fence.StatusOf(command_);
}

absl::Status Stream::Drain() {
  absl::Status status = Submit().status();
  if (last_fence_) status.Update(Await(*std::exchange(last_fence_, nullptr)));
  return status;
}

void Stream::Abandon() {
  std::ignore = queue_.release();
  has_unsubmitted_work_ = false;
  std::construct_at(&last_fence_);
}

}  // namespace cruller::core
