// Starts each workload with batches that are safe at any speed, and grows them as times come in.
#include "driver/i915/queue/pace.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <variant>

#include "absl/hash/hash.h"
#include "driver/hal/argument_block.h"
#include "driver/i915/queue/encoder.h"
#include "driver/i915/resources.h"
#include "hardware/linux_limits.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

using Seconds = Pace::Seconds;

// Long enough to hide a submission. The batches in flight may then be a hundred times slower than
// expected, and still end in time.
constexpr Seconds kBatchTime(0.05);
// The GPU is partly idle while a batch's last groups end. So a batch of a slow kernel has this many
// waves, unless that would take longer than `kLongBatchTime`.
constexpr uint64_t kEfficientWaves = 8;

// A batch has at most so many waves for each that has been measured, since the first may be quick.
constexpr uint64_t kMaxGrowth = 16;
// One quick batch shortens the expected time by at most this factor.
constexpr double kMaxSpeedUp = 8;

// A blit moves at most 1 KiB for each work-item, so at 5 GB/s a batch of blits takes at most 0.43
// s.
constexpr uint64_t kMaxBatchItems = 1 << 21;

// A subslice has this many barriers, and as many portions of local memory.
constexpr uint64_t kMaxCooperatingGroups = 16;

uint64_t GroupsPerWave(const Gpu& gpu, const program::Kernel& kernel, uint64_t threads,
                       uint64_t local_bytes) {
  if (!kernel.uses_barrier && local_bytes == 0) return gpu.thread_count() / threads;
  uint64_t groups = std::min(gpu.max_threads_per_group() / threads, kMaxCooperatingGroups);
  if (local_bytes != 0) {
    const hardware::LocalMemoryCodes& codes = gpu.gen().local_memory;
    const uint64_t portion = codes.BytesOf(codes.CodeOf(local_bytes));
    groups = std::min(groups, hardware::kMaxLocalMemoryBytes / portion);
  }
  return groups * (gpu.thread_count() / gpu.max_threads_per_group());
}

uint64_t Mix(uint64_t hash, const hal::Argument& argument) {
  if (const auto* value = std::get_if<std::span<const std::byte>>(&argument)) {
    const std::string_view bytes(reinterpret_cast<const char*>(value->data()), value->size());
    return absl::HashOf(hash, bytes);
  }
  if (const auto* buffer = std::get_if<hal::BufferRef>(&argument)) {
    return absl::HashOf(hash, buffer->memory ? buffer->memory->size_bytes() : 0);
  }
  if (const auto* image = std::get_if<std::shared_ptr<hal::Image>>(&argument)) {
    return absl::HashOf(hash, (*image)->description().extent);
  }
  return hash;
}

// A wave that lasts longer than the preemption time-out is reset anyway. Some of the watchdog's
// time is left for other programs.
uint64_t SafeWaves(const Gpu& gpu) {
  constexpr double kOwnShare = 0.8;
  const Seconds longest_wave = gpu.preemption_timeout().time;
  if (longest_wave == Seconds(0)) return 1;
  const double waves = kOwnShare * hardware::kRequestTimeout / (kMaxBatchesInFlight * longest_wave);
  return std::clamp<uint64_t>(waves, 1, kEfficientWaves);
}

}  // namespace

Workload Workload::Of(const Gpu& gpu, const hal::Dispatch& dispatch) {
  const Executable& executable = ExecutableOf(dispatch);
  const program::Kernel& kernel = executable.program().kernels[dispatch.kernel_index];
  const auto [x, y, z] = dispatch.group_size;
  const uint64_t group_items = uint64_t{x} * y * z;
  const uint64_t groups =
      GroupsPerWave(gpu, kernel, CeilDiv(group_items, executable.EntryFor(dispatch).simd_width),
                    hal::LocalMemoryBytes(kernel, dispatch.arguments));
  Workload workload = {.groups_per_wave = groups,
                       .items_per_wave = groups * group_items,
                       .is_built_in = !dispatch.is_user_kernel,
                       .yields_between_groups = YieldsBetweenGroups(gpu, kernel)};
  if (workload.is_built_in) return workload;
  workload.key = absl::HashOf(executable.serial(), dispatch.kernel_index, dispatch.global_size,
                              dispatch.group_size, groups);
  for (const hal::Argument& argument : dispatch.arguments) {
    workload.key = Mix(workload.key, argument);
  }
  return workload;
}

Pace::Pace(const Gpu& gpu) : safe_waves_(SafeWaves(gpu)) {}

uint64_t Pace::WavesPerBatch(const Workload& workload) const {
  const uint64_t most = kMaxBatchItems / workload.items_per_wave;
  if (workload.is_built_in) return most;
  if (!HasMeasured(workload)) return workload.yields_between_groups ? safe_waves_ : 1;
  const History& history = histories_[workload.key % histories_.size()];
  double waves = kBatchTime / history.wave_time;
  // Otherwise the preemption time-out applies to the whole walker.
  if (workload.yields_between_groups) {
    waves = std::max(waves, std::min<double>(kEfficientWaves, kLongBatchTime / history.wave_time));
  }
  return std::clamp<double>(waves, 1, std::min(most, kMaxGrowth * history.measured_waves));
}

bool Pace::HasMeasured(const Workload& workload) const {
  const History& history = histories_[workload.key % histories_.size()];
  return workload.is_built_in ||
         (history.key == workload.key && history.measured_waves != 0 && !history.is_erratic);
}

double Pace::ShareOfRepeat(const Workload& workload, uint64_t waves) const {
  if (workload.is_built_in || !HasMeasured(workload))
    return double(waves) / WavesPerBatch(workload);
  return waves * histories_[workload.key % histories_.size()].wave_time / kBatchTime;
}

void Pace::NoteTime(const Workload& workload, uint64_t waves, Seconds time) {
  if (workload.is_built_in) return;
  History& history = HistoryOf(workload);
  history.wave_time = std::max(time / waves, history.wave_time / kMaxSpeedUp);
  history.measured_waves += waves;
}

void Pace::NoteCancelled(const Workload& workload) {
  if (!workload.is_built_in) HistoryOf(workload).is_erratic = true;
}

Pace::History& Pace::HistoryOf(const Workload& workload) {
  History& history = histories_[workload.key % histories_.size()];
  if (history.key != workload.key) history = {.key = workload.key};
  return history;
}

}  // namespace cruller::i915
