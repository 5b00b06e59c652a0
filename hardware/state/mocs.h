// Memory object control state. On Gen9 it is an index, above a reserved bit, into a table that
// Linux programs and whose first three entries are fixed by its ABI.
#pragma once

#include <cstdint>

namespace cruller::hardware {

constexpr uint32_t MocsOfIndex(uint32_t index) { return index << 1; }
constexpr uint32_t IndexOfMocs(uint32_t mocs) { return mocs >> 1; }

inline constexpr uint32_t kMocsUncached = MocsOfIndex(0);
inline constexpr uint32_t kMocsPageTable = MocsOfIndex(1);  // In L3; beyond it, as the page says.
inline constexpr uint32_t kMocsCached = MocsOfIndex(2);
inline constexpr uint32_t kMocsTableEntries = 3;

}  // namespace cruller::hardware
