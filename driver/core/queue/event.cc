#include "driver/core/queue/event.h"

#include <future>
#include <utility>

#include "driver/core/queue/queue.h"

namespace cruller::core {

void Event::AddCallback(cl_int trigger, Callback callback) {
  std::unique_lock lock(mutex_);
  if (const cl_int now = status(); now <= trigger) {
    lock.unlock();
    return callback(now < 0 ? now : trigger);
  }
  listeners_.push_back({trigger, std::move(callback)});
  // From here on, another thread may run the callback, and that may release the event.
  const std::shared_ptr<Queue> queue = queue_;
  lock.unlock();
  if (queue) queue->Flush();
}

void Event::RunCallbacks() {
  std::unique_lock lock(mutex_);
  const std::vector<Listener> listeners = std::exchange(listeners_, {});
  lock.unlock();
  for (const cl_int trigger : {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE}) {
    for (const Listener& listener : listeners) {
      if (listener.trigger == trigger) listener.callback(status() < 0 ? status() : trigger);
    }
  }
}

bool UserEvent::End(cl_int status) {
  const std::shared_ptr<UserEvent> self = Share(*this);  // A callback may release it.
  if (cl_int open = CL_SUBMITTED; !status_.compare_exchange_strong(open, status)) return false;
  RunCallbacks();
  return true;
}

void UserEvent::Wait() {
  const auto ended = std::make_shared<std::promise<void>>();
  AddCallback(CL_COMPLETE, [ended](cl_int) { ended->set_value(); });
  ended->get_future().wait();
}

}  // namespace cruller::core
