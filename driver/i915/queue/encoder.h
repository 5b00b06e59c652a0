// Writes the command sequences of compute work into a batch.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/hal/argument_block.h"
#include "driver/hal/queue.h"
#include "driver/i915/gpu.h"
#include "driver/i915/queue/batch.h"
#include "driver/i915/queue/local_ids.h"
#include "hardware/commands/commands.h"
#include "hardware/commands/registers.h"

namespace cruller::i915 {

// Each thread's private memory and spills, in `Gpu::scratch_slots` slots.
struct Scratch {
  std::shared_ptr<BufferObject> memory;
  uint32_t bytes_per_thread = 0;
};

// Whether Linux may preempt a kernel between its groups. If not, it can only between walkers.
bool YieldsBetweenGroups(const Gpu& gpu, const program::Kernel& kernel);

// A batch relies on nothing that came before it, so it runs the same in a new context. Each launch
// ends with the GPU idle and its results flushed, so a later hang cannot lose them.
class Encoder {
 public:
  // Writes the batch's opening.
  Encoder(const Gpu& gpu, Batch& batch);

  // Whether the batch can take one more launch of a kernel, and still end.
  bool HasRoomFor(const hal::Dispatch& dispatch, const hal::Launch& launch) const;

  // These return a mark, which the GPU writes when it has finished everything so far. The
  // dispatch's images allow its bindings, and `scratch` is enough for its kernel. `local_ids` is a
  // cache.
  uint32_t Mark();
  uint32_t Launch(const hal::Dispatch& dispatch, const hal::Launch& launch, const Scratch& scratch,
                  LocalIds& local_ids);

  void End();

 private:
  // The state that can change only while the pipeline is empty.
  struct Configuration {
    uint64_t scratch_address = 0;
    uint32_t scratch_bytes_per_thread = 0;
    hardware::Caching stateless_caching = {};
    bool operator==(const Configuration&) const = default;
  };

  void Stall();  // Until the EUs are idle.
  void Drain();  // The same, and flushes their writes.
  void InvalidateCaches();
  void Configure(const Configuration& configuration);
  void SetPreemption(hardware::Preemption preemption);

  void ChangeRegister(uint32_t offset, hardware::AluOpcode operation, uint32_t bits);

  hardware::Caching UseMemory(const hal::Dispatch& dispatch);
  uint32_t AppendBindingTable(const hal::Dispatch& dispatch, std::span<const uint32_t> buffers);
  uint32_t AppendSamplers(const program::Kernel& kernel, std::span<const hal::Argument>);

  const Gpu& gpu_;
  const hardware::GenInfo& gen_ = gpu_.gen();
  Batch& batch_;
  std::optional<Configuration> configuration_;
  bool sampler_cache_is_stale_ = false;  // A walker has run since it was last invalidated.
};

}  // namespace cruller::i915
