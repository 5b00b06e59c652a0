// Power-of-two ranges, reused by size.
#include "driver/i915/address_zone.h"

#include <bit>

#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

int OrderOf(uint64_t size_bytes) { return std::bit_width(size_bytes + kPageBytes - 1); }

}  // namespace

std::optional<uint64_t> AddressZone::Allocate(uint64_t size_bytes) {
  if (size_bytes >= end_ - kPageBytes) return std::nullopt;
  const int order = OrderOf(size_bytes);
  const std::lock_guard lock(mutex_);
  if (std::vector<uint64_t>& free = free_by_order_[order]; !free.empty()) {
    const uint64_t address = free.back();
    free.pop_back();
    return address;
  }
  const uint64_t range_bytes = uint64_t{1} << order;
  const uint64_t address = AlignUp(next_, range_bytes);
  if (address + range_bytes > end_) return std::nullopt;
  next_ = address + range_bytes;
  return address;
}

void AddressZone::Free(uint64_t address, uint64_t size_bytes) {
  const std::lock_guard lock(mutex_);
  free_by_order_[OrderOf(size_bytes)].push_back(address);
}

}  // namespace cruller::i915
