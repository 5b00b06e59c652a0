// Events: the status of a command, or one that the application sets itself.
#pragma once

#include <CL/cl.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "driver/core/context.h"
#include "driver/core/object.h"
#include "support/mutex.h"

namespace cruller::core {

class Queue;

class Event : public Object {
 public:
  // It is given the status that it asked for, or the error with which the event ended.
  using Callback = std::function<void(cl_int status)>;

  virtual ~Event() = default;

  Context& context() const { return context_; }
  cl_command_type type() const { return type_; }
  // Null for a user event.
  Queue* queue() const { return queue_.get(); }

  // From CL_QUEUED down to CL_COMPLETE, or a negative error.
  cl_int status() const { return status_.load(std::memory_order_acquire); }
  bool has_ended() const { return status() <= CL_COMPLETE; }

  // Calls `callback` once: now if the status is `trigger` or beyond, else when the event ends.
  void AddCallback(cl_int trigger, Callback callback);

  // Returns when the event has ended and its callbacks have run.
  virtual void Wait() = 0;

 protected:
  // The queue, or else the derived class, keeps the context alive.
  Event(Context& context, std::shared_ptr<Queue> queue, cl_command_type type, cl_int status)
      : status_(status), context_(context), queue_(std::move(queue)), type_(type) {}

  // To be called once the event has ended, with no lock held.
  void RunCallbacks();

  std::atomic<cl_int> status_;

 private:
  struct Listener {
    cl_int trigger;
    Callback callback;
  };

  Context& context_;
  const std::shared_ptr<Queue> queue_;
  const cl_command_type type_;

  Mutex mutex_;
  std::vector<Listener> listeners_;
};

class UserEvent final : public Event {
 public:
  explicit UserEvent(Context& context)
      : Event(context, nullptr, CL_COMMAND_USER, CL_SUBMITTED), context_(Share(context)) {}

  // Returns false if it had ended already.
  bool End(cl_int status);
  void Wait() override;

 private:
  const std::shared_ptr<Context> context_;
};

}  // namespace cruller::core
