#include "driver/core/queue/command.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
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

bool Command::waits_for_all() const {
  return (type() == CL_COMMAND_MARKER || type() == CL_COMMAND_BARRIER) && wait_list_.empty();
}

bool Command::NeedsHost() const {
  if (!work_) return false;
  return work_->host_bytes() > 0 ||
         std::any_of(work_->uses().begin(), work_->uses().end(), [this](const Work::Use& use) {
           return !use.memory->IsCurrent(queue()->device());
         });
}

void Command::Fail(const absl::Status& status) {
  if (result_.ok()) result_ = cause_ = status;
}

void Command::FailBecauseOf(const absl::Status& cause, cl_int code, const char* relation) {
  cause_.Update(cause);
  if (!result_.ok()) return;
  result_ = CatchExceptions([&] {
    if (cause.ok()) return Error(code);
    return Error(code,
                 absl::StrCat(relation, cause.message().empty() ? "" : ": ", cause.message()));
  });
}

void Command::InheritFailure() {
  for (const std::shared_ptr<Event>& event : wait_list_) {
    const auto* const command = event->queue() ? static_cast<const Command*>(event.get()) : nullptr;
    // One of this queue may be known to fail before it has ended.
    if (event->queue() == queue() ? command->result_.ok() : event->status() >= 0) continue;
    FailBecauseOf(command ? command->cause_ : absl::OkStatus(),
                  CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                  "a command in its wait list has failed");
  }
  if (!result_.ok() || !work_) return;
  if (const absl::Status cause = work_->FindPoisonedInput(); !cause.ok()) {
    FailBecauseOf(cause, CL_OUT_OF_RESOURCES, "it reads what a failed command may have written");
  }
}

absl::Status Command::RunWork(Stream& stream) {
  absl::InlinedVector<hal::CommandId, 8> prerequisites;
  for (const std::shared_ptr<Event>& event : wait_list_) {
    if (event->queue() != queue() || event->has_ended()) continue;
    if (const hal::CommandId id = static_cast<const Command&>(*event).id_)
      prerequisites.push_back(id);
  }
  ASSIGN_OR_RETURN(id_, stream.BeginCommand(prerequisites));
  if (queue()->profiles() || IsTracing()) {
    profile_.submitted_ns = HostNanoseconds();
    ASSIGN_OR_RETURN(start_, stream.RecordTimestamp());
  }
  if (work_) {
    for (const Work::Use& use : work_->uses()) {
      RETURN_IF_ERROR(use.memory->MakeCurrent(stream.device(), use.writes));
    }
    work_->NoteReplacedBytes();
    RETURN_IF_ERROR(work_->Run(stream));
  }
  if (start_) {
    ASSIGN_OR_RETURN(end_, stream.RecordTimestamp());
  }
  return absl::OkStatus();
}

void Command::Issue(Stream& stream) {
  if (result_.ok()) Fail(CatchExceptions([&] { return RunWork(stream); }));
}

void Command::NoteSubmitted(const absl::StatusOr<std::shared_ptr<hal::Fence>>& fence) {
  Fail(fence.status());
  if (fence.ok()) fence_ = *fence;
  status_.store(CL_SUBMITTED, std::memory_order_release);
}

absl::Status Command::ReadTimes() {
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
  if (result_.ok()) {
    Fail(device_status);
    if (work_) Fail(CatchExceptions([this] { return work_->Conclude(), absl::OkStatus(); }));
  }
  if (result_.ok()) Fail(CatchExceptions([this] { return ReadTimes(); }));
  if (work_ && result_.ok()) work_->RemovePoisonFromOutputs();
  if (work_ && !cause_.ok()) work_->PoisonOutputs(cause_);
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
