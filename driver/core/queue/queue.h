// A command queue: decides when each command is issued, and on which thread.
//
// A command is *waiting*, then *recorded* in the stream, then *submitted*, then ended. One that is
// ready and cannot block is recorded by the call that enqueues it. All else is done by *drivers*:
// the threads that wait for the queue or, after a flush with none of those, a background thread.
#pragma once

#include <CL/cl.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/context.h"
#include "driver/core/queue/command.h"
#include "driver/core/queue/schedule.h"
#include "driver/core/queue/stream.h"
#include "support/mutex.h"

namespace cruller::core {

class Queue final : public Object {
 public:
  Queue(Context& context, Stream stream, cl_command_queue_properties flags,
        std::vector<cl_queue_properties> properties)
      : context_(Share(context)),
        flags_(flags),
        properties_(std::move(properties)),
        stream_(std::move(stream)) {}

  Context& context() const { return *context_; }
  Device& device() const { return stream_.device(); }
  cl_command_queue_properties flags() const { return flags_; }
  const std::vector<cl_queue_properties>& properties() const { return properties_; }
  bool is_in_order() const { return !(flags_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }
  // Such a queue only stands for one in kernels, by a number that is not 0. See children.h.
  bool is_on_device() const { return flags_ & CL_QUEUE_ON_DEVICE; }
  uint32_t number() const { return number_; }
  bool profiles() const { return flags_ & CL_QUEUE_PROFILING_ENABLE; }

  // Never waits for the device. `will_wait` promises a call of `Wait` next.
  void Enqueue(std::shared_ptr<Command> command, bool will_wait);
  // Makes sure that the commands so far will end without another call.
  void Flush();
  void Wait(Command& command);
  // Waits for the commands so far. Fails if one has failed since the last call and has not been
  // waited for itself, unless a user event was the cause.
  absl::Status Finish();
  // Waits only for the commands that have been issued, and leaves their failures to be seen later.
  void AwaitCommandsInFlight();

 private:
  using Lock = std::unique_lock<Mutex>;

  // The failures of one period, which runs from one `Finish` to the next.
  struct Failures {
    uint64_t period = 1;
    int unseen_count = 0;  // Of the commands that no wait has seen, which keep the period's number.
    absl::Status first_cause;
    absl::Status untold;  // A cause since a wait last returned a failure. It fails markers.
  };

  bool has_commands_in_flight() const { return !recorded_.empty() || !submitted_.empty(); }

  Lock Acquire();
  void RepairAfterFork();
  // To be called when an event has ended for which the command waits.
  void Wake(Command& command);
  void FlushLocked();

  bool MustAwaitEarlierCommands(const Command& command) const;
  // These two take the command that is ready.
  void Record(Command& command);
  void RunOnHost(Lock& lock, Command& command);
  void Submit();
  void End(Command& command, const absl::Status& device_status);
  bool HasFinishedBatch() const;
  void RetireOldestBatch(Lock& lock);
  void RetireFinishedBatches(Lock& lock);
  // Returns false, without having unlocked, if nothing can be done until another thread acts or,
  // unless it may wait for that, until the device does.
  bool Advance(Lock& lock, bool may_issue, bool may_wait);
  void Drive(Lock& lock, const Command& goal);
  void AwaitSettling(Lock& lock);
  void EnsureDriver();

  const std::shared_ptr<Context> context_;
  const cl_command_queue_properties flags_;
  const std::vector<cl_queue_properties> properties_;
  static inline std::atomic<uint32_t> last_number_ = 0;
  const uint32_t number_ = is_on_device() ? ++last_number_ : 0;

  Mutex mutex_;
  std::condition_variable_any changed_;
  uint32_t fork_generation_ = ForkGeneration();
  Stream stream_;
  bool stream_is_lent_ = false;  // To a command that runs on the host, without the lock.
  Schedule waiting_;
  Commands recorded_, submitted_;
  int drivers_ = 0;
  int staging_holders_ = 0;   // Among the recorded and submitted commands.
  int settling_batches_ = 0;  // They have ended, but their callbacks are still running.
  bool is_flushed_ = false;   // Since it was last empty.
  Failures failures_;
};

}  // namespace cruller::core
