#include "driver/core/context.h"

#include <mutex>

#include "driver/core/queue/queue.h"

namespace cruller::core {

Context::~Context() {
  for (const Device* device : devices_) device->hal().FreeSpareMemory();
}

void Context::AddQueue(const std::shared_ptr<Queue>& queue) {
  const std::lock_guard lock(mutex_);
  if (queues_.size() == queues_.capacity()) {
    std::erase_if(queues_, [](const std::weak_ptr<Queue>& each) { return each.expired(); });
    queues_.reserve(2 * queues_.size());
  }
  queues_.push_back(queue);
}

std::shared_ptr<Queue> Context::DefaultDeviceQueue(const Device& device) {
  const std::lock_guard lock(mutex_);
  return default_device_queues_[&device].lock();
}

void Context::SetDefaultDeviceQueue(Queue& queue) {
  const std::lock_guard lock(mutex_);
  default_device_queues_[&queue.device()] = Share(queue);
}

void Context::AwaitCommandsInFlight() {
  std::unique_lock lock(mutex_);
  const std::vector<std::weak_ptr<Queue>> queues = queues_;
  lock.unlock();
  for (const std::weak_ptr<Queue>& each : queues) {
    if (const std::shared_ptr<Queue> queue = each.lock()) queue->AwaitCommandsInFlight();
  }
}

}  // namespace cruller::core
