// Cuts dispatches into walkers, and gathers those into batches.
#include "driver/i915/queue.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "driver/hal/argument_block.h"
#include "driver/i915/encoder.h"
#include "driver/i915/image_state.h"
#include "driver/i915/timeline.h"
#include "hardware/commands/commands.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

// Linux calls it a hang when a batch runs for seconds without yielding. A blit moves at most 1 KiB
// for each work-item, so at 5 GB/s a batch of blits takes at most 0.43 s.
constexpr uint64_t kMaxBatchItems = 1 << 21;

// A queue keeps no more scratch than this between batches.
constexpr uint64_t kMaxKeptScratchBytes = 64 << 20;

uint64_t Product(const std::array<uint32_t, 3>& size) {
  return uint64_t{size[0]} * size[1] * size[2];
}

// The largest box of groups that one batch may take, whole rows and planes first.
std::array<uint32_t, 3> MaxGroupCount(const hal::Dispatch& dispatch) {
  uint64_t groups_left = kMaxBatchItems / Product(dispatch.group_size);
  std::array<uint32_t, 3> count;
  for (size_t axis = 0; axis < count.size(); ++axis) {
    const uint64_t groups = dispatch.global_size[axis] / dispatch.group_size[axis];
    count[axis] = std::clamp<uint64_t>(groups, 1, groups_left);
    groups_left /= count[axis];
  }
  return count;
}

class Queue final : public hal::Queue {
 public:
  explicit Queue(std::shared_ptr<Gpu> gpu)
      : gpu_(std::move(gpu)), timeline_(std::make_shared<Timeline>(gpu_)) {}

  absl::Status Record(const hal::Dispatch& dispatch) override {
    const program::Kernel& kernel = dispatch.executable->program().kernels[dispatch.kernel_index];
    RETURN_IF_ERROR(Check(dispatch, kernel));
    ASSIGN_OR_RETURN(const Scratch scratch, ScratchFor(kernel));
    return hal::ForEachLaunch(dispatch, MaxGroupCount(dispatch), [&](const hal::Launch& launch) {
      const uint64_t items = Product(launch.group_count) * Product(launch.group_size);
      if (!encoder_ || !encoder_->HasRoomFor(kernel, launch) ||
          batch_items_ + items > kMaxBatchItems) {
        RETURN_IF_ERROR(StartBatch());
      }
      batch_items_ += items;
      local_ids_.Update(launch.group_size, kernel.simd_width);
      if (open_.checks) open_.checks->SetWalker(batch_walkers_, dispatch, launch);
      encoder_->Launch(dispatch, launch, scratch, local_ids_);
      ++batch_walkers_;
      return absl::OkStatus();
    });
  }

  absl::StatusOr<std::shared_ptr<hal::Timestamp>> RecordTimestamp() override {
    if (!encoder_ || !encoder_->HasRoomForTimestamp()) RETURN_IF_ERROR(StartBatch());
    return open_.timestamps.emplace_back(std::make_shared<Timestamp>(encoder_->Timestamp()));
  }

  absl::StatusOr<std::shared_ptr<hal::Fence>> Submit() override {
    SubmitOpenBatch().IgnoreError();  // The timeline remembers it.
    if (scratch_.memory && scratch_.memory->size_bytes() > kMaxKeptScratchBytes) scratch_ = {};
    return timeline_->TakeFence();
  }

 private:
  // What the hardware would answer with a hang.
  absl::Status Check(const hal::Dispatch& dispatch, const program::Kernel& kernel) const {
    if (CeilDiv(Product(dispatch.group_size), kernel.simd_width) > gpu_->max_threads_per_group()) {
      return absl::ResourceExhaustedError("a work-group has more threads than a subslice");
    }
    if (hal::LocalMemoryBytes(kernel, dispatch.arguments) > hardware::kMaxLocalMemoryBytes) {
      return absl::ResourceExhaustedError("a work-group needs more than 64 KiB of local memory");
    }
    for (const program::ImageBinding& binding : kernel.images) {
      const hal::ImageDescription& image =
          std::get<std::shared_ptr<hal::Image>>(dispatch.arguments[binding.argument])
              ->description();
      const bool possible =
          binding.raw_block_bytes != 0
              ? !image.is_view() && binding.raw_block_bytes >= image.format.texel_bytes()
              : SurfaceFormatOf(image.format, binding.access) != nullptr;
      if (!possible) {
        return absl::UnimplementedError(
            FormatText("kernel %s uses argument %d in a way that the image's format does not allow",
                       kernel.name, binding.argument));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Scratch> ScratchFor(const program::Kernel& kernel) {
    if (kernel.scratch_bytes == 0) return Scratch{};
    if (kernel.scratch_bytes > scratch_.bytes_per_thread) {
      const uint32_t bytes = hardware::ScratchBytesOf(hardware::ScratchCode(kernel.scratch_bytes));
      ASSIGN_OR_RETURN(scratch_.memory,
                       BufferObject::Create(gpu_, uint64_t{bytes} * gpu_->scratch_slots(),
                                            BufferObject::Use::kGpuOnly));
      scratch_.bytes_per_thread = bytes;
    }
    return scratch_;
  }

  absl::Status StartBatch() {
    RETURN_IF_ERROR(SubmitOpenBatch());
    ASSIGN_OR_RETURN(open_.batch, timeline_->AcquireBatch());
    if (gpu_->node().ChecksAccesses()) open_.checks = std::make_unique<Checks>();
    encoder_.emplace(*gpu_, *open_.batch);
    batch_items_ = batch_walkers_ = 0;
    return absl::OkStatus();
  }

  absl::Status SubmitOpenBatch() {
    if (!encoder_) return absl::OkStatus();
    open_.finished_offset = encoder_->End();
    encoder_.reset();
    return timeline_->Submit(std::exchange(open_, {}));
  }

  const std::shared_ptr<Gpu> gpu_;
  const std::shared_ptr<Timeline> timeline_;
  Submission open_;
  std::optional<Encoder> encoder_;  // Of the open batch, if there is one.
  uint64_t batch_items_ = 0;
  size_t batch_walkers_ = 0;
  Scratch scratch_;
  LocalIds local_ids_;
};

}  // namespace

std::unique_ptr<hal::Queue> MakeQueue(std::shared_ptr<Gpu> gpu) {
  return std::make_unique<Queue>(std::move(gpu));
}

}  // namespace cruller::i915
