// Which bytes of a buffer have ever been written. Any thread may use it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

namespace cruller {

class WrittenBytes {
 public:
  explicit WrittenBytes(uint64_t size_bytes) : words_(size_bytes / kWordBits + 1) {}

  void Add(uint64_t begin, uint64_t end) {
    end = std::min<uint64_t>(end, words_.size() * kWordBits);
    while (begin < end) {
      const uint64_t count = std::min(end - begin, kWordBits - begin % kWordBits);
      words_[begin / kWordBits].fetch_or(~uint64_t{0} >> (kWordBits - count) << begin % kWordBits,
                                         std::memory_order_relaxed);
      begin += count;
    }
  }

  bool Has(uint64_t offset) const {
    return (words_[offset / kWordBits].load(std::memory_order_relaxed) >> offset % kWordBits & 1);
  }

 private:
  static constexpr uint64_t kWordBits = 64;

  std::vector<std::atomic<uint64_t>> words_;
};

}  // namespace cruller
