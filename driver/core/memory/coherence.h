// Tracks which devices hold the current contents of each range of a memory object. Ranges matter
// because devices may write to separate sub-buffers at the same time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace cruller::core {

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool operator==(const ByteRange&) const = default;
};

// Devices are indices below `kMaxDevices`. At first all are current, as new memory reads as zero.
class CoherenceMap {
 public:
  static constexpr size_t kMaxDevices = 64;

  struct Stale {
    ByteRange range;
    size_t holder;  // A device on which it is current.

    bool operator==(const Stale&) const = default;
  };

  std::vector<Stale> FindStale(size_t device, ByteRange range) const;
  void NoteCopied(size_t device, ByteRange range);
  void NoteWritten(size_t device, ByteRange range);

 private:
  using Spans = std::map<uint64_t, uint64_t>;

  Spans::iterator SplitAt(uint64_t offset);

  // From where each span begins to the set of its holders. The last has no end.
  Spans spans_ = {{0, ~uint64_t{0}}};
};

}  // namespace cruller::core
