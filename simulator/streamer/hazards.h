// Tracks what silicon would have in flight and in its caches. The simulator finishes each walker
// before the next command and has no caches, so a missing stall, flush or invalidation would
// otherwise go unseen.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "absl/status/status.h"
#include "hardware/commands/commands.h"
#include "hardware/devices/gen_info.h"
#include "simulator/units/footprint.h"

namespace cruller::simulator {

// Linux drains the pipeline and empties every cache between batches. The strict tier gives a
// driver no credit for that. Memory is tracked by whole buffer objects.
class Hazards {
 public:
  explicit Hazards(bool strict) : strict_(strict) {}

  absl::Status PipeControl(const hardware::PipeControl& command, const hardware::Faults& faults);
  // For state that the threads of earlier walkers may still be using.
  absl::Status RequireIdle() const;
  // The same for MEDIA_VFE_STATE, before which Mesa stalls and does not flush.
  absl::Status RequireStall() const;
  // Skylake workaround 0290.
  absl::Status RequireRenderTargetFlush() const;
  void MediaStateFlush() { descriptor_in_use_ = false; }
  absl::Status LoadDescriptors() const;
  void MoveStateHeaps() { state_cache_stale_ = state_cached_; }
  absl::Status Walker(uint64_t kernel_address, uint64_t code_hash, const Footprint& footprint);
  absl::Status EndBatch();

 private:
  // Abseil's tables do not survive a failed allocation.
  using Objects = std::set<uint64_t>;  // By GPU address.

  absl::Status CheckReads(const Footprint& footprint);
  void Invalidate(const hardware::PipeControl& command);

  bool strict_;
  bool running_ = false;
  bool descriptor_in_use_ = false;
  bool render_target_flushed_ = false;
  bool state_cached_ = false;
  bool state_cache_stale_ = false;
  Objects being_written_;
  Objects unflushed_;
  Objects sampled_;
  Objects stale_in_sampler_;
  std::map<uint64_t, uint32_t> sampled_formats_;  // By the surface's address.
  std::map<uint64_t, uint64_t> cached_code_;      // Hashes, by the kernel's address.
};

}  // namespace cruller::simulator
