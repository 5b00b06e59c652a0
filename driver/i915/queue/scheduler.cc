// Linux says only that it is done with a batch. The GPU writes its clock to a *mark* when the batch
// starts and after each piece of it, and these tell how far it got and how long each piece took.
#include "driver/i915/queue/scheduler.h"

#include <algorithm>
#include <mutex>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "hardware/commands/commands.h"
#include "hardware/linux_limits.h"
#include "support/arithmetic.h"
#include "support/diagnostics.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

// An idle device keeps no more scratch than this.
constexpr uint64_t kMaxKeptScratchBytes = 64 << 20;
// A step that Linux drops this often, without starting it, fails.
constexpr int kMaxTimesDropped = 3;
// Sums of fractions are not exact.
constexpr double kFullBatch = 1 + 1e-9;

// With no message, it allocates nothing.
absl::Status OutOfMemory() { return absl::ResourceExhaustedError(""); }

const program::Kernel& KernelOf(const Step& step) {
  const hal::Dispatch& dispatch = step.dispatch->get();
  return dispatch.executable->program().kernels[dispatch.kernel_index];
}

uint64_t CountWaves(const Step& step, GroupIndex groups) {
  return CeilDiv<uint64_t>(groups, step.workload.groups_per_wave);
}

}  // namespace

Scheduler::Scheduler(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)), pace_(*gpu_) {}

void Scheduler::Submit(const std::shared_ptr<Timeline>& timeline, Steps& steps) {
  const std::lock_guard lock(mutex_);
  LeaveParentsWork();
  if (!timeline->is_scheduled) scheduled_.push_back(timeline);
  timeline->is_scheduled = true;
  timeline->Append(steps);
  Retire(/*oldest_is_idle=*/false);
  Feed();
}

bool Scheduler::Poll(const Timeline& timeline, Position last) {
  const std::lock_guard lock(mutex_);
  LeaveParentsWork();
  if (HasEnded(timeline, last)) return true;
  Retire(/*oldest_is_idle=*/false);
  Feed();
  return HasEnded(timeline, last);
}

absl::Status Scheduler::Wait(const Timeline& timeline, Position after, Position last) {
  std::unique_lock lock(mutex_);
  LeaveParentsWork();
  // `Feed` has come last whenever the lock is free, so while steps are left a batch is in flight.
  while (!HasEnded(timeline, last)) {
    std::shared_ptr<const Batch> oldest = in_flight_.front().batch;
    lock.unlock();
    oldest->WaitUntilIdle();
    lock.lock();
    // Another thread may have been quicker.
    const bool is_still_oldest = !in_flight_.empty() && in_flight_.front().batch == oldest;
    oldest = nullptr;
    if (!is_still_oldest) continue;
    Retire(/*oldest_is_idle=*/true);
    Feed();
  }
  return timeline.FirstFailure(after, last);
}

std::span<Section> Scheduler::SectionsOf(Recording& recording) {
  const std::lock_guard lock(mutex_);
  LeaveParentsWork();
  // Checks come with each batch.
  if (recording.is_cut() || file_ == nullptr || Checks::AreWanted(file_->node()))
    return recording.sections();
  for (const hal::RecordedDispatch& each : recording.dispatches()) {
    if (!GrowScratch(each.get().executable->program().kernels[each.get().kernel_index]).ok())
      return {};
  }
  recording.Cut(gpu_, pace_, scratch_).IgnoreError();  // It can still run the other way.
  return recording.sections();
}

void Scheduler::Trim() {
  const std::lock_guard lock(mutex_);
  scratch_ = {};
}

void Scheduler::LeaveParentsWork() {
  if (std::exchange(fork_generation_, ForkGeneration()) == ForkGeneration()) return;
  const absl::Status lost =
      StatusOrEmpty(absl::StatusCode::kAborted, "the command was left to the parent process");
  in_flight_.clear();
  spare_.clear();
  for (const std::shared_ptr<Timeline>& timeline : scheduled_) timeline->FailAll(lost);
  is_draining_ = is_context_lost_ = false;
  context_ = nullptr;
  if (file_ != nullptr && file_->is_inherited()) file_ = nullptr;
  scratch_ = {};
}

// A step that has failed may have later groups in the batches behind, which may still run.
bool Scheduler::HasEnded(const Timeline& timeline, Position last) const {
  return timeline.HasPassed(last) && !is_context_lost_;
}

void Scheduler::Feed() {
  size_t turns_passed = 0;
  while (!is_draining_ && in_flight_.size() < kMaxBatchesInFlight &&
         turns_passed < scheduled_.size()) {
    const std::shared_ptr<Timeline>& timeline = scheduled_.front();
    timeline->CancelDependants();
    if (timeline->is_empty()) {
      timeline->is_scheduled = false;
      scheduled_.pop_front();
      continue;
    }
    scheduled_.splice(scheduled_.end(), scheduled_, scheduled_.begin());
    turns_passed = timeline->Next() == nullptr || MustGiveWay(*timeline) ? turns_passed + 1 : 0;
    if (turns_passed == 0) TakeTurn(timeline);
  }
  if (in_flight_.empty() && scratch_.memory &&
      scratch_.memory->size_bytes() > kMaxKeptScratchBytes) {
    scratch_ = {};
  }
}

bool Scheduler::MustGiveWay(const Timeline& timeline) const {
  return timeline.priority != hal::Priority::kHigh &&
         std::ranges::any_of(scheduled_, [&](const std::shared_ptr<Timeline>& other) {
           return other->priority > timeline.priority && other->Next() != nullptr;
         });
}

void Scheduler::TakeTurn(const std::shared_ptr<Timeline>& timeline) {
  std::list<Submission> node;
  // A thread that is about to wait for a batch must not find it running later work.
  const bool borrows_batch = timeline->Next()->section != nullptr;
  const auto spare = std::ranges::find_if(
      spare_, [&](auto& s) { return s.batch.use_count() == (borrows_batch ? 0 : 1); });
  if (spare != spare_.end()) node.splice(node.end(), spare_, spare);
  absl::Status status;
  try {
    if (node.empty()) node.emplace_back();
    node.front().timeline = timeline;
    status = SubmitBatch(node.front());
  } catch (const std::bad_alloc&) {
    status = OutOfMemory();
  }
  if (!status.ok()) {
    return HandleRefusal(*timeline, node.empty() ? 0 : node.front().pieces.size(), status);
  }
  in_flight_.splice(in_flight_.end(), node);
  if (timeline->steps_to_run_alone != 0) --timeline->steps_to_run_alone;
}

absl::Status Scheduler::SubmitBatch(Submission& submission) {
  if (context_ == nullptr) {
    if (file_ == nullptr) {
      ASSIGN_OR_RETURN(file_, gpu_->HomeFile());
    }
    ASSIGN_OR_RETURN(context_, Context::Create(file_));
  }
  hardware::RenderNode& node = context_->file()->node();
  if (Checks::AreWanted(node)) submission.checks = std::make_unique<Checks>(node);
  Step& first = *submission.timeline->Next();
  RETURN_IF_ERROR(first.section ? Borrow(submission, first) : Encode(submission));
  if (std::ranges::any_of(submission.pieces, [](auto& piece) { return !!piece.step->timestamp; })) {
    ASSIGN_OR_RETURN(submission.clock, gpu_->SampleClock());
  }
  if (submission.checks) node.AttachChecks(context_->id(), submission.checks->shared());
  RETURN_IF_ERROR(submission.batch->Execute(*context_));
  context_->has_run = true;
  return absl::OkStatus();
}

absl::Status Scheduler::Borrow(Submission& submission, Step& step) {
  ASSIGN_OR_RETURN(submission.batch, step.section->Take(gpu_));
  submission.section = step.section;
  submission.start_mark = step.section->start_mark;
  submission.pieces.push_back({&step, 0, 1, step.section->end_mark});
  step.submitted_groups = 1;
  return absl::OkStatus();
}

absl::Status Scheduler::Encode(Submission& submission) {
  if (submission.batch == nullptr) {
    ASSIGN_OR_RETURN(submission.batch, Batch::Create(gpu_));
  }
  Timeline& timeline = *submission.timeline;
  Encoder encoder(*gpu_, *submission.batch);
  uint32_t mark = submission.start_mark = encoder.Mark();
  size_t walkers = 0;
  double fullness = 0;
  while (Step* const step = timeline.Next()) {
    if (step->section) break;
    const GroupIndex first = step->submitted_groups;
    if (!step->dispatch) {
      submission.pieces.push_back({step, first, first + 1, mark});
    } else {
      const uint64_t most_waves = pace_.WavesPerBatch(step->workload);
      const hal::Launch launch =
          Slice(step->box, first, most_waves * step->workload.groups_per_wave);
      const GroupIndex groups = CountGroups(launch);
      const program::Kernel& kernel = KernelOf(*step);
      fullness += double(CountWaves(*step, groups)) / most_waves;
      if (walkers != 0 &&
          (fullness > kFullBatch || !encoder.HasRoomFor(step->dispatch->get(), launch)))
        break;

      submission.pieces.push_back({step, first, first + groups});
      RETURN_IF_ERROR(GrowScratch(kernel));
      if (submission.checks) submission.checks->SetWalker(walkers, step->dispatch->get(), launch);
      mark = encoder.Launch(step->dispatch->get(), launch, scratch_, local_ids_);
      submission.pieces.back().mark = mark;
      ++walkers;
    }
    step->submitted_groups = submission.pieces.back().end;
    if (timeline.steps_to_run_alone != 0) break;
  }
  encoder.End();
  return absl::OkStatus();
}

absl::Status Scheduler::GrowScratch(const program::Kernel& kernel) {
  if (kernel.scratch_bytes <= scratch_.bytes_per_thread) return absl::OkStatus();
  const uint32_t bytes = hardware::ScratchBytesOf(hardware::ScratchCode(kernel.scratch_bytes));
  ASSIGN_OR_RETURN(scratch_.memory,
                   BufferObject::Create(gpu_, uint64_t{bytes} * gpu_->scratch_slots(),
                                        BufferObject::Use::kGpuOnly));
  scratch_.bytes_per_thread = bytes;
  return absl::OkStatus();
}

// A step fails only if it is refused on its own, with nothing in flight and in a sound context.
void Scheduler::HandleRefusal(Timeline& timeline, size_t step_count, const absl::Status& refusal) {
  const bool is_banned = absl::IsAborted(refusal) && context_ != nullptr && context_->has_run;
  is_context_lost_ |= is_banned;
  is_draining_ = true;
  if (!in_flight_.empty()) return;
  Resume();
  if (is_banned) return;
  timeline.steps_to_run_alone = step_count > 1 ? step_count : 0;
  if (step_count <= 1) timeline.Fail(*timeline.Next(), refusal);
}

void Scheduler::Resume() {
  for (const std::shared_ptr<Timeline>& timeline : scheduled_) timeline->Rewind();
  if (is_context_lost_) context_ = nullptr;
  is_draining_ = is_context_lost_ = false;
}

void Scheduler::Retire(bool oldest_is_idle) {
  while (!in_flight_.empty() &&
         (std::exchange(oldest_is_idle, false) || in_flight_.front().batch->IsIdle())) {
    Submission& oldest = in_flight_.front();
    if (oldest.checks) oldest.checks->Record(reported_);
    Conclude(oldest);
    if (oldest.section) {
      std::exchange(oldest.section, nullptr)->GiveBack(std::move(oldest.batch));
    } else {
      oldest.batch->Clear();
    }
    oldest.pieces.clear();
    oldest.timeline = nullptr;
    oldest.checks = nullptr;
    spare_.splice(spare_.begin(), in_flight_, in_flight_.begin());
    if (spare_.size() > 2 * kMaxBatchesInFlight) spare_.pop_back();
  }
  if (is_draining_ && in_flight_.empty()) Resume();
}

void Scheduler::Conclude(const Submission& submission) {
  std::optional<uint64_t> earlier = submission.batch->ReadMark(submission.start_mark);
  for (const auto& [step, first, end, mark] : submission.pieces) {
    const std::optional<uint64_t> ticks = submission.batch->ReadMark(mark);
    if (!earlier || !ticks) return HandleLoss(submission, *step, earlier.has_value());
    if (step->dispatch) {
      pace_.NoteTime(step->workload, CountWaves(*step, end - first),
                     gpu_->TimeBetween(*earlier, *ticks));
    } else if (step->section) {
      step->section->has_overrun |= gpu_->TimeBetween(*earlier, *ticks) > Pace::kLongBatchTime;
    } else if (step->timestamp) {
      // Each batch has its own sample of the two clocks, and their errors must not reverse time.
      const uint64_t nanoseconds =
          submission.clock.host_ns + gpu_->TimeBetween(submission.clock.ticks, *ticks).count();
      latest_timestamp_ns_ = std::max(latest_timestamp_ns_, nanoseconds);
      step->timestamp->Set(latest_timestamp_ns_);
    }
    submission.timeline->Finish(*step, first, end);
    earlier = ticks;
  }
}

// `step` is the first that a batch did not finish. Those after it have not started, and run again.
void Scheduler::HandleLoss(const Submission& submission, Step& step, bool has_started) {
  const bool follows_loss = is_context_lost_;
  is_draining_ = is_context_lost_ = true;
  const bool has_hung = context_->TakeHang();
  if (!has_started && !has_hung && (follows_loss || ++step.times_dropped < kMaxTimesDropped))
    return;
  if (step.dispatch && has_started) pace_.NoteCancelled(step.workload);
  if (step.section && has_started) step.section->has_overrun = true;
  submission.timeline->Fail(step, Explain(submission, step, has_hung));
}

absl::Status Scheduler::Explain(const Submission& submission, const Step& step, bool has_hung) const
    try {
  if (const std::string text = submission.checks ? submission.checks->Explain() : "";
      !text.empty()) {
    return absl::AbortedError(text);
  }
  const std::string culprit =
      step.dispatch ? FormatText("kernel '%s'", KernelOf(step).name) : "a command";
  if (!has_hung) {
    return absl::AbortedError(FormatText(
        "Linux cancelled %s: the GPU was reset, or a batch had not ended %d seconds after its "
        "submission (the module parameter i915.request_timeout_ms)",
        culprit, hardware::kRequestTimeout.count()));
  }
  const std::string fault = context_->file()->node().ExplainHang(context_->id());
  if (!fault.empty()) return absl::AbortedError(FormatText("the GPU hung: %s: %s", culprit, fault));
  const hardware::PreemptionTimeout& timeout = gpu_->preemption_timeout();
  return absl::AbortedError(FormatText(
      "the GPU hung: Linux reset it during %s, most likely because one work-group ran for longer "
      "than the preemption time-out. Give each group less work, or raise the %d ms in %s",
      culprit, timeout.time.count(), timeout.path));
} catch (const std::bad_alloc&) {
  return OutOfMemory();
}

}  // namespace cruller::i915
