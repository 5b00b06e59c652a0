// Follows a batch's commands through the objects that come with it.
#include "utests/driver/i915/batch_spy.h"

#include <i915_drm.h>

#include <span>

#include "hardware/commands/registers.h"

namespace cruller::i915 {

using hardware::OpcodeOf;

void BatchSpy::Observe(unsigned long request, const void* argument) {
  switch (uint32_t(request)) {
    case DRM_IOCTL_I915_GEM_CREATE: {
      const auto& call = *static_cast<const drm_i915_gem_create*>(argument);
      objects_[call.handle] = {call.size};
      ++created_count;
      break;
    }
    case DRM_IOCTL_I915_GEM_USERPTR: {
      const auto& call = *static_cast<const drm_i915_gem_userptr*>(argument);
      objects_[call.handle] = {call.user_size, call.user_ptr};
      ++created_count;
      break;
    }
    case DRM_IOCTL_I915_GEM_MMAP: {
      const auto& call = *static_cast<const drm_i915_gem_mmap*>(argument);
      objects_[call.handle].host_address = call.addr_ptr;
      break;
    }
    case DRM_IOCTL_GEM_CLOSE:
      objects_.erase(static_cast<const drm_gem_close*>(argument)->handle);
      break;
    case DRM_IOCTL_I915_GEM_EXECBUFFER2:
      ReadBatch(argument);
      ++batch_count;
      break;
  }
}

const void* BatchSpy::Find(uint64_t gpu_address, uint64_t size_bytes) const {
  static constexpr uint32_t kZeros[32] = {};
  for (const auto& [handle, object] : objects_) {
    if (object.host_address != 0 && object.gpu_address != 0 && gpu_address >= object.gpu_address &&
        gpu_address + size_bytes <= object.gpu_address + object.size_bytes) {
      return reinterpret_cast<void*>(object.host_address + (gpu_address - object.gpu_address));
    }
  }
  return kZeros;
}

void BatchSpy::ReadBatch(const void* execbuffer) {
  constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;
  const auto& call = *static_cast<const drm_i915_gem_execbuffer2*>(execbuffer);
  const std::span listed(reinterpret_cast<const drm_i915_gem_exec_object2*>(call.buffers_ptr),
                         call.buffer_count);
  for (const auto& entry : listed) objects_[entry.handle].gpu_address = entry.offset & kAddressMask;

  hardware::StateBaseAddress& bases = bases_[i915_execbuffer2_get_context_id(call)];
  hardware::InterfaceDescriptor descriptor;
  uint32_t last_immediate = 0;
  uint64_t at = (listed.back().offset & kAddressMask) + call.batch_start_offset;
  while (true) {
    const uint32_t header = *static_cast<const uint32_t*>(Find(at, sizeof header));
    switch (OpcodeOf(header)) {
      case OpcodeOf(hardware::MiBatchBufferEnd::kHeader):
        return;
      case OpcodeOf(hardware::MiBatchBufferStart::kHeader):
        at = Read<hardware::MiBatchBufferStart>(at).address;
        continue;
      case OpcodeOf(hardware::StateBaseAddress::kHeader):
        bases = Read<hardware::StateBaseAddress>(at);
        break;
      case OpcodeOf(hardware::MediaInterfaceDescriptorLoad::kHeader):
        descriptor = Read<hardware::InterfaceDescriptor>(
            bases.dynamic_base + Read<hardware::MediaInterfaceDescriptorLoad>(at).offset);
        break;
      case OpcodeOf(hardware::MiLoadRegisterImm::kHeader):
        last_immediate = Read<hardware::MiLoadRegisterImm>(at).value;
        break;
      case OpcodeOf(hardware::MiLoadRegisterReg::kHeader):
        if (Read<hardware::MiLoadRegisterReg>(at).destination_offset ==
            hardware::kL3SequencerRegister) {
          l3_sequencer_masks_.push_back(last_immediate);
        }
        break;
      case OpcodeOf(hardware::GpgpuWalker::kHeader): {
        const auto entry =
            Read<hardware::BindingTableEntry>(bases.surface_base + descriptor.binding_table_offset);
        const auto sampler =
            Read<hardware::SamplerState>(bases.dynamic_base + descriptor.sampler_state_offset);
        walkers.push_back(
            {batch_count, Read<hardware::GpgpuWalker>(at), bases, descriptor,
             Read<hardware::SurfaceState>(bases.surface_base + entry.surface_state_offset), sampler,
             Read<hardware::BorderColor>(bases.dynamic_base + sampler.border_color_offset),
             l3_sequencer_masks_});
        break;
      }
    }
    at += hardware::CommandDwords(header) * sizeof header;
  }
}

}  // namespace cruller::i915
