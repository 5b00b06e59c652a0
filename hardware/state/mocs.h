// Memory object control state, which says how the GPU caches what it reaches.
#pragma once

#include <cstdint>

namespace cruller::hardware {

// In rising order.
enum class Caching : uint8_t {
  kNone,
  kAsPageSays,  // In L3; beyond it, as the page table says.
  kFull,
};

// A generation's value for each kind of caching.
struct MocsValues {
  uint32_t none, as_page_says, full;
  uint32_t reserved_bits;

  constexpr uint32_t Of(Caching caching) const {
    return caching == Caching::kFull ? full : caching == Caching::kNone ? none : as_page_says;
  }
  constexpr bool Has(uint32_t mocs) const {
    return mocs == none || mocs == as_page_says || mocs == full;
  }
};

// An index, above a reserved bit, into a table that Linux programs. Its ABI fixes three entries.
inline constexpr MocsValues kIndexedMocs = {0 << 1, 1 << 1, 2 << 1, 1};

// Before the table, the value named the caches itself. Its lowest two bits are a line's age.
constexpr uint32_t DirectMocs(uint32_t memory_type, uint32_t target_cache) {
  return memory_type << 5 | target_cache << 3;
}
inline constexpr uint32_t kTypeOfPage = 0, kWriteBack = 3;
inline constexpr uint32_t kOuterCaches = 2, kL3AndOuterCaches = 3;
inline constexpr MocsValues kDirectMocs = {DirectMocs(kTypeOfPage, kOuterCaches),
                                           DirectMocs(kTypeOfPage, kL3AndOuterCaches),
                                           DirectMocs(kWriteBack, kL3AndOuterCaches), 1 << 2};

}  // namespace cruller::hardware
