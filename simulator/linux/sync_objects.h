// A file's binary sync objects, through which Mesa waits for its batches.
#pragma once

#include <drm.h>
#include <i915_drm.h>

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "simulator/linux/gpu.h"
#include "support/mutex.h"

namespace cruller::simulator {

// Every method runs with the file's lock held. An `int` result is 0 or an errno value.
class SyncObjects {
 public:
  using Lock = std::unique_lock<Mutex>;

  explicit SyncObjects(Gpu& gpu) : gpu_(gpu) {}

  int Create(drm_syncobj_create& call, Lock&);
  int Destroy(drm_syncobj_destroy& call, Lock&);
  int Reset(drm_syncobj_array& call, Lock&) { return Replace(call, std::nullopt); }
  int Signal(drm_syncobj_array& call, Lock&) { return Replace(call, kSignalled); }
  int Wait(drm_syncobj_wait& call, Lock& lock);

  // For I915_EXEC_FENCE_ARRAY. Batches run in order, so one never has to wait for a fence.
  int CheckFences(const drm_i915_gem_execbuffer2& call) const;
  void AttachFences(const drm_i915_gem_execbuffer2& call, uint64_t batch);

 private:
  // The number of the batch that signals the object, if it has been given one.
  using Fence = std::optional<uint64_t>;
  static constexpr uint64_t kSignalled = 0;

  int Replace(const drm_syncobj_array& call, Fence fence);

  Gpu& gpu_;
  std::unordered_map<uint32_t, std::shared_ptr<Fence>> objects_;  // A wait keeps its own alive.
  uint32_t last_handle_ = 0;
  std::condition_variable_any fence_attached_;
};

}  // namespace cruller::simulator
