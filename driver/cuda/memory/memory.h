// Device memory, and pinned host memory that kernels can address.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "driver/cuda/memory/pools.h"
#include "driver/cuda/queue/deferred_clear.h"
#include "driver/hal/device.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Memory : public hal::Memory {
 public:
  // Kernels may read whole blocks of this size.
  static constexpr uint64_t kReadBytes = 16;

  // `owner` keeps the bytes allocated.
  Memory(const Context& context, std::shared_ptr<const void> owner, DeviceAddress address,
         std::byte* host_pointer, uint64_t size_bytes);

  uint64_t size_bytes() const override { return size_bytes_; }
  uint64_t device_address() const override { return address_; }
  std::byte* host_pointer() const override { return host_pointer_; }
  const Context& context() const { return context_; }

  // Null if it was cleared when it was made.
  virtual DeferredClear* deferred_clear() { return nullptr; }

 private:
  const Context& context_;
  const std::shared_ptr<const void> owner_;
  const DeviceAddress address_;
  std::byte* const host_pointer_;
  const uint64_t size_bytes_;
};

// Makes each kind of memory that `hal::Device` describes. Any thread may use it.
class Allocator {
 public:
  using Allocation = absl::StatusOr<std::shared_ptr<Memory>>;

  explicit Allocator(Pools& pools) : pools_(pools) {}

  Allocation OnDevice(uint64_t size_bytes);
  Allocation OnHost(uint64_t size_bytes, bool must_be_zero);
  Allocation Mirrored(uint64_t size_bytes);
  // Fails on a GPU that would give the pages another address than the host's.
  Allocation Share(std::shared_ptr<std::byte> pages, uint64_t size_bytes);
  // A view of bytes that lie in memory from `OnHost`, or null.
  std::shared_ptr<Memory> FindPinned(std::span<std::byte> bytes);

 private:
  class Listing;
  struct Pinned {
    uint64_t size_bytes;
    std::weak_ptr<Memory> memory;
  };

  Pools& pools_;
  Mutex mutex_;
  std::map<const std::byte*, Pinned, std::greater<>> pinned_by_start_;
};

}  // namespace cruller::cuda
