// A command queue: decides when each command is issued, and on which thread.
//
// A command is *waiting*, then *recorded* in the stream, then *submitted*, then ended. One that is
// ready and cannot block is recorded by the call that enqueues it. All else is done by *drivers*:
// the threads that wait for the queue or, after a flush with none of those, a background thread.
#pragma once

#include <CL/cl.h>

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/context.h"
#include "driver/core/queue/command.h"
#include "driver/core/queue/stream.h"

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
  std::span<const cl_queue_properties> properties() const { return properties_; }
  bool is_in_order() const { return !(flags_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE); }
  bool profiles() const { return flags_ & CL_QUEUE_PROFILING_ENABLE; }

  // Never waits for the device. `will_wait` promises a call of `Wait` next.
  void Enqueue(std::shared_ptr<Command> command, bool will_wait);
  // Makes sure that the commands so far will end without another call.
  void Flush();
  void Wait(const Command& command);
  // Waits for the commands so far. Returns the first failure that no wait has yet seen, other than
  // those inherited from a wait list.
  absl::Status Finish();

 private:
  using Commands = std::list<std::shared_ptr<Command>>;
  using Lock = std::unique_lock<std::mutex>;

  Commands::iterator FindReady();
  void Record(Commands::iterator command);
  void RunOnHost(Lock& lock, Commands::iterator command);
  void Submit();
  void RetireOldestBatch(Lock& lock);
  void RetireFinishedBatches(Lock& lock);
  // Returns false, without having unlocked, if nothing can be done until another thread acts.
  bool Advance(Lock& lock, bool may_issue);
  void Drive(Lock& lock, const Command& goal);
  void AwaitSettling(Lock& lock);
  void EnsureDriver();

  const std::shared_ptr<Context> context_;
  const cl_command_queue_properties flags_;
  const std::vector<cl_queue_properties> properties_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Stream stream_;
  bool stream_is_lent_ = false;  // To a command that runs on the host, without the lock.
  Commands waiting_, recorded_, submitted_;
  int drivers_ = 0;
  int staging_holders_ = 0;   // Among the recorded and submitted commands.
  int settling_batches_ = 0;  // They have ended, but their callbacks are still running.
  bool is_flushed_ = false;   // Since it was last empty.
  absl::Status unseen_failure_;
};

}  // namespace cruller::core
