// A command: work, the events that it waits for, and the event that tells how it went.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "driver/core/queue/event.h"
#include "driver/core/queue/work.h"

namespace cruller::core {

using WaitList = std::vector<std::shared_ptr<Event>>;

// On the clock of `HostNanoseconds`.
struct Profile {
  uint64_t queued_ns = 0;
  uint64_t submitted_ns = 0;
  uint64_t started_ns = 0;
  uint64_t ended_ns = 0;
};

class Command final : public Event {
 public:
  // Markers and barriers have no work.
  Command(Queue& queue, cl_command_type type, WaitList wait_list, std::unique_ptr<Work> work);

  // Valid once it is complete, if the queue profiles.
  const Profile& profile() const { return profile_; }
  void Wait() override;

 private:
  // The rest is for the queue, which calls it in this order.
  friend class Queue;

  // Whether it can be issued now, if it is first among the queue's waiting commands or if not.
  bool IsReady(bool is_first) const;
  bool holds_back_later_commands() const;
  // Whether `Issue` may block.
  bool NeedsHost() const;
  bool holds_staging() const { return work_ && work_->holds_staging(); }
  // Fails if an event in its wait list has failed.
  void InheritFailure();
  // Records the work, or does it. If it needs the host, the queue's lock is not held.
  void Issue(Stream& stream);
  void NoteSubmitted(const absl::StatusOr<std::shared_ptr<hal::Fence>>& fence);
  // Sets the final status, given how the wait for the fence went.
  void End(const absl::Status& device_status);
  // Calls the application's callbacks, and lets go of all that it used. No lock is held.
  void Settle();

  const char* Name() const;
  absl::Status RunWork(Stream& stream);
  absl::Status Conclude();

  WaitList wait_list_;
  std::unique_ptr<Work> work_;
  bool is_issued_ = false;
  absl::Status result_;
  std::shared_ptr<hal::Fence> fence_;  // Null if it has only earlier commands to wait for.

  Profile profile_;
  std::shared_ptr<hal::Timestamp> start_, end_;
};

}  // namespace cruller::core
