#include "driver/core/memory/coherence.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace cruller::core {

CoherenceMap::Spans::iterator CoherenceMap::SplitAt(uint64_t offset) {
  return spans_.try_emplace(offset, std::prev(spans_.upper_bound(offset))->second).first;
}

std::vector<CoherenceMap::Stale> CoherenceMap::FindStale(size_t device, ByteRange range) const {
  std::vector<Stale> stale;
  for (auto span = std::prev(spans_.upper_bound(range.begin));
       span != spans_.end() && span->first < range.end; ++span) {
    if (span->second >> device & 1) continue;
    const auto next = std::next(span);
    const uint64_t end = next == spans_.end() ? range.end : std::min(next->first, range.end);
    stale.push_back({{std::max(span->first, range.begin), end},
                     static_cast<size_t>(std::countr_zero(span->second))});
  }
  return stale;
}

void CoherenceMap::NoteCopied(size_t device, ByteRange range) {
  const auto end = SplitAt(range.end);
  for (auto span = SplitAt(range.begin); span != end; ++span) span->second |= uint64_t{1} << device;
}

void CoherenceMap::NoteWritten(size_t device, ByteRange range) {
  const auto first = SplitAt(range.begin), end = SplitAt(range.end);
  first->second = uint64_t{1} << device;
  spans_.erase(std::next(first), end);
}

}  // namespace cruller::core
