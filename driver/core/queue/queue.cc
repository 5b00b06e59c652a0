#include "driver/core/queue/queue.h"

#include <utility>

#include "driver/core/error.h"
#include "driver/core/workers.h"

namespace cruller::core {
namespace {

// So many commands are submitted without waiting for a flush.
constexpr size_t kBatchCommands = 64;
// A transfer so large is worth a thread at once. A smaller one is left for whoever waits next.
constexpr uint64_t kBackgroundTransferBytes = 256 << 10;

// Each launch that prints keeps a chunk. Past so many, the next waits for one to end.
constexpr int kMaxStagingHolders = 16;

// How many batches this thread is settling, one inside the callbacks of another.
thread_local int settling_depth = 0;

}  // namespace

void Queue::Enqueue(std::shared_ptr<Command> command, bool will_wait) {
  for (const std::shared_ptr<Event>& event : command->wait_list_) {
    if (event->queue() == this || event->has_ended()) continue;
    event->AddCallback(CL_COMPLETE, [self = Share(*this)](cl_int) { self->Flush(); });
  }
  Command& added = *command;
  Commands node;
  node.push_back(std::move(command));

  Lock lock(mutex_);
  waiting_.splice(waiting_.end(), node);
  if (waiting_.size() == 1 && added.IsReady(/*is_first=*/true) &&
      staging_holders_ + added.holds_staging() <= kMaxStagingHolders && !added.NeedsHost()) {
    Record(waiting_.begin());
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
  const std::lock_guard lock(mutex_);
  Submit();
  is_flushed_ = !waiting_.empty() || !submitted_.empty();
  EnsureDriver();
  changed_.notify_all();
}

void Queue::Wait(const Command& command) {
  Lock lock(mutex_);
  Drive(lock, command);
  AwaitSettling(lock);
  if (command.status() < 0) unseen_failure_ = absl::OkStatus();
}

absl::Status Queue::Finish() {
  const std::shared_ptr<Queue> self = Share(*this);  // A callback may release it.
  Lock lock(mutex_);
  std::shared_ptr<Command> last;
  if (!waiting_.empty()) {
    last = std::make_shared<Command>(*this, CL_COMMAND_MARKER, WaitList(), nullptr);
    waiting_.push_back(last);
  } else if (!recorded_.empty() || !submitted_.empty()) {
    last = recorded_.empty() ? submitted_.back() : recorded_.back();
  }
  if (last) Drive(lock, *last);
  AwaitSettling(lock);
  return std::exchange(unseen_failure_, absl::OkStatus());
}

Queue::Commands::iterator Queue::FindReady() {
  if (stream_is_lent_) return waiting_.end();
  for (auto it = waiting_.begin(); it != waiting_.end(); ++it) {
    if ((*it)->IsReady(/*is_first=*/it == waiting_.begin())) return it;
    if ((*it)->holds_back_later_commands()) break;
  }
  return waiting_.end();
}

void Queue::Record(Commands::iterator command) {
  (*command)->InheritFailure();
  (*command)->Issue(stream_);
  (*command)->is_issued_ = true;
  staging_holders_ += (*command)->holds_staging();
  recorded_.splice(recorded_.end(), waiting_, command);
  // A failed check fails its whole batch, so there each command has its own.
  if (recorded_.size() >= kBatchCommands || device().info().checks_kernels) Submit();
}

void Queue::RunOnHost(Lock& lock, Commands::iterator command) {
  Submit();
  if (submitted_.empty()) stream_.NoteFinished();
  (*command)->InheritFailure();
  stream_is_lent_ = true;
  lock.unlock();
  (*command)->Issue(stream_);
  lock.lock();
  stream_is_lent_ = false;
  (*command)->is_issued_ = true;
  staging_holders_ += (*command)->holds_staging();
  recorded_.splice(recorded_.end(), waiting_, command);
  Submit();
  changed_.notify_all();
}

void Queue::Submit() {
  if (recorded_.empty()) return;
  const auto fence = CatchExceptions([this] { return stream_.Submit(); });
  for (const auto& command : recorded_) command->NoteSubmitted(fence);
  submitted_.splice(submitted_.end(), recorded_);
}

void Queue::RetireOldestBatch(Lock& lock) {
  const std::shared_ptr<hal::Fence> fence = submitted_.front()->fence_;
  absl::Status device_status;
  if (fence) {
    lock.unlock();
    device_status = CatchExceptions([&] { return fence->Wait(); });
    lock.lock();
  }
  // Another driver may have been first, and then there is nothing here to do.
  Commands ended;
  while (!submitted_.empty() && submitted_.front()->fence_ == fence) {
    Command& command = *submitted_.front();
    command.End(device_status);
    staging_holders_ -= command.holds_staging();
    if (command.status() != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
      unseen_failure_.Update(command.result_);
    }
    ended.splice(ended.end(), submitted_, submitted_.begin());
  }
  if (ended.empty()) return;
  if (waiting_.empty() && recorded_.empty() && submitted_.empty()) is_flushed_ = false;

  ++settling_batches_;
  ++settling_depth;
  lock.unlock();
  for (; !ended.empty(); ended.pop_front()) ended.front()->Settle();
  lock.lock();
  --settling_depth;
  --settling_batches_;
  changed_.notify_all();
}

void Queue::RetireFinishedBatches(Lock& lock) {
  while (!submitted_.empty() &&
         (!submitted_.front()->fence_ || submitted_.front()->fence_->IsSignalled())) {
    RetireOldestBatch(lock);
  }
}

bool Queue::Advance(Lock& lock, bool may_issue) {
  const auto ready = may_issue ? FindReady() : waiting_.end();
  if (ready != waiting_.end() &&
      staging_holders_ + (*ready)->holds_staging() <= kMaxStagingHolders) {
    if ((*ready)->NeedsHost()) {
      RunOnHost(lock, ready);
      RetireFinishedBatches(lock);
    } else {
      Record(ready);
    }
    return true;
  }
  Submit();
  if (submitted_.empty()) return false;
  RetireOldestBatch(lock);
  return true;
}

void Queue::Drive(Lock& lock, const Command& goal) {
  ++drivers_;
  while (!goal.has_ended()) {
    if (!Advance(lock, /*may_issue=*/!goal.is_issued_)) changed_.wait(lock);
  }
  --drivers_;
  // A wait is also a flush.
  Submit();
  is_flushed_ |= !waiting_.empty();
  EnsureDriver();
}

void Queue::AwaitSettling(Lock& lock) {
  // A callback that waits would wait for itself.
  if (settling_depth == 0) changed_.wait(lock, [this] { return settling_batches_ == 0; });
}

// If no thread can be had, the commands are left for the next wait or flush.
void Queue::EnsureDriver() try {
  if (!is_flushed_ || drivers_ > 0) return;
  if (submitted_.empty() && FindReady() == waiting_.end()) return;
  drivers_ += RunInBackground([self = Share(*this)] {
    Lock lock(self->mutex_);
    while (self->Advance(lock, /*may_issue=*/true)) {
    }
    --self->drivers_;
  });
} catch (const std::bad_alloc&) {
}

}  // namespace cruller::core
