#include "driver/core/queue/queue.h"

#include <new>
#include <utility>

#include "driver/core/error.h"
#include "driver/core/workers.h"

namespace cruller::core {
namespace {

// So many commands are submitted without waiting for a flush.
constexpr size_t kBatchCommands = 64;
// A transfer so large is worth a thread at once. A smaller one is left for whoever waits next.
constexpr uint64_t kBackgroundTransferBytes = 256 << 10;

// Each launch that prints keeps a buffer. Past so many, the next waits for one to end.
constexpr int kMaxStagingHolders = 16;

// How many batches this thread is settling, one inside the callbacks of another.
thread_local int settling_depth = 0;

}  // namespace

void Queue::Enqueue(std::shared_ptr<Command> command, bool will_wait) {
  for (const std::shared_ptr<Event>& event : command->wait_list_) {
    if (event->queue() == this || event->has_ended()) continue;
    event->AddCallback(CL_COMPLETE, [weak = std::weak_ptr(command)](cl_int) {
      if (const std::shared_ptr<Command> waiter = weak.lock()) waiter->queue()->Wake(*waiter);
    });
  }
  Command& added = *command;
  Commands node;
  node.push_back(std::move(command));

  Lock lock = Acquire();
  waiting_.Add(node);
  if (waiting_.size() == 1 && waiting_.ready() && !MustAwaitEarlierCommands(added) &&
      !added.NeedsHost()) {
    Record(added);
    if (recorded_.empty() && drivers_ == 0) RetireFinishedBatches(lock);
    return;
  }
  const bool is_large = added.work_ && added.work_->host_bytes() >= kBackgroundTransferBytes;
  if (!will_wait && (is_large || waiting_.size() % kBatchCommands == 0)) {
    is_flushed_ = true;
    EnsureDriver();
  }
}

void Queue::Flush() {
  const Lock lock = Acquire();
  FlushLocked();
}

void Queue::Wake(Command& command) {
  const Lock lock = Acquire();
  waiting_.NoteOutsideEvent(command);
  FlushLocked();
}

void Queue::FlushLocked() {
  Submit();
  is_flushed_ = !waiting_.empty() || !submitted_.empty();
  EnsureDriver();
  changed_.notify_all();
}

void Queue::Wait(Command& command) {
  Lock lock = Acquire();
  Drive(lock, command);
  AwaitSettling(lock);
  if (command.status() >= 0) return;
  failures_.untold = absl::OkStatus();
  if (std::exchange(command.unseen_period_, 0) == failures_.period) --failures_.unseen_count;
}

absl::Status Queue::Finish() {
  const std::shared_ptr<Queue> self = Share(*this);  // A callback may release it.
  Lock lock = Acquire();
  std::shared_ptr<Command> last;
  if (!waiting_.empty()) {
    last = std::make_shared<Command>(*this, CL_COMMAND_MARKER, WaitList(), nullptr);
    Commands node = {last};
    waiting_.Add(node);
  } else if (has_commands_in_flight()) {
    last = recorded_.empty() ? submitted_.back() : recorded_.back();
  }
  if (last) Drive(lock, *last);
  AwaitSettling(lock);
  const Failures failures = std::exchange(failures_, {.period = failures_.period + 1});
  return failures.unseen_count > 0 ? failures.first_cause : absl::OkStatus();
}

void Queue::AwaitCommandsInFlight() {
  Lock lock = Acquire();
  Submit();
  if (!submitted_.empty()) {
    const std::shared_ptr<Command> last = submitted_.back();
    Drive(lock, *last);
  }
  AwaitSettling(lock);
}

Queue::Lock Queue::Acquire() {
  Lock lock(mutex_);
  if (std::exchange(fork_generation_, ForkGeneration()) != ForkGeneration()) RepairAfterFork();
  return lock;
}

// The threads that were driving this queue, and those that it waits for, are not in the child.
void Queue::RepairAfterFork() {
  std::construct_at(
      &changed_);  // The old one counts absent waiters, so it cannot even be destroyed.
  drivers_ = settling_batches_ = 0;
  stream_is_lent_ = false;
  submitted_.splice(submitted_.end(), recorded_);
  waiting_.Abandon(submitted_);
  if (submitted_.empty()) return;
  stream_.Abandon();
  const absl::Status lost = CatchExceptions(
      [] { return absl::AbortedError("the command had not ended when the process was forked"); });
  staging_holders_ = 0;
  for (const std::shared_ptr<Command>& command : submitted_) {
    command->Fail(lost);
    command->fence_ = nullptr;
    staging_holders_ += command->holds_staging();
  }
}

// One of those may return a buffer to the pool, or replace the poisoned bytes.
bool Queue::MustAwaitEarlierCommands(const Command& command) const {
  return staging_holders_ + command.holds_staging() > kMaxStagingHolders ||
         (has_commands_in_flight() && command.HasPoisonedInput());
}

void Queue::Record(Command& command) {
  command.InheritFailure();
  command.Issue(stream_);
  staging_holders_ += command.holds_staging();
  waiting_.NoteIssued(recorded_);
  if (recorded_.size() >= kBatchCommands) Submit();
}

void Queue::RunOnHost(Lock& lock, Command& command) {
  Submit();
  if (submitted_.empty()) stream_.NoteFinished();
  command.InheritFailure();
  stream_is_lent_ = true;
  lock.unlock();
  command.Issue(stream_);
  lock.lock();
  stream_is_lent_ = false;
  staging_holders_ += command.holds_staging();
  waiting_.NoteIssued(recorded_);
  Submit();
  changed_.notify_all();
}

void Queue::Submit() {
  if (recorded_.empty()) return;
  const auto fence = CatchExceptions([this] { return stream_.Submit(); });
  for (const auto& command : recorded_) command->NoteSubmitted(fence);
  submitted_.splice(submitted_.end(), recorded_);
}

void Queue::End(Command& command, const absl::Status& device_status) {
  if (command.waits_for_all() && !failures_.untold.ok()) {
    command.FailBecauseOf(failures_.untold, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                          "an earlier command has failed");
  }
  command.End(device_status);
  staging_holders_ -= command.holds_staging();
  if (command.cause_.ok() || command.waits_for_all()) return;
  command.unseen_period_ = failures_.period;
  ++failures_.unseen_count;
  failures_.first_cause.Update(command.cause_);
  failures_.untold.Update(command.cause_);
}

void Queue::RetireOldestBatch(Lock& lock) {
  const std::shared_ptr<hal::Fence> fence = submitted_.front()->fence_;
  bool has_failure = false;
  if (fence) {
    lock.unlock();
    has_failure = !CatchExceptions([&] { return fence->Wait(); }).ok();
    lock.lock();
  }
  // Another driver may have been first, and then there is nothing here to do.
  Commands ended;
  while (!submitted_.empty() && submitted_.front()->fence_ == fence) {
    Command& command = *submitted_.front();
    End(command, has_failure && command.id_ != 0
                     ? CatchExceptions([&] { return fence->StatusOf(command.id_); })
                     : absl::OkStatus());
    ended.splice(ended.end(), submitted_, submitted_.begin());
  }
  if (ended.empty()) return;
  if (waiting_.empty() && !has_commands_in_flight()) is_flushed_ = false;

  ++settling_batches_;
  ++settling_depth;
  lock.unlock();
  for (; !ended.empty(); ended.pop_front()) ended.front()->Settle();
  lock.lock();
  --settling_depth;
  --settling_batches_;
  changed_.notify_all();
}

bool Queue::HasFinishedBatch() const {
  return !submitted_.empty() &&
         (!submitted_.front()->fence_ || submitted_.front()->fence_->IsSignalled());
}

void Queue::RetireFinishedBatches(Lock& lock) {
  while (HasFinishedBatch()) RetireOldestBatch(lock);
}

bool Queue::Advance(Lock& lock, bool may_issue, bool may_wait) {
  Command* const ready = may_issue && !stream_is_lent_ ? waiting_.ready() : nullptr;
  if (ready && !MustAwaitEarlierCommands(*ready)) {
    if (!ready->NeedsHost()) {
      Record(*ready);
      return true;
    }
    if (may_wait || !has_commands_in_flight()) {
      RunOnHost(lock, *ready);
      RetireFinishedBatches(lock);
      return true;
    }
  }
  Submit();
  if (may_wait ? submitted_.empty() : !HasFinishedBatch()) return false;
  RetireOldestBatch(lock);
  return true;
}

void Queue::Drive(Lock& lock, const Command& goal) {
  ++drivers_;
  while (!goal.has_ended()) {
    const bool may_issue = !goal.schedule_entry_.is_issued();
    if (!Advance(lock, may_issue, /*may_wait=*/true)) changed_.wait(lock);
  }
  --drivers_;
  // A wait is also a flush.
  Submit();
  is_flushed_ |= !waiting_.empty();
  EnsureDriver();
}

void Queue::AwaitSettling(Lock& lock) {
  // A callback that waits would wait for itself.
  if (settling_depth == 0) changed_.wait(lock, [this] { return settling_batches_ <= 0; });
}

// If no thread can be had, the commands are left for the next wait or flush.
void Queue::EnsureDriver() try {
  if (!is_flushed_ || drivers_ > 0) return;
  if (submitted_.empty() && !waiting_.ready()) return;
  drivers_ += RunInBackground([self = Share(*this)](bool may_wait) {
    Lock lock(self->mutex_);
    while (self->Advance(lock, /*may_issue=*/true, may_wait)) {
    }
    const bool is_done = self->submitted_.empty();
    self->drivers_ -= is_done;
    return is_done;
  });
} catch (const std::bad_alloc&) {
}

}  // namespace cruller::core
