// Best fit, in two indices of the free ranges.
#include "driver/i915/address_zone.h"

#include <bit>
#include <mutex>

#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

constexpr uint64_t kHugePageBytes = 2 << 20;

}  // namespace

AddressZone::AddressZone(uint64_t start, uint64_t end) : start_(start), end_(end) {
  ReserveNodes(1);
  AddFree(start, end);
}

void AddressZone::SpreadOut() {
  const uint64_t middle = start_ + size_bytes() / 2;
  for (uint64_t at = AlignUp(start_ + 1, kSpreadBytes); at + kSpreadBytes <= middle;
       at += kSpreadBytes) {
    free_spread_.push_back(at);
  }
  if (free_spread_.empty()) return;
  spread_end_ = free_spread_.back() + kSpreadBytes;
  RemoveFree(free_by_start_.begin());
  AddFree(spread_end_, end_);
}

std::optional<uint64_t> AddressZone::Allocate(uint64_t size_bytes) {
  if (size_bytes >= end_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  if (!free_spread_.empty() && size_bytes <= kSpreadBytes / 2) {
    const uint64_t address = free_spread_.back();
    free_spread_.pop_back();
    return address;
  }
  ReserveNodes(object_count_ + 2);
  const uint64_t alignment_bytes = size_bytes >= kHugePageBytes ? kHugePageBytes : kPageBytes;
  const auto fit = free_by_size_.lower_bound({size_bytes + alignment_bytes, 0});
  if (fit == free_by_size_.end()) return std::nullopt;
  const auto [free_bytes, free_start] = *fit;
  const uint64_t address = AlignUp(free_start, alignment_bytes);
  RemoveFree(free_by_start_.find(free_start));
  AddFree(free_start, address);
  AddFree(address + size_bytes + kPageBytes, free_start + free_bytes);
  ++object_count_;
  return address;
}

void AddressZone::Free(uint64_t address, uint64_t size_bytes) {
  const std::lock_guard lock(mutex_);
  if (address < spread_end_) return free_spread_.push_back(address);
  uint64_t end = address + size_bytes + kPageBytes;
  if (const auto next = free_by_start_.find(end); next != free_by_start_.end()) {
    end += next->second;
    RemoveFree(next);
  }
  if (auto last = free_by_start_.lower_bound(address); last != free_by_start_.begin()) {
    --last;
    if (last->first + last->second == address) {
      address = last->first;
      RemoveFree(last);
    }
  }
  AddFree(address, end);
  --object_count_;
}

void AddressZone::ReserveNodes(size_t count) {
  spare_nodes_.reserve(std::bit_ceil(count));
  while (free_by_start_.size() + spare_nodes_.size() < count) {
    ByStart by_start = {{0, 0}};
    BySize by_size = {{0, 0}};
    spare_nodes_.emplace_back(by_start.extract(by_start.begin()), by_size.extract(by_size.begin()));
  }
}

void AddressZone::AddFree(uint64_t start, uint64_t end) {
  if (start == end) return;
  auto& [by_start, by_size] = spare_nodes_.back();
  by_start.key() = start;
  by_start.mapped() = end - start;
  by_size.value() = {end - start, start};
  free_by_start_.insert(std::move(by_start));
  free_by_size_.insert(std::move(by_size));
  spare_nodes_.pop_back();
}

void AddressZone::RemoveFree(ByStart::iterator range) {
  BySize::node_type by_size = free_by_size_.extract({range->second, range->first});
  spare_nodes_.emplace_back(free_by_start_.extract(range), std::move(by_size));
}

}  // namespace cruller::i915
