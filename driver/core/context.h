// A context: the devices among which objects are shared.
#pragma once

#include <CL/cl.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "driver/core/device.h"
#include "driver/core/memory/addressed_buffers.h"
#include "driver/core/memory/shared_memory.h"
#include "driver/core/object.h"
#include "support/mutex.h"

namespace cruller::interop {
class VaDisplay;
}

namespace cruller::core {

class Queue;

class Context final : public Object {
 public:
  using Listener = std::function<void(const std::string&)>;

  // The devices are distinct.
  Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
          Listener listener, std::shared_ptr<interop::VaDisplay> va_display = nullptr)
      : devices_(std::move(devices)),
        properties_(std::move(properties)),
        listener_(std::move(listener)),
        va_display_(std::move(va_display)) {}
  ~Context();

  std::span<Device* const> devices() const { return devices_; }
  const std::vector<cl_context_properties>& properties() const { return properties_; }
  DestructorCallbacks& destructor_callbacks() { return destructor_callbacks_; }
  interop::VaDisplay* va_display() const { return va_display_.get(); }  // May be null.
  SharedMemory& shared_memory() { return shared_memory_; }
  AddressedBuffers& addressed_buffers() { return addressed_buffers_; }

  size_t IndexOf(const Device& device) const {
    return std::find(devices_.begin(), devices_.end(), &device) - devices_.begin();
  }
  bool Has(const Device& device) const { return IndexOf(device) < devices_.size(); }

  void AddQueue(const std::shared_ptr<Queue>& queue);
  // Null if the device has none.
  std::shared_ptr<Queue> DefaultDeviceQueue(const Device& device);
  void SetDefaultDeviceQueue(Queue& queue);
  // Waits for what the queues have given their devices, but not for any command that is held back.
  void AwaitCommandsInFlight();

  // Tells the application the reason for a failure, which its error code cannot carry.
  void Report(const absl::Status& status) const {
    if (!status.message().empty()) listener_(std::string(status.message()));
  }

 private:
  const std::vector<Device*> devices_;
  const std::vector<cl_context_properties> properties_;
  const Listener listener_;
  const std::shared_ptr<interop::VaDisplay> va_display_;
  DestructorCallbacks destructor_callbacks_;
  SharedMemory shared_memory_;
  AddressedBuffers addressed_buffers_;

  Mutex mutex_;
  std::vector<std::weak_ptr<Queue>> queues_;
  std::map<const Device*, std::weak_ptr<Queue>> default_device_queues_;
};

}  // namespace cruller::core
