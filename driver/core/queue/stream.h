// A device's queue, which remembers what it has yet to submit and to finish.
#pragma once

#include <memory>
#include <utility>

#include <span>
#include "absl/status/statusor.h"
#include "driver/blit/blitter.h"
#include "driver/hal/queue.h"

namespace cruller::core {

class Device;

// One thread uses a stream at a time.
class Stream {
 public:
  // Without a queue, the first command makes one.
  Stream(Device& device, std::unique_ptr<hal::Queue> queue)
      : device_(device), queue_(std::move(queue)) {}

  Device& device() const { return device_; }

  // What is recorded from here to the next call is one command, and its errors are its own.
  absl::StatusOr<hal::CommandId> BeginCommand(std::span<const hal::CommandId> prerequisites = {});

  absl::Status Launch(const hal::Dispatch& dispatch) { return Recorder().Record(dispatch); }
  absl::Status Replay(const std::shared_ptr<hal::Recording>& recording) {
    return Recorder().Replay(recording);
  }
  absl::Status Copy(const blit::Box& source, const blit::Box& destination,
                    const blit::Region& region);
  absl::Status Convert(const blit::Box& source, const blit::Box& destination,
                       const blit::Region& region, blit::Conversion conversion);
  absl::Status Fill(const blit::Box& destination, const blit::Region& region,
                    std::span<const std::byte> pattern);
  absl::Status Transfer(const hal::BufferRef& source, const hal::BufferRef& destination,
                        uint64_t size_bytes) {
    return Recorder().RecordTransfer(source, destination, size_bytes);
  }
  absl::Status Update(std::span<const std::byte> bytes, const hal::BufferRef& destination) {
    return Recorder().RecordUpdate(bytes, destination);
  }
  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() {
    return Recorder().RecordTimestamp();
  }

  // The fence is null if nothing was recorded since the last call.
  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit();
  // These wait for a fence, or for everything recorded so far. They return how the current command
  // has fared.
  absl::Status Await(hal::Fence& fence) const;
  absl::Status Drain();
  // Says that all submitted work has been waited for, so that `Drain` need not.
  void NoteFinished() { last_fence_ = nullptr; }
  // For a forked child, in which the device's queue may be in the middle of anything. The next
  // command starts another.
  void Abandon();

 private:
  hal::Queue& Recorder() {
    has_unsubmitted_work_ = true;
    return *queue_;
  }

  Device& device_;
  std::unique_ptr<hal::Queue> queue_;
  hal::CommandId command_ = 0;
  bool has_unsubmitted_work_ = false;
  std::shared_ptr<hal::Fence> last_fence_;
};

}  // namespace cruller::core
