#include "driver/core/memory/staging_pool.h"

#include "support/status.h"

namespace cruller::core {
namespace {

constexpr size_t kMaxFreeChunks = 32;

}  // namespace

StagingPool::Lease::~Lease() {
  if (chunk_.empty()) return;
  const std::lock_guard lock(pool_.mutex_);
  if (pool_.free_.size() < kMaxFreeChunks) pool_.free_.splice(pool_.free_.begin(), chunk_);
}

absl::StatusOr<StagingPool::Lease> StagingPool::Borrow() {
  Lease lease(*this);
  {
    const std::lock_guard lock(mutex_);
    if (!free_.empty()) lease.chunk_.splice(lease.chunk_.end(), free_, free_.begin());
  }
  if (lease.chunk_.empty()) {
    ASSIGN_OR_RETURN(auto memory, device_.Allocate(chunk_bytes_, hal::Placement::kHost));
    lease.chunk_.push_back(std::move(memory));
  }
  return lease;
}

}  // namespace cruller::core
