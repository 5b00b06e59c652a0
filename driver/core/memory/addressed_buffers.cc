#include "driver/core/memory/addressed_buffers.h"

#include <bit>
#include <mutex>

#include "driver/core/memory/memory.h"
#include "support/status.h"

namespace cruller::core {

absl::Status AddressedBuffers::Add(Memory& buffer) {
  for (Device* device : buffer.context().devices()) {
    RETURN_IF_ERROR(buffer.MakeCurrent(*device, /*writes=*/false));
    const std::lock_guard lock(mutex_);
    auto& starts = by_start_[device];
    if (std::has_single_bit(starts.size())) {
      std::erase_if(starts, [](const auto& entry) { return entry.second.expired(); });
    }
    starts[buffer.AddressOn(*device)] = Share(buffer);
  }
  return absl::OkStatus();
}

std::shared_ptr<Memory> AddressedBuffers::Find(const Device& device, uint64_t address) {
  std::shared_ptr<Memory> buffer;  // It must not end while the lock is held.
  const std::lock_guard lock(mutex_);
  auto& starts = by_start_[&device];
  for (auto below = starts.lower_bound(address); below != starts.end();
       below = starts.erase(below)) {
    buffer = below->second.lock();
    if (buffer) return address - below->first <= buffer->size_bytes() ? buffer : nullptr;
  }
  return nullptr;
}

std::vector<std::shared_ptr<Memory>> AddressedBuffers::All(const Device& device) {
  std::vector<std::shared_ptr<Memory>> buffers;
  const std::lock_guard lock(mutex_);
  for (const auto& [start, weak] : by_start_[&device]) {
    if (std::shared_ptr<Memory> buffer = weak.lock()) buffers.push_back(std::move(buffer));
  }
  return buffers;
}

}  // namespace cruller::core
