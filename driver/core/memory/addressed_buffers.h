// A context's buffers whose device addresses the application knows, and may give to kernels.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "driver/core/device.h"
#include "support/mutex.h"

namespace cruller::core {

class Memory;

// It keeps none of them alive. Any thread may use it.
class AddressedBuffers {
 public:
  // Gives the buffer its place on every device.
  absl::Status Add(Memory& buffer);
  // The buffer that holds or ends at this address, or null.
  std::shared_ptr<Memory> Find(const Device& device, uint64_t address);
  std::vector<std::shared_ptr<Memory>> All(const Device& device);

 private:
  Mutex mutex_;
  std::map<const Device*, std::map<uint64_t, std::weak_ptr<Memory>, std::greater<>>> by_start_;
};

}  // namespace cruller::core
