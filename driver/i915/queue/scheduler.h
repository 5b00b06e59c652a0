// Feeds the steps of all of a device's queues to Linux, and learns how each ended.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "driver/i915/checks/checks.h"
#include "driver/i915/file.h"
#include "driver/i915/gpu.h"
#include "driver/i915/queue/batch.h"
#include "driver/i915/queue/context.h"
#include "driver/i915/queue/encoder.h"
#include "driver/i915/queue/local_ids.h"
#include "driver/i915/queue/pace.h"
#include "driver/i915/queue/recording.h"
#include "driver/i915/queue/step.h"
#include "driver/i915/queue/timeline.h"
#include "support/mutex.h"

namespace cruller::i915 {

// Linux's watchdog counts the time that a batch spends behind others. So the queues take turns in
// one context, with only a few batches in flight between them, and the rest of their work waits
// here. The scheduler has no thread: whoever submits, polls or waits moves every queue along.
//
// Any thread may use it.
class Scheduler {
 public:
  explicit Scheduler(std::shared_ptr<Gpu> gpu);

  // Takes all of the steps, or throws and takes none. It does not wait for the GPU.
  void Submit(const std::shared_ptr<Timeline>& timeline, Steps& steps);
  // Whether the steps up to and including `last` have ended.
  bool Poll(const Timeline& timeline, Position last);
  // Waits for them, and returns the first failure after `after`.
  absl::Status Wait(const Timeline& timeline, Position after, Position last);
  // Cuts the recording once that is possible. Until then, it has no sections.
  std::span<Section> SectionsOf(Recording& recording);
  // Frees the scratch memory, which otherwise stays for the next kernel.
  void Trim();

 private:
  // The groups of a step that a batch has, and the mark that the GPU writes after them.
  struct Piece {
    Step* step;
    GroupIndex first, end;
    uint32_t mark = 0;
  };

  struct Submission {
    std::shared_ptr<Timeline> timeline;
    std::shared_ptr<Batch> batch;
    std::shared_ptr<Section> section;  // If the batch is on loan from one.
    uint32_t start_mark = 0;
    std::vector<Piece> pieces;
    std::unique_ptr<Checks> checks;  // Null unless they are wanted.
    ClockSample clock;               // From just before, if there are timestamps.
  };

  void LeaveParentsWork();
  bool HasEnded(const Timeline& timeline, Position last) const;

  void Feed();
  bool MustGiveWay(const Timeline& timeline) const;
  void TakeTurn(const std::shared_ptr<Timeline>& timeline);
  absl::Status SubmitBatch(Submission& submission);
  absl::Status Borrow(Submission& submission, Step& step);
  absl::Status Encode(Submission& submission);
  absl::Status GrowScratch(const program::Kernel& kernel);
  void HandleRefusal(Timeline& timeline, size_t step_count, const absl::Status& refusal);
  void Resume();

  void Retire(bool oldest_is_idle);
  void Conclude(const Submission& submission);
  void HandleLoss(const Submission& submission, Step& step, bool has_started);
  absl::Status Explain(const Submission& submission, const Step& step, bool has_hung) const;

  const std::shared_ptr<Gpu> gpu_;

  Mutex mutex_;  // Guards the rest, and every timeline.
  uint32_t fork_generation_ = ForkGeneration();
  std::list<std::shared_ptr<Timeline>> scheduled_;  // All that have steps, in the order of turns.
  std::list<Submission> in_flight_;
  std::list<Submission> spare_;  // For their memory.
  // Something was not submitted or did not finish, so nothing more is until none is in flight.
  bool is_draining_ = false;
  bool is_context_lost_ = false;

  std::shared_ptr<File> file_;  // For new contexts.
  std::unique_ptr<Context> context_;
  Pace pace_;
  Scratch scratch_;
  LocalIds local_ids_;
  uint64_t latest_timestamp_ns_ = 0;
  Checks::Reported reported_;
};

}  // namespace cruller::i915
