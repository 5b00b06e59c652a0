// Keeps released resources for reuse. CUDA is slow to allocate, and waits for the GPU to free.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "support/mutex.h"

namespace cruller::cuda {

// Any thread may use it. It outlives what it lends.
template <typename Key, typename Resource>
class Recycler {
 public:
  // Past `capacity_bytes` of spares, it frees those that have been unused longest.
  explicit Recycler(uint64_t capacity_bytes) : capacity_bytes_(capacity_bytes) {}

  // The spare with the least key from `least` to `greatest`, or null.
  std::shared_ptr<Resource> Reuse(const Key& least, const Key& greatest) {
    std::unique_lock lock(mutex_);
    const auto lowest = by_key_.lower_bound(least);
    if (lowest == by_key_.end() || greatest < lowest->first) return nullptr;
    // Of equal ones, the last to be released is the likeliest to be in a cache.
    const auto latest = std::prev(by_key_.upper_bound(lowest->first));
    Spares taken = Remove(latest->second);
    lock.unlock();
    return Lend(taken.front().key, taken.front().size_bytes, std::move(taken.front().resource));
  }

  // The resource becomes a spare when the last copy of the result is dropped.
  std::shared_ptr<Resource> Lend(const Key& key, uint64_t size_bytes,
                                 std::unique_ptr<Resource> resource) {
    return {resource.release(), [this, key, size_bytes](Resource* released) {
              Keep({key, std::max(size_bytes, capacity_bytes_ / kMaxSpares),
                    std::unique_ptr<Resource>(released)});
            }};
  }

  void FreeSpares() {
    Spares freed;  // Outside the lock.
    const std::lock_guard lock(mutex_);
    freed.swap(by_age_);
    by_key_.clear();
    spare_bytes_ = 0;
  }

 private:
  static constexpr uint64_t kMaxSpares = 4096;

  struct Spare;
  using Spares = std::list<Spare>;
  using Index = std::multimap<Key, typename Spares::iterator>;
  struct Spare {
    Key key;
    uint64_t size_bytes;
    std::unique_ptr<Resource> resource;
    typename Index::iterator entry = {};
  };

  void Keep(Spare spare) try {
    if (spare.size_bytes > capacity_bytes_) return;
    Spares added, freed;  // Outside the lock.
    added.push_back(std::move(spare));
    const std::lock_guard lock(mutex_);
    added.front().entry = by_key_.emplace(added.front().key, added.begin());
    spare_bytes_ += added.front().size_bytes;
    by_age_.splice(by_age_.end(), added);
    while (spare_bytes_ > capacity_bytes_) freed.splice(freed.end(), Remove(by_age_.begin()));
  } catch (const std::bad_alloc&) {
    // The resource has been freed instead.
  }

  Spares Remove(typename Spares::iterator spare) {
    by_key_.erase(spare->entry);
    spare_bytes_ -= spare->size_bytes;
    Spares removed;
    removed.splice(removed.end(), by_age_, spare);
    return removed;
  }

  const uint64_t capacity_bytes_;
  Mutex mutex_;
  Spares by_age_;  // Oldest first.
  Index by_key_;
  uint64_t spare_bytes_ = 0;
};

}  // namespace cruller::cuda
