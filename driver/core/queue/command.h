// A command: work, the events that it waits for, and the event that tells how it went.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "driver/core/queue/event.h"
#include "driver/core/queue/schedule.h"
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
  // Why it failed, once it has ended.
  const absl::Status& result() const { return result_; }
  void Wait() override;

 private:
  // The rest is for the queue, which calls it in this order.
  friend class Queue;
  friend class Schedule;

  // A marker or barrier with no wait list stands for all the commands before it.
  bool waits_for_all() const;
  // Whether `Issue` may block.
  bool NeedsHost() const;
  bool HasPoisonedInput() const { return work_ && !work_->FindPoisonedInput().ok(); }
  bool holds_staging() const { return work_ && work_->holds_staging(); }
  // Fails if an event in its wait list has failed, or if it reads what a failure has spoiled.
  void InheritFailure();
  // Records the work, or does it. If it needs the host, the queue's lock is not held.
  void Issue(Stream& stream);
  void NoteSubmitted(const absl::StatusOr<std::shared_ptr<hal::Fence>>& fence);
  // Sets the final status, given how it went on the device.
  void End(const absl::Status& device_status);
  // Calls the application's callbacks, and lets go of all that it used. No lock is held.
  void Settle();

  const char* Name() const;
  // Only the first failure counts.
  void Fail(const absl::Status& status);
  void FailBecauseOf(const absl::Status& cause, cl_int code, const char* relation);
  absl::Status RunWork(Stream& stream);
  absl::Status ReadTimes();

  WaitList wait_list_;
  std::unique_ptr<Work> work_;
  Schedule::Entry schedule_entry_;
  hal::CommandId id_ = 0;              // In the stream, once it has been recorded there.
  std::shared_ptr<hal::Fence> fence_;  // Null if it has only earlier commands to wait for.

  absl::Status result_;
  // The first failure of the chain that led to this one. There is none if the application ended the
  // chain itself, through a user event, and then nothing is poisoned.
  absl::Status cause_;
  uint64_t unseen_period_ = 0;  // See `Queue::Failures`.

  Profile profile_;
  std::shared_ptr<hal::Timestamp> start_, end_;
};

}  // namespace cruller::core
