// Checks dispatches, and turns them into steps for the scheduler.
#include "driver/i915/queue/queue.h"

#include <algorithm>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "backend/program/image_bindings.h"
#include "driver/hal/argument_block.h"
#include "driver/i915/image_state.h"
#include "driver/i915/queue/step.h"
#include "driver/i915/queue/timeline.h"
#include "driver/i915/resources.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

// What the hardware would answer with a hang.
absl::Status Check(const Gpu& gpu, const hal::Dispatch& dispatch) {
  const program::Kernel& kernel = dispatch.executable->program().kernels[dispatch.kernel_index];
  const auto [x, y, z] = dispatch.group_size;
  const uint32_t width = ExecutableOf(dispatch).EntryFor(dispatch).simd_width;
  if (CeilDiv(uint64_t{x} * y * z, width) > gpu.max_threads_per_group()) {
    return absl::ResourceExhaustedError("a work-group has more threads than a subslice");
  }
  if (hal::LocalMemoryBytes(kernel, dispatch.arguments) > hardware::kMaxLocalMemoryBytes) {
    return absl::ResourceExhaustedError("a work-group needs more than 64 KiB of local memory");
  }
  for (const program::ImageBinding& binding : kernel.images) {
    const hal::ImageDescription& image =
        std::get<std::shared_ptr<hal::Image>>(dispatch.arguments[binding.argument])->description();
    const bool possible = IsRaw(binding) ? !image.is_linear_view() &&
                                               binding.raw_block_bytes >= image.format.texel_bytes()
                                         : SurfaceFormatOf(image.format, binding.access) != nullptr;
    if (!possible) {
      return absl::UnimplementedError(
          FormatText("kernel %s uses argument %d in a way that the image's format does not allow",
                     kernel.name, binding.argument));
    }
  }
  return absl::OkStatus();
}

// For the steps after `after`, up to and including `last`.
class Fence final : public hal::Fence {
 public:
  Fence(std::shared_ptr<Scheduler> scheduler, std::shared_ptr<Timeline> timeline, Position after,
        Position last)
      : scheduler_(std::move(scheduler)),
        timeline_(std::move(timeline)),
        after_(after),
        last_(last) {}

  bool IsSignalled() override { return scheduler_->Poll(*timeline_, last_); }
  absl::Status Wait() override { return scheduler_->Wait(*timeline_, after_, last_); }
  absl::Status StatusOf(hal::CommandId id) override {
    Wait().IgnoreError();
    return scheduler_->Wait(*timeline_, {id, 0}, std::min(last_, {id, UINT64_MAX}));
  }

 private:
  const std::shared_ptr<Scheduler> scheduler_;
  const std::shared_ptr<Timeline> timeline_;
  const Position after_, last_;
};

class Queue final : public hal::Queue {
 public:
  Queue(std::shared_ptr<Gpu> gpu, std::shared_ptr<Scheduler> scheduler, hal::Priority priority)
      : gpu_(std::move(gpu)), scheduler_(std::move(scheduler)) {
    timeline_->priority = priority;
  }

  ~Queue() override {
    scheduler_->Wait(*timeline_, submitted_, submitted_).IgnoreError();
    scheduler_->Trim();
  }

  void BeginCommand(hal::CommandId id, std::span<const hal::CommandId> prerequisites) override {
    if (!prerequisites_.empty()) AddStep();  // A command with no work still passes a failure on.
    recorded_.command = id;
    prerequisites_.assign(prerequisites.begin(), prerequisites.end());
  }

  absl::Status Record(const hal::Dispatch& dispatch) override {
    RETURN_IF_ERROR(Check(*gpu_, dispatch));
    const Workload workload = Workload::Of(*gpu_, dispatch);
    return hal::ForEachLaunch(dispatch, {UINT32_MAX, UINT32_MAX, UINT32_MAX},
                              [&](const hal::Launch& box) {
                                Step& step = AddStep();
                                step.dispatch.emplace(dispatch);
                                step.box = box;
                                step.workload = workload;
                                return absl::OkStatus();
                              });
  }

  absl::Status Replay(const std::shared_ptr<hal::Recording>& any) override {
    auto& recording = static_cast<Recording&>(*any);
    const std::span<Section> sections = scheduler_->SectionsOf(recording);
    for (Section& section : sections) AddStep().section = {any, &section};
    if (!sections.empty()) return absl::OkStatus();
    for (const hal::RecordedDispatch& each : recording.dispatches())
      RETURN_IF_ERROR(Record(each.get()));
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() override {
    return AddStep().timestamp = std::make_shared<Timestamp>();
  }

  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit() override try {
    auto fence = std::make_shared<Fence>(scheduler_, timeline_, submitted_, recorded_);
    scheduler_->Submit(timeline_, steps_);
    submitted_ = recorded_;
    return fence;
  } catch (const std::bad_alloc&) {
    // Without a fence, the caller could not tell when its memory is no longer in use.
    steps_.clear();
    scheduler_->Wait(*timeline_, submitted_, submitted_).IgnoreError();
    return absl::ResourceExhaustedError("");  // With no message, it allocates nothing.
  }

 private:
  Step& AddStep() {
    ++recorded_.serial;
    Step& step = steps_.try_emplace(steps_.end(), recorded_)->second;
    step.prerequisites.swap(prerequisites_);
    return step;
  }

  const std::shared_ptr<Gpu> gpu_;
  const std::shared_ptr<Scheduler> scheduler_;
  const std::shared_ptr<Timeline> timeline_ = std::make_shared<Timeline>();
  Steps steps_;                                  // Since the last `Submit`.
  decltype(Step::prerequisites) prerequisites_;  // Of the command, until it has a step.
  Position recorded_, submitted_;
};

}  // namespace

std::unique_ptr<hal::Queue> MakeQueue(std::shared_ptr<Gpu> gpu,
                                      std::shared_ptr<Scheduler> scheduler,
                                      hal::Priority priority) {
  return std::make_unique<Queue>(std::move(gpu), std::move(scheduler), priority);
}

absl::StatusOr<std::shared_ptr<hal::Recording>> MakeRecording(const Gpu& gpu,
                                                              hal::RecordedDispatches dispatches) {
  for (const hal::RecordedDispatch& each : dispatches) RETURN_IF_ERROR(Check(gpu, each.get()));
  return std::make_shared<Recording>(std::move(dispatches));
}

}  // namespace cruller::i915
