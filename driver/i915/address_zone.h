// Chooses the GPU addresses at which buffer objects are soft-pinned.
#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>
#include "support/mutex.h"

namespace cruller::i915 {

inline constexpr uint64_t kPageBytes = 4096;
inline constexpr uint32_t kAddressBits = 48;

// Linux and the data port want an address sign-extended. Commands and state hold its 48 bits.
constexpr uint64_t Canonical(uint64_t address) {
  return uint64_t(int64_t(address << (64 - kAddressBits)) >> (64 - kAddressBits));
}

// Addresses are plentiful, so each range is a naturally aligned power of two. That allows huge
// pages, and makes both calls take constant time. At least one unmapped page follows each object,
// where the hardware's prefetches and a kernel's overruns do no harm. Any thread may use a zone.
class AddressZone {
 public:
  AddressZone(uint64_t start, uint64_t end) : next_(start), end_(end) {}

  // So far apart that a 32-bit index into words leads from no object to the next.
  static constexpr uint64_t kSpreadBytes = uint64_t{1} << 35;

  // Keeps the first half of an unused zone for objects that far apart, as long as it has room.
  void SpreadOut();

  std::optional<uint64_t> Allocate(uint64_t size_bytes);
  // Allocates nothing, so a destructor may call it.
  void Free(uint64_t address, uint64_t size_bytes);

 private:
  Mutex mutex_;
  uint64_t next_;
  const uint64_t end_;
  std::array<std::vector<uint64_t>, kAddressBits + 1> free_by_order_;
  std::array<size_t, kAddressBits + 1> count_by_order_ = {};
  std::vector<uint64_t> free_spread_;
  uint64_t spread_end_ = 0;
};

}  // namespace cruller::i915
