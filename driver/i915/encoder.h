// Writes the command sequences of compute work into a batch.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/hal/argument_block.h"
#include "driver/hal/queue.h"
#include "driver/i915/batch.h"
#include "driver/i915/gpu.h"
#include "driver/i915/local_ids.h"
#include "hardware/commands/commands.h"

namespace cruller::i915 {

// Each thread's private memory and spills, in `Gpu::scratch_slots` slots.
struct Scratch {
  std::shared_ptr<BufferObject> memory;
  uint32_t bytes_per_thread = 0;
};

// A batch relies on nothing that came before it, and ends with the GPU idle and its caches
// flushed. So it runs the same in a new context, or after a reset.
class Encoder {
 public:
  // Writes the batch's opening.
  Encoder(const Gpu& gpu, Batch& batch);

  // Whether the batch can take one more launch of a kernel, or a timestamp, and still end.
  bool HasRoomFor(const program::Kernel& kernel, const hal::Launch& launch) const;
  bool HasRoomForTimestamp() const;

  // A launch waits for those before it, and sees their results. The dispatch's images allow its
  // bindings, and `scratch` is enough for its kernel.
  void Launch(const hal::Dispatch& dispatch, const hal::Launch& launch, const Scratch& scratch,
              const LocalIds& local_ids);

  // These return the heap offset of a 64-bit word. The GPU writes its clock to the first, and
  // replaces the zero in the second when it has finished the whole batch.
  uint32_t Timestamp();
  uint32_t End();

 private:
  // The state that can change only while the pipeline is empty.
  struct Configuration {
    uint64_t scratch_address = 0;
    uint32_t scratch_bytes_per_thread = 0;
    bool local_memory = false;
    uint32_t stateless_mocs = 0;
    bool operator==(const Configuration&) const = default;
  };

  void Stall();  // Until the EUs are idle.
  void Drain();  // The same, and flushes their writes.
  void InvalidateCaches();
  void Configure(const Configuration& configuration);
  void WaitForEarlierLaunches(bool samples);
  template <typename Register>
  void LoadRegister(uint32_t offset, const Register& value);
  void ChangeRegister(uint32_t offset, hardware::AluOpcode operation, uint32_t bits);

  uint32_t UseMemory(const hal::Dispatch& dispatch);
  uint32_t AppendBindingTable(const program::Kernel& kernel, std::span<const hal::Argument>);
  uint32_t AppendSamplers(const program::Kernel& kernel, std::span<const hal::Argument>);

  const Gpu& gpu_;
  Batch& batch_;
  std::optional<Configuration> configuration_;
  bool running_ = false;                 // A walker has started since the last stall.
  bool unflushed_ = false;               // ... since the last flush of the data cache.
  bool sampler_cache_is_stale_ = false;  // ... since the sampler's cache was last invalidated.
};

}  // namespace cruller::i915
