// A copy of a dispatch that owns all that it refers to, so that it can run later, and again.
#pragma once

#include <cstddef>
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

}  // namespace cruller::hal
