// An open i915 render node. Linux provides one through libdrm, and the simulator provides another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "hardware/batch_checks.h"

namespace cruller::hardware {

// Any thread may call it. Each call returns 0 or an errno value, which may be EINTR or EAGAIN.
class RenderNode {
 public:
  virtual ~RenderNode() = default;
  // `request` and `argument` are those of drm.h and i915_drm.h.
  virtual int Ioctl(unsigned long request, void* argument) = 0;
  // Maps, for reading and writing, an offset that DRM_IOCTL_I915_GEM_MMAP_OFFSET gave.
  virtual int Map(uint64_t offset, size_t size_bytes, void** address) = 0;
  // Ends a mapping from `Map` or from DRM_IOCTL_I915_GEM_MMAP.
  virtual int Unmap(void* address, size_t size_bytes) = 0;
  // Opens another file on the same GPU, with handles, contexts and a record of hangs of its own.
  virtual int Reopen(std::unique_ptr<RenderNode>* file) = 0;

  // The rest have no ioctl, and only the simulator does anything for them.

  // Linux shares a file and its objects' pages with a forked child.
  virtual bool IsCopiedByFork() const { return false; }
  // Why a context last hung, if the node can tell.
  virtual std::string ExplainHang(uint32_t /*context_id*/) { return {}; }
  // Keeps kernels from the rest of a userptr object's pages, which hold the application's own data.
  virtual void LimitUserObject(uint32_t /*handle*/, Bound /*part*/) {}
  virtual bool ChecksAccesses() const { return false; }
  // For the next batch that is submitted in the context.
  virtual void AttachChecks(uint32_t /*context_id*/, std::shared_ptr<BatchChecks> /*checks*/) {}
};

}  // namespace cruller::hardware
