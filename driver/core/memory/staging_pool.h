// Recycles memory that both the host and a device can reach, which is slow to allocate.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "driver/hal/device.h"
#include "support/mutex.h"

namespace cruller::core {

class StagingPool {
 public:
  static constexpr uint64_t kChunkBytes = 2 << 20;  // For transfers.

  // A chunk on loan, new or as its last user left it. Drop it only when the device has finished
  // with it.
  class Lease {
   public:
    Lease(Lease&&) = default;
    ~Lease();
    const std::shared_ptr<hal::Memory>& memory() const { return chunk_.front(); }

   private:
    friend class StagingPool;
    explicit Lease(StagingPool& pool) : pool_(pool) {}

    StagingPool& pool_;
    std::list<std::shared_ptr<hal::Memory>> chunk_;  // A node, so that returning it cannot fail.
  };

  StagingPool(hal::Device& device, uint64_t chunk_bytes)
      : device_(device), chunk_bytes_(chunk_bytes) {}
  absl::StatusOr<Lease> Borrow();

 private:
  hal::Device& device_;
  const uint64_t chunk_bytes_;
  Mutex mutex_;
  std::list<std::shared_ptr<hal::Memory>> free_;
};

}  // namespace cruller::core
