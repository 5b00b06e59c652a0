// Builds thread payloads as the thread spawner does, and schedules a group's threads.
#include "simulator/dispatch/worker.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "simulator/checks/checks.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

// As a float this is a NaN, and as an address it is unmapped.
constexpr int kJunkByte = 0xFF;
constexpr uint32_t kJunkFlags = 0x5AC3A53C;

// r0 of a GPGPU thread: Ivy Bridge manual, volume 2 part 2, "GPGPU Mode".
struct ThreadHeader {
  uint32_t urb_handle;
  uint32_t group_x;
  uint32_t barrier;
  uint32_t sampler_state_and_scratch_size;
  uint32_t binding_table;
  uint32_t scratch_and_thread_id;
  uint32_t group_y;
  uint32_t group_z;
};
static_assert(sizeof(ThreadHeader) == isa::kRegisterBytes);

constexpr uint32_t kUrbHandle = 0x20;
// Every bit that a generation has for the ID, so that another generation's mask gives a wrong one.
constexpr uint32_t kBarrierId = 0xF5000000;
// Where they are not part of the ID.
constexpr uint32_t kBarrierEnabled = 1 << 29;
constexpr uint32_t kLocalMemoryEnabled = 1 << 28;
constexpr uint32_t kSmallestScratchBytes = 1024;

void FillWithJunk(Thread& thread) {
  std::memset(&thread, kJunkByte, sizeof thread);
  thread.flags = {kJunkFlags, ~kJunkFlags};
}

// r1 of a pixel shader's thread.
struct PixelPositions {
  std::array<uint32_t, 2> unused;
  std::array<std::array<uint16_t, 2>, 4> squares;  // The first pixel of each.
  uint32_t reserved;
  std::array<uint16_t, 2> masks;
};
static_assert(sizeof(PixelPositions) == isa::kRegisterBytes);

void PlaceOnPixels(const PixelRectangle& pixels, const std::array<uint32_t, 3>& group,
                   Thread& thread) {
  PixelPositions positions = {};
  thread.dispatch_mask = 0;
  for (uint32_t lane = 0; lane < PixelRectangle::kLanes; ++lane) {
    const PixelRectangle::Pixel pixel = PixelRectangle::PixelOf(group, lane);
    if (lane % 4 == 0) positions.squares[lane / 4] = {uint16_t(pixel[0]), uint16_t(pixel[1])};
    thread.dispatch_mask |= uint32_t{pixels.Contains(pixel)} << lane;
  }
  positions.masks.fill(thread.dispatch_mask);
  thread.Write(isa::kRegisterBytes, positions);
}

}  // namespace

void Worker::Begin(const Dispatch& dispatch, int number, Profile* profile) {
  const uint32_t count = dispatch.threads_per_group;
  const bool strict = dispatch.strictness == Strictness::kManual;
  while (threads_.size() < count) FillWithJunk(threads_.emplace_back());
  if (strict && definedness_.size() < count) definedness_.resize(count);
  if (local_memory_.size() < dispatch.local_memory_bytes) {
    local_memory_.resize(dispatch.local_memory_bytes, std::byte{kJunkByte});
  }
  thread_fault_.reset();
  group_ = {.dispatch = &dispatch,
            .functions = &units_.emplace(dispatch),
            .local_memory = std::span(local_memory_).first(dispatch.local_memory_bytes),
            .threads = std::span(threads_).first(count),
            .barrier_id = kBarrierId & dispatch.gen->messages.barrier_id_mask,
            .profile = profile};
  group_.checks = units_->checks();
  const bool follows_values = group_.checks != nullptr && group_.checks->follows_values();
  if (follows_values && origins_.size() < count) origins_.resize(count);

  const uint32_t all_channels = ~uint32_t{0} >> (isa::kMaxChannels - dispatch.simd_width);
  for (uint32_t i = 0; i < count; ++i) {
    Thread& thread = threads_[i];
    thread.index = i;
    thread.dispatch_mask =
        all_channels & (i + 1 < count ? ~uint32_t{0} : dispatch.last_thread_mask);
    // From the top down, since a driver that allots too few slots lacks the highest.
    thread.scratch_slot = dispatch.scratch_slots - 1 - (number * count + i);
    thread.definedness = strict ? &definedness_[i] : nullptr;
    thread.origins = follows_values ? &origins_[i] : nullptr;
  }
}

void Worker::StartThread(Thread& thread) {
  const Dispatch& dispatch = *group_.dispatch;
  const uint32_t scratch_bytes = dispatch.scratch_bytes_per_thread;
  const uint32_t scratch_size_code =
      std::countr_zero(std::max(scratch_bytes / kSmallestScratchBytes, 1U));
  const auto scratch_offset =
      static_cast<uint32_t>(dispatch.scratch_offset) + thread.scratch_slot * scratch_bytes;
  thread.Write(
      0, ThreadHeader{
             .urb_handle = kUrbHandle,
             .group_x = group_.id[0],
             .barrier = group_.barrier_id | (dispatch.barrier_enabled ? kBarrierEnabled : 0) |
                        (group_.local_memory.empty() ? 0 : kLocalMemoryEnabled),
             .sampler_state_and_scratch_size = dispatch.sampler_state_offset | scratch_size_code,
             .binding_table = dispatch.binding_table_offset,
             .scratch_and_thread_id = scratch_offset | thread.scratch_slot,
             .group_y = group_.id[1],
             .group_z = group_.id[2],
         });
  const size_t own_bytes = dispatch.per_thread_data.size() / dispatch.threads_per_group;
  std::byte* end = &thread.grf[isa::kRegisterBytes];
  end = std::copy_n(dispatch.per_thread_data.begin() + thread.index * own_bytes, own_bytes, end);
  end = std::copy(dispatch.cross_thread_data.begin(), dispatch.cross_thread_data.end(), end);
  if (dispatch.pixels) PlaceOnPixels(*dispatch.pixels, group_.id, thread);
  if (thread.definedness != nullptr) thread.definedness->Reset(end - thread.grf.data());
  if (thread.origins != nullptr) thread.origins->Reset();

  thread.control = {};
  thread.state = {thread.scratch_slot, 0, thread.dispatch_mask, thread.dispatch_mask};
  thread.notification = {};
  thread.next = 0;
  thread.active = thread.dispatch_mask;
  thread.waiting = 0;
  thread.at_barrier = false;
}

Group& Worker::StartGroup(uint64_t index) {
  const Dispatch& dispatch = *group_.dispatch;
  for (int axis = 0; axis < 3; ++axis) {
    const uint32_t extent = dispatch.group_end[axis] - dispatch.group_start[axis];
    group_.id[axis] = dispatch.group_start[axis] + index % extent;
    index /= extent;
  }
  group_.barrier_arrivals = 0;
  if (group_.checks != nullptr) group_.checks->StartGroup(group_.id);
  for (Thread& thread : group_.threads) StartThread(thread);
  return group_;
}

absl::Status Worker::Locate(const absl::Status& fault, const Kernel& kernel, const Thread& thread) {
  const int channel = group_.faulting_channel;
  const uint32_t step = group_.misses_barrier ? group_.barrier_step : thread.next;
  const bool is_finding = group_.checks != nullptr && group_.checks->fatal();
  thread_fault_ =
      is_finding
          ? group_.checks->fatal()
          : hardware::ThreadFault{
                .place = {group_.id,
                          thread.index * group_.dispatch->simd_width + std::max(channel, 0),
                          kernel.steps()[std::min<size_t>(step, kernel.steps().size() - 1)].offset},
                .misses_barrier = group_.misses_barrier};
  const std::string who = channel < 0 && !is_finding
                              ? FormatText("thread %d", thread.index)
                              : FormatText("work-item %d", thread_fault_->place.channel_in_group);
  return {fault.code(),
          FormatText("%s; in %s of group (%d, %d, %d), %s", fault.message(), who, group_.id[0],
                     group_.id[1], group_.id[2], kernel.Describe(step))};
}

absl::Status Worker::Interpret(const Kernel& kernel, const Interpreter& interpreter,
                               absl::FunctionRef<bool()> stopped) {
  running_.clear();
  for (Thread& thread : group_.threads) running_.push_back(&thread);
  while (!running_.empty()) {
    if (stopped()) return absl::CancelledError("the dispatch was cancelled");
    const uint64_t instructions_before = group_.instructions;
    size_t kept = 0;
    for (Thread* thread : running_) {
      const Stop stop = interpreter.Run(*thread, group_);
      if (stop == Stop::kFaulted) return Locate(group_.fault, kernel, *thread);
      if (stop != Stop::kEnded) running_[kept++] = thread;
    }
    running_.resize(kept);
    if (group_.instructions == instructions_before) {
      const auto absent = std::ranges::find(group_.threads, false, &Thread::at_barrier);
      group_.misses_barrier = group_.barrier_arrivals != 0 && absent != group_.threads.end();
      return Locate(
          absl::InvalidArgumentError(
              "divergent-barrier: some threads wait for a barrier that the others never reach"),
          kernel, group_.misses_barrier ? *absent : *running_.front());
    }
  }
  const absl::Status ended =
      group_.checks != nullptr ? group_.checks->EndGroup() : absl::OkStatus();
  return ended.ok() ? ended : Locate(ended, kernel, group_.threads.front());
}

}  // namespace cruller::simulator
