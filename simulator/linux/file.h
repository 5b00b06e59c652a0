// An open render node of the simulated GPU: its handles, its contexts and its ioctls.
#pragma once

#include <i915_drm.h>
#include <unistd.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "hardware/render_node.h"
#include "simulator/linux/buffer_object.h"
#include "simulator/linux/gpu.h"
#include "simulator/linux/sync_objects.h"
#include "support/mutex.h"

namespace cruller::simulator {

// The ioctls pass pointers as integers.
template <typename T>
T* UserPointer(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

class File final : public hardware::RenderNode {
 public:
  explicit File(std::shared_ptr<Gpu> gpu);
  ~File() override;

  int Ioctl(unsigned long request, void* argument) override;
  int Map(uint64_t offset, size_t size_bytes, void** address) override;
  int Unmap(void* address, size_t size_bytes) override;
  int Reopen(std::unique_ptr<hardware::RenderNode>* file) override;
  bool IsCopiedByFork() const override { return !gpu_->configuration().shares_with_children; }
  std::string ExplainHang(uint32_t context_id) override;
  void LimitUserObject(uint32_t handle, hardware::Bound part) override;
  bool ChecksAccesses() const override { return gpu_->configuration().check_accesses; }
  void AttachChecks(uint32_t context_id, std::shared_ptr<hardware::BatchChecks> checks) override;

 private:
  // Each handler runs with the lock held, and returns 0 or an errno value.
  using Lock = std::unique_lock<Mutex>;

  int Route(unsigned long request, void* argument);

  // objects.cc
  std::shared_ptr<BufferObject> FindObject(uint32_t handle) const;
  std::shared_ptr<BufferObject> CreateObject(uint64_t size_bytes) const;
  uint32_t AddObject(std::shared_ptr<BufferObject> object);
  bool Pin(BufferObject& object) const;
  void WaitUnlocked(uint64_t batch, Lock& lock);
  int MapObject(uint32_t handle, bool write_back, uint64_t offset, uint64_t size_bytes,
                void** address);
  int Create(drm_i915_gem_create& call, Lock&);
  int Userptr(drm_i915_gem_userptr& call, Lock&);
  int Close(drm_gem_close& call, Lock&);
  int Mmap(drm_i915_gem_mmap& call, Lock&);
  int MmapOffset(drm_i915_gem_mmap_offset& call, Lock&);
  int SetDomain(drm_i915_gem_set_domain& call, Lock&);
  int SetCaching(drm_i915_gem_caching& call, Lock&);
  int GetCaching(drm_i915_gem_caching& call, Lock&);
  int SetTiling(drm_i915_gem_set_tiling& call, Lock&);
  int GetTiling(drm_i915_gem_get_tiling& call, Lock&);
  int Wait(drm_i915_gem_wait& call, Lock&);
  int Busy(drm_i915_gem_busy& call, Lock&);

  // prime.cc
  int Export(drm_prime_handle& call, Lock&);
  int Import(drm_prime_handle& call, Lock&);

  // contexts.cc
  std::shared_ptr<Context> FindContext(uint32_t id) const;
  int CreateContext(drm_i915_gem_context_create_ext& call, Lock&);
  int DestroyContext(drm_i915_gem_context_destroy& call, Lock&);
  int GetContextParameter(drm_i915_gem_context_param& call, Lock&);
  int SetContextParameter(drm_i915_gem_context_param& call, Lock&);
  int GetResetStats(drm_i915_reset_stats& call, Lock&);

  // execbuffer.cc
  int Bind(const drm_i915_gem_exec_object2& entry, Request& request, std::vector<Mapping>& bound);
  int Execbuffer(drm_i915_gem_execbuffer2& call, Lock&);

  const std::shared_ptr<Gpu> gpu_;
  const pid_t opener_ = getpid();
  const std::shared_ptr<BanScore> ban_score_ = std::make_shared<BanScore>();
  Mutex mutex_;
  std::unordered_map<uint32_t, std::shared_ptr<BufferObject>> objects_;
  std::unordered_map<uint32_t, std::shared_ptr<Context>> contexts_;
  SyncObjects sync_objects_{*gpu_};
  uint32_t last_handle_ = 0;
  uint32_t last_context_id_ = 0;
};

}  // namespace cruller::simulator
