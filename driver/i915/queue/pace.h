// Decides how much of a launch one batch may take, from how long such work has taken.
//
// Linux cancels a batch that has not ended 20 seconds after its submission, and a kernel that was
// cut off cannot run again. So batches must be short, while nothing tells in advance how long a
// kernel takes. The unit is the *wave*: as many work-groups as the GPU runs at once.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "driver/hal/queue.h"
#include "driver/i915/gpu.h"

namespace cruller::i915 {

// One runs, one is ready, and one is being replaced by the host.
inline constexpr size_t kMaxBatchesInFlight = 3;

// What decides how long a dispatch takes, as far as the host can see it.
struct Workload {
  static Workload Of(const Gpu& gpu, const hal::Dispatch& dispatch);

  uint64_t key = 0;  // A hash of the kernel, the range, and the arguments' values and sizes.
  uint64_t groups_per_wave = 1;
  uint64_t items_per_wave = 1;
  bool is_built_in = false;
  bool yields_between_groups = true;
};

class Pace {
 public:
  using Seconds = std::chrono::duration<double>;

  // A batch that is planned as a whole, and takes longer than this, was misjudged.
  static constexpr Seconds kLongBatchTime{1};

  explicit Pace(const Gpu& gpu);

  // At least 1. Several workloads that share a batch each take their part of it.
  uint64_t WavesPerBatch(const Workload& workload) const;

  bool HasMeasured(const Workload& workload) const;
  // The part of a batch that so many waves take, if just those have run before.
  double ShareOfRepeat(const Workload& workload, uint64_t waves) const;

  void NoteTime(const Workload& workload, uint64_t waves, Seconds time);
  // Its time depends on its data, so measurements say nothing about its next batch.
  void NoteCancelled(const Workload& workload);

 private:
  struct History {
    uint64_t key = 0;
    uint64_t measured_waves = 0;
    Seconds wave_time = {};
    bool is_erratic = false;
  };

  History& HistoryOf(const Workload& workload);

  const uint64_t safe_waves_;  // However long they take, unless a group is too long to yield.
  std::array<History, 1024> histories_;  // By key. One that is pushed out is measured again.
};

}  // namespace cruller::i915
