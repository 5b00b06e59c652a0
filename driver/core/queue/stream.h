// A device's queue, which remembers what it has yet to submit and to finish.
#pragma once

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "driver/blit/blitter.h"
#include "driver/hal/queue.h"

namespace cruller::core {

class Device;

// One thread uses a stream at a time.
class Stream {
 public:
  Stream(Device& device, std::unique_ptr<hal::Queue> queue)
      : device_(device), queue_(std::move(queue)) {}

  Device& device() const { return device_; }

  absl::Status Launch(const hal::Dispatch& dispatch) { return Recorder().Record(dispatch); }
  absl::Status Copy(const blit::Box& source, const blit::Box& destination,
                    const blit::Region& region);
  absl::Status Convert(const blit::Box& source, const blit::Box& destination,
                       const blit::Region& region, blit::Conversion conversion);
  absl::Status Fill(const blit::Box& destination, const blit::Region& region,
                    std::span<const std::byte> pattern);
  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() {
    return Recorder().RecordTimestamp();
  }

  // The fence is null if nothing was recorded since the last call.
  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit();
  // Waits for everything recorded so far.
  absl::Status Drain();
  // Says that all submitted work has been waited for, so that `Drain` repeats no old error.
  void NoteFinished() { last_fence_ = nullptr; }

 private:
  hal::Queue& Recorder() {
    has_unsubmitted_work_ = true;
    return *queue_;
  }

  Device& device_;
  std::unique_ptr<hal::Queue> queue_;
  bool has_unsubmitted_work_ = false;
  std::shared_ptr<hal::Fence> last_fence_;
};

}  // namespace cruller::core
