// The rules on stalls, flushes and invalidations.
#include "simulator/streamer/hazards.h"

#include "simulator/streamer/fault.h"
#include "support/status.h"

namespace cruller::simulator {

using hardware::PostSync;

absl::Status Hazards::PipeControl(const hardware::PipeControl& command,
                                  const hardware::Faults& faults) {
  const bool waits = command.command_streamer_stall && !faults.early_post_sync;
  if (command.post_sync != PostSync::kNone && running_ && !waits) {
    return CommandFault("stall-before-post-sync",
                        "a PIPE_CONTROL with a command streamer stall must come between a walker "
                        "and one with a post-sync write");
  }
  if (strict_ && command.texture_cache_invalidate && !command.command_streamer_stall) {
    return CommandFault("stall-with-texture-invalidation",
                        "in the GPGPU pipeline it needs a command streamer stall");
  }
  // An invalidation happens as the command is parsed, so running threads can fill the cache again.
  if (!strict_ || !running_) Invalidate(command);

  if (command.command_streamer_stall) {
    running_ = descriptor_in_use_ = false;
    being_written_.clear();
    render_target_flushed_ |= command.render_target_cache_flush;
  }
  if (command.data_cache_flush && !running_) unflushed_.clear();
  if (strict_ && command.post_sync == PostSync::kWriteImmediate && !unflushed_.empty()) {
    return CommandFault("flush-before-signal",
                        "the host can see this write while results are still in the data cache");
  }
  return absl::OkStatus();
}

void Hazards::Invalidate(const hardware::PipeControl& command) {
  if (command.instruction_cache_invalidate) cached_code_.clear();
  if (command.state_cache_invalidate) state_cached_ = state_cache_stale_ = false;
  if (command.texture_cache_invalidate) {
    sampled_.clear();
    sampled_formats_.clear();
    stale_in_sampler_ = strict_ ? unflushed_ : Objects();
  }
}

absl::Status Hazards::RequireIdle() const {
  if (running_) {
    return CommandFault("stall-before-state", "threads of an earlier walker may still be running");
  }
  if (!unflushed_.empty()) {
    return CommandFault("flush-before-state",
                        "writes of an earlier walker may still be in the data cache");
  }
  return absl::OkStatus();
}

absl::Status Hazards::RequireStall() const {
  return strict_ || running_ ? RequireIdle() : absl::OkStatus();
}

absl::Status Hazards::RequireRenderTargetFlush() const {
  if (!strict_ || render_target_flushed_) return absl::OkStatus();
  return CommandFault("render-target-flush",
                      "in the GPGPU pipeline a PIPE_CONTROL with a command streamer stall and a "
                      "render target cache flush must come first");
}

absl::Status Hazards::LoadDescriptors() const {
  if (!strict_ || !descriptor_in_use_) return absl::OkStatus();
  return CommandFault("media-state-flush",
                      "an earlier walker may still be reading the interface descriptors");
}

absl::Status Hazards::CheckReads(const Footprint& footprint) {
  for (const SampledSurface& surface : footprint.sampled) {
    if (stale_in_sampler_.contains(surface.mapping_address)) {
      return CommandFault("sampler-cache", "the surface at 0x", absl::Hex(surface.address),
                          " was written, and sampled with no texture cache invalidation between");
    }
    const auto cached = sampled_formats_.find(surface.address);
    if (cached != sampled_formats_.end() && cached->second != surface.format) {
      return CommandFault("sampler-cache-format", "the surface at 0x", absl::Hex(surface.address),
                          " was sampled in two formats with no texture cache invalidation between");
    }
  }
  for (uint64_t object : footprint.read_mappings) {
    if (strict_ && being_written_.contains(object)) {
      return CommandFault("stall-between-walkers", "the object at 0x", absl::Hex(object),
                          " was read while an earlier walker may still be writing it");
    }
  }
  return absl::OkStatus();
}

absl::Status Hazards::Walker(uint64_t kernel_address, uint64_t code_hash,
                             const Footprint& footprint) {
  if (cached_code_.try_emplace(kernel_address, code_hash).first->second != code_hash) {
    return CommandFault("instruction-cache", "the code at 0x", absl::Hex(kernel_address),
                        " changed with no instruction cache invalidation");
  }
  if (strict_ && state_cache_stale_) {
    return CommandFault("state-cache", "a state heap moved with no state cache invalidation");
  }
  RETURN_IF_ERROR(CheckReads(footprint));

  running_ = descriptor_in_use_ = state_cached_ = true;
  render_target_flushed_ = false;
  for (const SampledSurface& surface : footprint.sampled) {
    sampled_.insert(surface.mapping_address);
    sampled_formats_[surface.address] = surface.format;
  }
  for (uint64_t object : footprint.written_mappings) {
    being_written_.insert(object);
    unflushed_.insert(object);
    if (strict_ || sampled_.contains(object)) stale_in_sampler_.insert(object);
  }
  return absl::OkStatus();
}

absl::Status Hazards::EndBatch() {
  if (!strict_) {
    *this = Hazards(strict_);
  } else if (running_ || !unflushed_.empty()) {
    return CommandFault("flush-before-end",
                        "a stall and a data cache flush must follow the batch's last walker");
  }
  return absl::OkStatus();
}

}  // namespace cruller::simulator
