// Makes the test client's ioctls.
#include "utests/simulator/linux/client.h"

#include <stdexcept>

#include "simulator/simulator.h"

namespace cruller::simulator {
namespace {

void Require(int error) {
  if (error != 0) throw std::runtime_error("an ioctl gave errno " + std::to_string(error));
}

}  // namespace

Client::Client(const Configuration& configuration) : node_(OpenSimulator(configuration).value()) {}

Client::Object Client::Create(uint64_t size_bytes) {
  drm_i915_gem_create create = {.size = size_bytes};
  Require(Call(DRM_IOCTL_I915_GEM_CREATE, create));
  drm_i915_gem_mmap map = {.handle = create.handle, .size = create.size, .flags = I915_MMAP_WC};
  Require(Call(DRM_IOCTL_I915_GEM_MMAP, map));
  next_address_ += uint64_t{1} << 32;
  return {create.handle, next_address_, reinterpret_cast<std::byte*>(map.addr_ptr)};
}

int Client::Submit(std::vector<drm_i915_gem_exec_object2> entries, uint32_t context) {
  return Call(DRM_IOCTL_I915_GEM_EXECBUFFER2,
              drm_i915_gem_execbuffer2{.buffers_ptr = reinterpret_cast<uintptr_t>(entries.data()),
                                       .buffer_count = uint32_t(entries.size()),
                                       .flags = I915_EXEC_RENDER,
                                       .rsvd1 = context});
}

std::string Client::Run(const std::vector<Object>& objects, uint32_t context) {
  const uint32_t hangs_before = Hangs(context);
  std::vector<drm_i915_gem_exec_object2> entries;
  for (const Object& object : objects) entries.push_back(object.entry());
  Require(Submit(entries, context));
  Require(Call(DRM_IOCTL_I915_GEM_WAIT,
               drm_i915_gem_wait{.bo_handle = objects.back().handle, .timeout_ns = -1}));
  return Hangs(context) == hangs_before ? "" : node_->ExplainHang(context);
}

uint32_t Client::Hangs(uint32_t context) {
  drm_i915_reset_stats stats = {.ctx_id = context};
  Require(Call(DRM_IOCTL_I915_GET_RESET_STATS, stats));
  return stats.batch_active;
}

}  // namespace cruller::simulator
