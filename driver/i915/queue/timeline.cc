// Keeps a failure to its own command and those that depend on it.
#include "driver/i915/queue/timeline.h"

#include <algorithm>
#include <new>
#include <utility>

namespace cruller::i915 {
namespace {

// Linux's watchdog lets the batches behind a cancelled one run, and before 5.1 so did a reset.
absl::Status Overtaken() {
  return StatusOrEmpty(absl::StatusCode::kAborted,
                       "Linux dropped the command along with another, and ran later ones");
}

}  // namespace

absl::Status StatusOrEmpty(absl::StatusCode code, const char* text) try {
  return {code, text};
} catch (const std::bad_alloc&) {
  return {code, ""};
}

absl::Status Timeline::FirstFailure(Position after, Position last) const {
  const auto first = failed_.upper_bound(after);
  return first == failed_.end() || first->first > last ? absl::OkStatus() : first->second.failure;
}

void Timeline::Append(Steps& steps) {
  while (!steps.empty()) {
    const auto added = steps_.insert(steps_.end(), steps.extract(steps.begin()));
    if (next_ == steps_.end()) next_ = added;
  }
}

bool Timeline::HasFailed(hal::CommandId command) const {
  const auto first = failed_.lower_bound({.command = command});
  return command != 0 && first != failed_.end() && first->first.command == command;
}

bool Timeline::DependsOnFailure(const Steps::value_type& step) const {
  return !failed_.empty() &&
         (HasFailed(step.first.command) ||
          std::ranges::any_of(step.second.prerequisites, [&](auto id) { return HasFailed(id); }));
}

void Timeline::CancelDependants() {
  while (!is_empty() && DependsOnFailure(*steps_.begin())) {
    const Step& front = steps_.begin()->second;
    if (front.submitted_groups != front.finished_groups) return;
    FailFront(StatusOrEmpty(absl::StatusCode::kCancelled, "it depends on a command that failed"));
  }
}

Step* Timeline::Next() {
  while (next_ != steps_.end() &&
         next_->second.submitted_groups == CountGroups(next_->second.box)) {
    ++next_;
  }
  return next_ == steps_.end() || DependsOnFailure(*next_) ? nullptr : &next_->second;
}

void Timeline::Rewind() {
  for (auto& [position, step] : steps_) {
    if (step.submitted_groups == 0) break;
    step.submitted_groups = step.finished_groups;
  }
  next_ = steps_.begin();
}

void Timeline::Finish(Step& step, GroupIndex first, GroupIndex end) {
  if (!step.failure.ok()) return;
  FailStepsBefore(step);
  if (step.finished_groups != first) return FailFront(Overtaken());
  step.finished_groups = end;
  if (end != CountGroups(step.box)) return;
  if (next_ == steps_.begin()) ++next_;
  steps_.erase(steps_.begin());
}

void Timeline::Fail(Step& step, const absl::Status& failure) {
  if (!step.failure.ok()) return;
  FailStepsBefore(step);
  FailFront(failure);
}

void Timeline::FailAll(const absl::Status& failure) {
  while (!is_empty()) FailFront(failure);
}

void Timeline::FailStepsBefore(const Step& step) {
  while (&steps_.begin()->second != &step) FailFront(Overtaken());
}

void Timeline::FailFront(absl::Status failure) {
  if (next_ == steps_.begin()) ++next_;
  Step& step = failed_.insert(failed_.end(), steps_.extract(steps_.begin()))->second;
  step.failure = std::move(failure);
  step.dispatch.reset();
  step.timestamp = nullptr;
}

}  // namespace cruller::i915
