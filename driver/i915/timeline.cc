// Linux says only that it is done with a batch. The word that a batch writes last tells a finished
// one from one that hung, or was cancelled behind one that did.
#include "driver/i915/timeline.h"

#include <i915_drm.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <string>
#include <utility>

#include "support/diagnostics.h"
#include "support/status.h"

namespace cruller::i915 {
namespace {

// Linux's own ring makes a submitter wait sooner than this.
constexpr uint64_t kMaxBatchesInFlight = 256;
constexpr size_t kMaxIdleBatches = 32;

// With no message, it allocates nothing.
absl::Status OutOfMemory() { return absl::ResourceExhaustedError(""); }

uint64_t ReadWord(const Batch& batch, uint32_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, batch.heap(offset), sizeof word);
  return word;
}

}  // namespace

absl::StatusOr<uint64_t> Timestamp::Nanoseconds() {
  const uint64_t nanoseconds = nanoseconds_;
  if (nanoseconds == 0) return absl::UnavailableError("the GPU gave no time");
  return nanoseconds;
}

// A GEM context: an address space, and the unit that Linux blames and bans for a hang.
class Timeline::Context {
 public:
  static absl::StatusOr<std::shared_ptr<Context>> Create(Gpu& gpu) {
    auto context = std::make_shared<Context>(gpu);
    drm_i915_gem_context_create create = {};
    RETURN_IF_ERROR(gpu.Ioctl(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &create, "create a context"));
    context->id_ = create.ctx_id;
    // Since Linux 5.1 this cancels the batches behind a hang, whose inputs are suspect.
    drm_i915_gem_context_param unrecoverable = {
        .ctx_id = create.ctx_id, .param = I915_CONTEXT_PARAM_RECOVERABLE, .value = 0};
    gpu.TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM, &unrecoverable);
    return context;
  }

  explicit Context(Gpu& gpu) : gpu_(gpu) {}
  ~Context() {
    if (id_ == 0) return;
    drm_i915_gem_context_destroy destroy = {.ctx_id = id_};
    gpu_.TryIoctl(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, &destroy);
  }

  uint32_t id() const { return id_; }
  bool is_lost() const { return is_lost_; }

  // Gives the context up, and says what happened to it. The timeline's lock is held.
  absl::Status Lose(const Checks* checks) try {
    is_lost_ = true;
    if (std::string text = checks ? checks->Explain() : ""; !text.empty()) {
      // The user asked for checks, and few programs give their context a callback.
      Say(text);
      failed_check_ = std::move(text);
      return absl::AbortedError(failed_check_);
    }
    if (!failed_check_.empty()) return absl::AbortedError("cancelled after " + failed_check_);
    drm_i915_reset_stats stats = {.ctx_id = id_};
    gpu_.TryIoctl(DRM_IOCTL_I915_GET_RESET_STATS, &stats);
    if (stats.batch_active == 0) return absl::AbortedError("the GPU was reset, or is wedged");
    const std::string reason = gpu_.node().ExplainHang(id_);
    return absl::AbortedError(reason.empty() ? "the GPU hung" : "the GPU hung: " + reason);
  } catch (const std::bad_alloc&) {
    return OutOfMemory();
  }

 private:
  Gpu& gpu_;
  uint32_t id_ = 0;
  std::atomic<bool> is_lost_ = false;
  std::string failed_check_;
};

class Timeline::Fence final : public hal::Fence {
 public:
  Fence(std::shared_ptr<Timeline> timeline, uint64_t count, std::shared_ptr<absl::Status> outcome)
      : timeline_(std::move(timeline)), count_(count), outcome_(std::move(outcome)) {}

  bool IsSignalled() override { return timeline_->Retire(count_, /*wait=*/false); }
  absl::Status Wait() override {
    timeline_->Retire(count_, /*wait=*/true);
    return *outcome_;  // No batch that could change it is left.
  }

 private:
  const std::shared_ptr<Timeline> timeline_;
  const uint64_t count_;
  const std::shared_ptr<absl::Status> outcome_;
};

Timeline::Timeline(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {
  idle_batches_.reserve(kMaxIdleBatches);
}

Timeline::~Timeline() { Retire(submitted_count_, /*wait=*/true); }

absl::StatusOr<std::shared_ptr<Batch>> Timeline::AcquireBatch() {
  if (submitted_count_ > kMaxBatchesInFlight) {
    Retire(submitted_count_ - kMaxBatchesInFlight, /*wait=*/true);
  }
  Retire(submitted_count_, /*wait=*/false);
  {
    const std::lock_guard lock(mutex_);
    if (!idle_batches_.empty()) {
      std::shared_ptr<Batch> batch = std::move(idle_batches_.back());
      idle_batches_.pop_back();
      return batch;
    }
  }
  return Batch::Create(gpu_);
}

absl::Status Timeline::Submit(Submission submission) {
  {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(*outcome_);
  }
  absl::Status status = Execute(std::move(submission));
  if (!status.ok()) {
    const std::lock_guard lock(mutex_);
    outcome_->Update(status);
  }
  return status;
}

absl::Status Timeline::Execute(Submission submission) try {
  if (context_ == nullptr || context_->is_lost()) {
    Retire(submitted_count_, /*wait=*/true);  // Nothing orders one context after another.
    ASSIGN_OR_RETURN(context_, Context::Create(*gpu_));
  }
  absl::StatusOr<ClockSample> clock = ClockSample{};
  if (!submission.timestamps.empty()) clock = gpu_->SampleClock();
  if (submission.checks) gpu_->node().AttachChecks(context_->id(), submission.checks->shared());
  std::list<InFlight> node;
  Batch& batch = *submission.batch;
  node.push_back({std::move(submission), context_, outcome_, std::move(clock)});
  const absl::Status status = batch.Execute(context_->id());
  // If the context is banned, an earlier batch knows why.
  if (absl::IsAborted(status)) Retire(submitted_count_, /*wait=*/true);

  const std::lock_guard lock(mutex_);
  if (!status.ok()) return absl::IsAborted(status) ? context_->Lose(nullptr) : status;
  ++submitted_count_;
  in_flight_.splice(in_flight_.end(), node);
  return absl::OkStatus();
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

// Without a fence, the caller could not tell when its memory is no longer in use. So errors wait.
absl::StatusOr<std::shared_ptr<hal::Fence>> Timeline::TakeFence() try {
  auto fence = std::make_shared<Fence>(shared_from_this(), submitted_count_, outcome_);
  const std::shared_ptr<absl::Status> outcome =
      std::exchange(outcome_, std::make_shared<absl::Status>());
  std::unique_lock lock(mutex_);
  if (outcome->ok()) return fence;
  lock.unlock();
  return fence->Wait();
} catch (const std::bad_alloc&) {
  Retire(submitted_count_, /*wait=*/true);
  const std::lock_guard lock(mutex_);
  *outcome_ = absl::OkStatus();
  return OutOfMemory();
}

bool Timeline::Retire(uint64_t count, bool wait) {
  std::unique_lock lock(mutex_);
  while (retired_count_ < count) {
    absl::Status waited;
    if (wait) {
      const uint64_t oldest = retired_count_;
      std::shared_ptr<const Batch> batch = in_flight_.front().submission.batch;
      lock.unlock();
      waited = batch->WaitUntilIdle();
      lock.lock();
      batch.reset();
      if (retired_count_ != oldest) continue;  // Another thread was quicker.
    } else if (!in_flight_.front().submission.batch->IsIdle()) {
      return false;
    }
    RetireOldest(waited);
  }
  return true;
}

void Timeline::RetireOldest(const absl::Status& waited) {
  InFlight oldest = std::move(in_flight_.front());
  in_flight_.pop_front();
  ++retired_count_;

  Batch& batch = *oldest.submission.batch;
  const bool finished = waited.ok() && ReadWord(batch, oldest.submission.finished_offset) != 0;
  if (!finished) {
    oldest.outcome->Update(oldest.context->Lose(oldest.submission.checks.get()));
  } else if (oldest.clock.ok()) {
    for (const std::shared_ptr<Timestamp>& timestamp : oldest.submission.timestamps) {
      // Each batch has its own sample of the two clocks, and their errors must not reverse time.
      const uint64_t ticks = ReadWord(batch, timestamp->heap_offset_);
      latest_timestamp_ns_ =
          std::max(latest_timestamp_ns_, gpu_->HostNanoseconds(*oldest.clock, ticks));
      timestamp->nanoseconds_ = latest_timestamp_ns_;
    }
  }
  batch.Clear();
  // A thread that is about to wait for this batch must not find it running later work.
  if (finished && oldest.submission.batch.use_count() == 1 &&
      idle_batches_.size() < kMaxIdleBatches) {
    idle_batches_.push_back(std::move(oldest.submission.batch));
  }
}

}  // namespace cruller::i915
