// One queue's steps from their submission on: which are left, and which have failed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "driver/hal/queue.h"
#include "driver/i915/queue/step.h"

namespace cruller::i915 {

// Steps end in order. Nothing here needs memory but the text of an error, so a lack of it never
// loses track of one. The scheduler's lock guards a timeline.
class Timeline {
 public:
  bool is_empty() const { return steps_.empty(); }
  bool HasPassed(Position position) const { return is_empty() || steps_.begin()->first > position; }
  // The first among the steps after `after`, up to and including `last`.
  absl::Status FirstFailure(Position after, Position last) const;

  // Takes them all.
  void Append(Steps& steps);

  // Ends the steps at the front that depend on a failed command.
  void CancelDependants();
  // The first step with groups that are not submitted, or null if there is none that can be yet.
  Step* Next();
  // Forgets what was submitted and has not finished, so that it is submitted again.
  void Rewind();

  // The GPU has run these groups of a step.
  void Finish(Step& step, GroupIndex first, GroupIndex end);
  void Fail(Step& step, const absl::Status& failure);
  void FailAll(const absl::Status& failure);

  // For the scheduler.
  hal::Priority priority = hal::Priority::kNormal;
  bool is_scheduled = false;
  size_t steps_to_run_alone = 0;  // To find out which of them Linux refuses.

 private:
  bool HasFailed(hal::CommandId command) const;
  bool DependsOnFailure(const Steps::value_type& step) const;
  void FailFront(absl::Status failure);
  void FailStepsBefore(const Step& step);

  Steps steps_;
  Steps::iterator next_ = steps_.end();
  Steps failed_;
};

// A status that is made even if there is no memory for its text.
absl::Status StatusOrEmpty(absl::StatusCode code, const char* text);

}  // namespace cruller::i915
