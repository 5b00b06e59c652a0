// The DRM_IOCTL_SYNCOBJ calls, without timelines or sharing.
#include "simulator/linux/sync_objects.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <vector>

#include "simulator/linux/file.h"

namespace cruller::simulator {
namespace {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

std::span<const drm_i915_gem_exec_fence> FencesOf(const drm_i915_gem_execbuffer2& call) {
  if (!(call.flags & I915_EXEC_FENCE_ARRAY)) return {};
  return {UserPointer<const drm_i915_gem_exec_fence>(call.cliprects_ptr), call.num_cliprects};
}

}  // namespace

int SyncObjects::Create(drm_syncobj_create& call, Lock&) {
  if (!gpu_.Since({4, 14}) || (call.flags & ~DRM_SYNCOBJ_CREATE_SIGNALED)) return EINVAL;
  while (++last_handle_ == 0 || objects_.contains(last_handle_)) continue;
  objects_.emplace(last_handle_, std::make_shared<Fence>(call.flags ? Fence(kSignalled) : Fence()));
  call.handle = last_handle_;
  return 0;
}

int SyncObjects::Destroy(drm_syncobj_destroy& call, Lock&) {
  return call.pad == 0 && objects_.erase(call.handle) ? 0 : EINVAL;
}

int SyncObjects::Replace(const drm_syncobj_array& call, Fence fence) {
  if (call.pad != 0 || call.count_handles == 0) return EINVAL;
  if (call.handles == 0) return EFAULT;
  const std::span handles(UserPointer<const uint32_t>(call.handles), call.count_handles);
  if (!std::ranges::all_of(handles, [&](uint32_t handle) { return objects_.contains(handle); })) {
    return ENOENT;
  }
  for (const uint32_t handle : handles) *objects_.at(handle) = fence;
  fence_attached_.notify_all();
  return 0;
}

int SyncObjects::Wait(drm_syncobj_wait& call, Lock& lock) {
  constexpr uint32_t kKnown =
      DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
  if ((call.flags & ~kKnown) || call.count_handles == 0) return EINVAL;
  if (call.handles == 0) return EFAULT;
  std::vector<std::shared_ptr<Fence>> fences;
  for (const uint32_t handle : std::span(UserPointer<uint32_t>(call.handles), call.count_handles)) {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) return ENOENT;
    fences.push_back(found->second);
  }

  // The time limit is a moment of CLOCK_MONOTONIC. Programs pass INT64_MAX for none.
  constexpr nanoseconds kAsGoodAsForever = std::chrono::years(100);
  const steady_clock::time_point deadline(
      std::clamp(nanoseconds(call.timeout_nsec), nanoseconds(0), kAsGoodAsForever));
  const auto is_attached = [](const auto& fence) { return fence->has_value(); };
  if (!(call.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT) &&
      !std::ranges::all_of(fences, is_attached)) {
    return EINVAL;
  }
  // Batches end in order, so one fence decides: the latest for all, and the earliest for any.
  const auto batch_of = [](const auto& fence) { return fence->value_or(UINT64_MAX); };
  const auto deciding = [&] {
    return call.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL
               ? std::ranges::max_element(fences, {}, batch_of)
               : std::ranges::min_element(fences, {}, batch_of);
  };
  if (!fence_attached_.wait_until(lock, deadline, [&] { return is_attached(*deciding()); })) {
    return ETIME;
  }
  call.first_signaled = std::ranges::min_element(fences, {}, batch_of) - fences.begin();
  const uint64_t batch = batch_of(*deciding());
  lock.unlock();
  const nanoseconds left = std::max<nanoseconds>(deadline - steady_clock::now(), nanoseconds(0));
  return gpu_.scheduler().WaitFor(batch, left) ? 0 : ETIME;
}

int SyncObjects::CheckFences(const drm_i915_gem_execbuffer2& call) const {
  if (call.num_cliprects != 0 && call.cliprects_ptr == 0) return EFAULT;
  for (const drm_i915_gem_exec_fence& entry : FencesOf(call)) {
    if (entry.flags & ~uint32_t{I915_EXEC_FENCE_WAIT | I915_EXEC_FENCE_SIGNAL}) return EINVAL;
    const auto found = objects_.find(entry.handle);
    if (found == objects_.end()) return ENOENT;
    if ((entry.flags & I915_EXEC_FENCE_WAIT) && !found->second->has_value()) return EINVAL;
  }
  return 0;
}

void SyncObjects::AttachFences(const drm_i915_gem_execbuffer2& call, uint64_t batch) {
  for (const drm_i915_gem_exec_fence& entry : FencesOf(call)) {
    if (!(entry.flags & I915_EXEC_FENCE_SIGNAL)) continue;
    *objects_.at(entry.handle) = batch;
    fence_attached_.notify_all();
  }
}

}  // namespace cruller::simulator
