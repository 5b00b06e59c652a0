// Reads the batches that any driver submits, by watching its ioctls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/state/interface_descriptor.h"
#include "hardware/state/sampler_state.h"
#include "hardware/state/surface_state.h"

namespace cruller::i915 {

// A walker, with the first surface and sampler of its tables. They are junk if it uses none.
struct SeenWalker {
  size_t batch = 0;  // Counts from 0.
  hardware::GpgpuWalker walker;
  hardware::StateBaseAddress bases;
  hardware::InterfaceDescriptor descriptor;
  hardware::SurfaceState surface;
  hardware::SamplerState sampler;
  hardware::BorderColor border_color;
  // The masks with which its batch has changed the L3 sequencer's register so far.
  std::vector<uint32_t> l3_sequencer_masks;
};

// For one open node. It sees into imported memory and into what DRM_IOCTL_I915_GEM_MMAP has mapped,
// so it needs a kernel from before Linux 5.6, which has no other way to map.
class BatchSpy {
 public:
  // Takes each call that has succeeded, before its caller goes on.
  void Observe(unsigned long request, const void* argument);

  size_t live_object_count() const { return objects_.size(); }

  std::vector<SeenWalker> walkers;
  size_t batch_count = 0;
  size_t created_count = 0;

 private:
  struct Object {
    uint64_t size_bytes = 0;
    uint64_t host_address = 0;
    uint64_t gpu_address = 0;
  };

  void ReadBatch(const void* execbuffer);
  const void* Find(uint64_t gpu_address, uint64_t size_bytes) const;  // Zeros if there is nothing.
  template <typename T>
  T Read(uint64_t gpu_address) const {
    return hardware::Unpack<T>(Find(gpu_address, T::kBytes));
  }

  std::map<uint32_t, Object> objects_;                    // By handle.
  std::map<uint32_t, hardware::StateBaseAddress> bases_;  // By context.
  std::vector<uint32_t> l3_sequencer_masks_;
};

}  // namespace cruller::i915
