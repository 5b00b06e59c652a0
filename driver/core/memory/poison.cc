#include "driver/core/memory/poison.h"

#include <iterator>
#include <mutex>
#include <new>
#include <utility>

namespace cruller::core {

absl::Status Poison::Find(const Footprint& footprint) const {
  if (is_empty_.load(std::memory_order_acquire)) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  absl::Status cause = unplaced_cause_;
  ForEachRun(footprint, [&](uint64_t begin, uint64_t end) {
    const auto after = spans_.lower_bound(end);
    if (after == spans_.begin()) return;
    if (const Span& last = std::prev(after)->second; last.end > begin) cause.Update(last.cause);
  });
  return cause;
}

void Poison::Add(const Footprint& footprint, const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  is_empty_.store(false, std::memory_order_release);
  try {
    ForEachRun(footprint, [&](uint64_t begin, uint64_t end) {
      Erase(begin, end);
      spans_.emplace(begin, Span{end, cause});
    });
  } catch (const std::bad_alloc&) {
    unplaced_cause_ = cause;
  }
}

void Poison::Remove(const Footprint& footprint) {
  if (is_empty_.load(std::memory_order_acquire)) return;
  const std::lock_guard lock(mutex_);
  try {
    if (!unplaced_cause_.ok()) {
      spans_ = std::map<uint64_t, Span>{{0, {UINT64_MAX, unplaced_cause_}}};
      unplaced_cause_ = absl::OkStatus();
    }
    ForEachRun(footprint, [this](uint64_t begin, uint64_t end) { Erase(begin, end); });
    is_empty_.store(spans_.empty(), std::memory_order_release);
  } catch (const std::bad_alloc&) {
    // The rest stays poisoned.
  }
}

void Poison::Erase(uint64_t begin, uint64_t end) {
  const auto split_at = [this](uint64_t offset) {
    const auto after = spans_.lower_bound(offset);
    if (after == spans_.begin() || std::prev(after)->second.end <= offset) return after;
    Span& whole = std::prev(after)->second;
    const auto second_part = spans_.emplace_hint(after, offset, whole);
    whole.end = offset;
    return second_part;
  };
  const auto first = split_at(begin);
  spans_.erase(first, split_at(end));
}

}  // namespace cruller::core
