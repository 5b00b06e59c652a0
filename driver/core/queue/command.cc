#include "driver/core/queue/command.h"

#include <algorithm>
#include <utility>

#include "driver/core/error.h"
#include "driver/core/log.h"
#include "driver/core/names.h"
#include "driver/core/queue/queue.h"
#include "driver/core/trace.h"
#include "support/status.h"

namespace cruller::core {

Command::Command(Queue& queue, cl_command_type type, WaitList wait_list, std::unique_ptr<Work> work)
    : Event(queue.context(), Share(queue), type, CL_QUEUED),
      wait_list_(std::move(wait_list)),
      work_(std::move(work)) {
  if (queue.profiles()) profile_.queued_ns = HostNanoseconds();
}

void Command::Wait() { queue()->Wait(*this); }

const char* Command::Name() const {
  return work_ && work_->name() ? work_->name() : CommandName(type());
}

bool Command::IsReady(bool is_first) const {
  const bool is_fence = type() == CL_COMMAND_MARKER || type() == CL_COMMAND_BARRIER;
  if (!is_first && is_fence && wait_list_.empty()) return false;
  // The stream keeps its commands in order, so those of the same queue need only be in it.
  return std::all_of(wait_list_.begin(), wait_list_.end(), [this](const auto& event) {
    return event->queue() == queue() ? static_cast<const Command&>(*event).is_issued_
                                     : event->has_ended();
  });
}

bool Command::holds_back_later_commands() const {
  return queue()->is_in_order() || type() == CL_COMMAND_BARRIER;
}

bool Command::NeedsHost() const {
  if (!work_) return false;
  return work_->host_bytes() > 0 ||
         std::any_of(work_->uses().begin(), work_->uses().end(), [this](const Work::Use& use) {
           return !use.memory->IsCurrent(queue()->device());
         });
}

void Command::InheritFailure() {
  const bool failed = std::any_of(wait_list_.begin(), wait_list_.end(), [this](const auto& event) {
    return event->status() < 0 ||
           (event->queue() == queue() && !static_cast<const Command&>(*event).result_.ok());
  });
  if (!failed) return;
  result_ = CatchExceptions([] { return Error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST); });
}

absl::Status Command::RunWork(Stream& stream) {
  if (queue()->profiles() || IsTracing()) {
    profile_.submitted_ns = HostNanoseconds();
    ASSIGN_OR_RETURN(start_, stream.RecordTimestamp());
  }
  if (work_) {
    for (const Work::Use& use : work_->uses()) {
      RETURN_IF_ERROR(use.memory->MakeCurrent(stream.device(), use.writes));
    }
    RETURN_IF_ERROR(work_->Run(stream));
  }
  if (start_) {
    ASSIGN_OR_RETURN(end_, stream.RecordTimestamp());
  }
  return absl::OkStatus();
}

void Command::Issue(Stream& stream) {
  if (result_.ok()) result_ = CatchExceptions([&] { return RunWork(stream); });
}

void Command::NoteSubmitted(const absl::StatusOr<std::shared_ptr<hal::Fence>>& fence) {
  result_.Update(fence.status());
  if (fence.ok()) fence_ = *fence;
  status_.store(CL_SUBMITTED, std::memory_order_release);
}

absl::Status Command::Conclude() {
  if (work_) work_->Conclude();
  if (end_) {
    ASSIGN_OR_RETURN(const uint64_t started_ns, start_->Nanoseconds());
    ASSIGN_OR_RETURN(const uint64_t ended_ns, end_->Nanoseconds());
    // A device's clock is tied to the host's only to within microseconds.
    profile_.started_ns = std::max(started_ns, profile_.submitted_ns);
    profile_.ended_ns = std::max(ended_ns, profile_.started_ns);
    if (IsTracing()) {
      Trace({queue(), "Queue", queue()->device().info().name}, Name(), profile_.started_ns,
            profile_.ended_ns);
    }
  }
  return absl::OkStatus();
}

void Command::End(const absl::Status& device_status) {
  InheritFailure();
  result_.Update(device_status);
  if (result_.ok()) result_ = CatchExceptions([this] { return Conclude(); });
  status_.store(LogAndConvert(Name(), result_), std::memory_order_release);
}

void Command::Settle() {
  // The event has the error, even if there is no memory for its text.
  CatchExceptions([this] { return context().Report(result_), absl::OkStatus(); }).IgnoreError();
  RunCallbacks();
  wait_list_ = {};
  work_ = nullptr;
  fence_ = nullptr;
  start_ = end_ = nullptr;
}

}  // namespace cruller::core
