// A copy of a dispatch that owns all that it refers to, so that it can run later, and again.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "driver/hal/queue.h"

namespace cruller::hal {

class RecordedDispatch {
 public:
  explicit RecordedDispatch(const Dispatch& dispatch);
  RecordedDispatch(const RecordedDispatch&) = delete;
  RecordedDispatch& operator=(const RecordedDispatch&) = delete;

  const Dispatch& get() const { return dispatch_; }

 private:
  Dispatch dispatch_;  // Its spans point into the rest.
  absl::InlinedVector<Argument, 6> arguments_;
  absl::InlinedVector<std::byte, 96> values_;
  std::vector<std::shared_ptr<Memory>> indirect_;
};

using RecordedDispatches = std::deque<RecordedDispatch>;

// A queue that runs nothing, and only keeps the dispatches that it is given.
class Recorder final : public Queue {
 public:
  explicit Recorder(RecordedDispatches& dispatches) : dispatches_(dispatches) {}

  absl::Status Record(const Dispatch& dispatch) override {
    dispatches_.emplace_back(dispatch);
    return absl::OkStatus();
  }
  absl::Status Replay(const std::shared_ptr<Recording>&) override { return Refusal(); }
  absl::StatusOr<std::shared_ptr<Timestamp>> RecordTimestamp() override { return Refusal(); }
  absl::StatusOr<std::shared_ptr<Fence>> Submit() override { return Refusal(); }

 private:
  static absl::Status Refusal() { return absl::InternalError("only dispatches can be replayed"); }

  RecordedDispatches& dispatches_;
};

}  // namespace cruller::hal
