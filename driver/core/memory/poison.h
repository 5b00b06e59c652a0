// Remembers which bytes of some memory a failed command may have written, or should have. A command
// that reads them fails too, until one is known to have replaced them.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/status/status.h"
#include "driver/blit/blitter.h"
#include "support/mutex.h"

namespace cruller::core {

// A box of bytes.
struct Footprint {
  uint64_t offset_bytes = 0;
  blit::Region region;
  uint64_t row_pitch_bytes = 0;
  uint64_t slice_pitch_bytes = 0;

  bool operator==(const Footprint&) const = default;
};

// Calls `visit(begin, end)` for each run of adjacent bytes.
void ForEachRun(const Footprint& footprint, const auto& visit) {
  auto [run_bytes, rows, slices] = footprint.region;
  if (rows == 1 || footprint.row_pitch_bytes == run_bytes) {
    run_bytes *= std::exchange(rows, 1);
    if (footprint.slice_pitch_bytes == run_bytes) run_bytes *= std::exchange(slices, 1);
  }
  if (run_bytes == 0) return;
  for (uint64_t z = 0; z < slices; ++z) {
    for (uint64_t y = 0; y < rows; ++y) {
      const uint64_t begin =
          footprint.offset_bytes + y * footprint.row_pitch_bytes + z * footprint.slice_pitch_bytes;
      visit(begin, begin + run_bytes);
    }
  }
}

// Any thread may use it, and nothing throws. If memory runs out, it errs towards more poison.
class Poison {
 public:
  // The failure that poisoned one of these bytes, if any did.
  absl::Status Find(const Footprint& footprint) const;
  void Add(const Footprint& footprint, const absl::Status& cause);
  void Remove(const Footprint& footprint);

 private:
  struct Span {
    uint64_t end;
    absl::Status cause;
  };

  void Erase(uint64_t begin, uint64_t end);

  std::atomic<bool> is_empty_ = true;  // So that healthy memory needs no lock.
  mutable Mutex mutex_;
  std::map<uint64_t, Span> spans_;  // By where they begin. They do not overlap.
  absl::Status unplaced_cause_;     // There was no memory to say where, so it covers every byte.
};

}  // namespace cruller::core
