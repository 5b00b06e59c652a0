// A context: the devices among which objects are shared.
#pragma once

#include <CL/cl.h>

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "driver/core/device.h"
#include "driver/core/memory/shared_memory.h"
#include "driver/core/object.h"

namespace cruller::core {

class Context final : public Object {
 public:
  using Listener = std::function<void(const std::string&)>;

  // The devices are distinct.
  Context(std::vector<Device*> devices, std::vector<cl_context_properties> properties,
          Listener listener)
      : devices_(std::move(devices)),
        properties_(std::move(properties)),
        listener_(std::move(listener)) {}

  std::span<Device* const> devices() const { return devices_; }
  std::span<const cl_context_properties> properties() const { return properties_; }
  DestructorCallbacks& destructor_callbacks() { return destructor_callbacks_; }
  SharedMemory& shared_memory() { return shared_memory_; }

  size_t IndexOf(const Device& device) const {
    return std::find(devices_.begin(), devices_.end(), &device) - devices_.begin();
  }
  bool Has(const Device& device) const { return IndexOf(device) < devices_.size(); }

  // Tells the application the reason for a failure, which its error code cannot carry.
  void Report(const absl::Status& status) const {
    if (!status.message().empty()) listener_(std::string(status.message()));
  }

 private:
  const std::vector<Device*> devices_;
  const std::vector<cl_context_properties> properties_;
  const Listener listener_;
  DestructorCallbacks destructor_callbacks_;
  SharedMemory shared_memory_;
};

}  // namespace cruller::core
