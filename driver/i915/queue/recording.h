// Dispatches that run again and again, from batches that are written only once.
//
// A batch must be short, so a recording first runs like any other work, which measures its kernels.
// It is then cut into *sections* of one batch each. The scheduler's lock guards all of this.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/hal/recorded_dispatch.h"
#include "driver/i915/queue/batch.h"
#include "driver/i915/queue/encoder.h"
#include "driver/i915/queue/pace.h"

namespace cruller::i915 {

// A box of one dispatch's groups.
struct Walk {
  const hal::Dispatch* dispatch;
  hal::Launch box;
  double share = 0;  // Of a batch's time.
};

struct Section {
  // A batch with all of its walks, whose marks are unwritten. It is the caller's until `GiveBack`.
  absl::StatusOr<std::shared_ptr<Batch>> Take(const std::shared_ptr<Gpu>& gpu);
  void GiveBack(std::shared_ptr<Batch> batch) noexcept;
  // Writes as many of the walks as make one batch, and drops the rest.
  absl::StatusOr<std::shared_ptr<Batch>> Write(const std::shared_ptr<Gpu>& gpu);

  std::span<const Walk> walks;
  Scratch scratch;
  uint32_t start_mark = 0;
  uint32_t end_mark = 0;
  bool has_overrun = false;  // Its kernels' time depends on their data.
  std::array<std::shared_ptr<Batch>, kMaxBatchesInFlight + 1> idle;
};

class Recording final : public hal::Recording {
 public:
  explicit Recording(hal::RecordedDispatches dispatches) : dispatches_(std::move(dispatches)) {}

  const hal::RecordedDispatches& dispatches() const { return dispatches_; }
  bool is_cut() const { return !sections_.empty(); }
  // Does nothing unless most of the kernels are measured, and each is shorter than a batch.
  absl::Status Cut(const std::shared_ptr<Gpu>& gpu, const Pace& pace, const Scratch& scratch);
  // Empty if it has to run dispatch by dispatch.
  std::span<Section> sections();

 private:
  const hal::RecordedDispatches dispatches_;
  std::vector<Walk> walks_;
  std::vector<Section> sections_;
};

}  // namespace cruller::i915
