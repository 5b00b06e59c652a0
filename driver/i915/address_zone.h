// Chooses the GPU addresses at which buffer objects are soft-pinned.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "support/mutex.h"

namespace cruller::i915 {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint32_t kAddressBits = 48;

// Linux and the data port want an address sign-extended. Commands and state hold its 48 bits.
constexpr uint64_t Canonical(uint64_t address) {
  return uint64_t(int64_t(address << (64 - kAddressBits)) >> (64 - kAddressBits));
}

// An object takes the smallest free range that holds it, and neighbouring free ranges join, so even
// 32 bits can be filled. A large object is aligned for huge pages. At least one unmapped page
// follows each, where the hardware's prefetches and a kernel's overruns do no harm. Any thread may
// use a zone.
class AddressZone {
 public:
  AddressZone(uint64_t start, uint64_t end);

  uint64_t start() const { return start_; }
  uint64_t size_bytes() const { return end_ - start_; }

  // So far apart that a 32-bit index into words leads from no object to the next.
  static constexpr uint64_t kSpreadBytes = uint64_t{1} << 35;
  // Keeps the first half of an unused zone for objects that far apart, as long as it has room.
  void SpreadOut();

  // The size is whole pages.
  std::optional<uint64_t> Allocate(uint64_t size_bytes);
  // Allocates nothing, so a destructor may call it.
  void Free(uint64_t address, uint64_t size_bytes);

 private:
  using ByStart = std::map<uint64_t, uint64_t>;            // To the size.
  using BySize = std::set<std::pair<uint64_t, uint64_t>>;  // Then by the start.

  void ReserveNodes(size_t count);
  void AddFree(uint64_t start, uint64_t end);
  void RemoveFree(ByStart::iterator range);

  const uint64_t start_;
  const uint64_t end_;
  Mutex mutex_;
  ByStart free_by_start_;
  BySize free_by_size_;
  // There is at most one more free range than there are objects, and there are nodes for that many.
  std::vector<std::pair<ByStart::node_type, BySize::node_type>> spare_nodes_;
  size_t object_count_ = 0;
  std::vector<uint64_t> free_spread_;
  uint64_t spread_end_ = 0;
};

}  // namespace cruller::i915
