// The batches that a queue has submitted: runs them in one context, and learns how each ended.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/hal/queue.h"
#include "driver/i915/batch.h"
#include "driver/i915/checks.h"
#include "driver/i915/gpu.h"
#include "support/mutex.h"

namespace cruller::i915 {

// A place in a batch's heap where the GPU writes its clock, and then the time that this stands for.
class Timestamp final : public hal::Timestamp {
 public:
  explicit Timestamp(uint32_t heap_offset) : heap_offset_(heap_offset) {}
  absl::StatusOr<uint64_t> Nanoseconds() override;

 private:
  friend class Timeline;
  const uint32_t heap_offset_;
  std::atomic<uint64_t> nanoseconds_ = 0;
};

struct Submission {
  std::shared_ptr<Batch> batch;
  uint32_t finished_offset = 0;  // See `Encoder::End`.
  std::vector<std::shared_ptr<Timestamp>> timestamps;
  std::unique_ptr<Checks> checks;  // Null unless the node checks accesses.
};

// One thread submits, and any thread may use the fences. Destruction waits for the GPU. A lack
// of host memory never loses track of a batch.
class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  explicit Timeline(std::shared_ptr<Gpu> gpu);
  ~Timeline();

  // An empty batch, recycled if one is idle.
  absl::StatusOr<std::shared_ptr<Batch>> AcquireBatch();
  // After an error, nothing more is submitted until the next `TakeFence` has reported it.
  absl::Status Submit(Submission submission);
  // A fence that reports the first error since the last one. If that is already known, this waits
  // for the GPU and returns it instead.
  absl::StatusOr<std::shared_ptr<hal::Fence>> TakeFence();

 private:
  class Context;
  class Fence;
  struct InFlight {
    Submission submission;
    std::shared_ptr<Context> context;
    std::shared_ptr<absl::Status> outcome;  // Shared by the batches of one fence.
    absl::StatusOr<ClockSample> clock;      // From just before, if there are timestamps.
  };

  absl::Status Execute(Submission submission);
  // Retires batches until `count` have been, or one is busy and `wait` is false.
  bool Retire(uint64_t count, bool wait);
  void RetireOldest(const absl::Status& waited);

  const std::shared_ptr<Gpu> gpu_;

  // For the submitting thread.
  std::shared_ptr<Context> context_;
  uint64_t submitted_count_ = 0;
  std::shared_ptr<absl::Status> outcome_ = std::make_shared<absl::Status>();

  Mutex mutex_;  // Guards the rest, and the value of every outcome.
  std::list<InFlight> in_flight_;
  uint64_t retired_count_ = 0;
  std::vector<std::shared_ptr<Batch>> idle_batches_;
  uint64_t latest_timestamp_ns_ = 0;
};

}  // namespace cruller::i915
