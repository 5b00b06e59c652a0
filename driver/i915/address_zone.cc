// Power-of-two ranges, reused by size.
#include "driver/i915/address_zone.h"

#include <bit>

#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

int OrderOf(uint64_t size_bytes) { return std::bit_width(size_bytes + kPageBytes - 1); }

}  // namespace

void AddressZone::SpreadOut() {
  spread_end_ = next_ + (end_ - next_) / 2;
  for (next_ = AlignUp(next_ + 1, kSpreadBytes); next_ < spread_end_; next_ += kSpreadBytes) {
    free_spread_.push_back(next_);
  }
}

std::optional<uint64_t> AddressZone::Allocate(uint64_t size_bytes) {
  if (size_bytes >= end_ - kPageBytes) return std::nullopt;
  const int order = OrderOf(size_bytes);
  const std::lock_guard lock(mutex_);
  const bool spreads = !free_spread_.empty() && size_bytes <= kSpreadBytes / 2;
  std::vector<uint64_t>& free = spreads ? free_spread_ : free_by_order_[order];
  if (!free.empty()) {
    const uint64_t address = free.back();
    free.pop_back();
    return address;
  }
  const uint64_t range_bytes = uint64_t{1} << order;
  const uint64_t address = AlignUp(next_, range_bytes);
  if (address + range_bytes > end_) return std::nullopt;
  free.reserve(std::bit_ceil(++count_by_order_[order]));
  next_ = address + range_bytes;
  return address;
}

void AddressZone::Free(uint64_t address, uint64_t size_bytes) {
  const std::lock_guard lock(mutex_);
  (address < spread_end_ ? free_spread_ : free_by_order_[OrderOf(size_bytes)]).push_back(address);
}

}  // namespace cruller::i915
