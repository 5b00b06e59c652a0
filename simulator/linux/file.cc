// Routes an ioctl to its handler, copying its argument in and out as the DRM core does.
#include "simulator/linux/file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <new>

#include "simulator/linux/queries.h"

namespace cruller::simulator {
namespace {

// A program may have been built with a shorter or longer structure. What it lacks reads as zero.
template <typename Argument, typename Handler>
int CallWithCopy(unsigned long request, unsigned long own_request, void* argument,
                 const Handler& handler) {
  const size_t size_bytes = std::min<size_t>(_IOC_SIZE(request), sizeof(Argument));
  const unsigned direction = _IOC_DIR(request & own_request);
  if (argument == nullptr) return EFAULT;
  Argument copy = {};
  if (direction & _IOC_WRITE) std::memcpy(&copy, argument, size_bytes);
  const int error = handler(copy);
  if (direction & _IOC_READ) std::memcpy(argument, &copy, size_bytes);
  return error;
}

// A caller that repeats its ioctl gets through at the third try.
int Interruption() {
  static constexpr int kCycle[] = {EINTR, EAGAIN, 0};
  thread_local size_t calls = 0;
  return kCycle[calls++ % std::size(kCycle)];
}

}  // namespace

File::File(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {
  contexts_[0] = std::make_shared<Context>(gpu_->configuration().strict, ban_score_);
}

File::~File() {
  for (const auto& [id, context] : contexts_) context->Close();
}

int File::Reopen(std::unique_ptr<hardware::RenderNode>* file) try {
  *file = std::make_unique<File>(gpu_);
  return 0;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

int File::Ioctl(unsigned long request, void* argument) {
  if (_IOC_TYPE(request) != DRM_IOCTL_BASE) return ENOTTY;
  if (gpu_->configuration().inject.interrupts) {
    if (const int error = Interruption()) return error;
  }
  try {
    // On Linux this would change the parent's handles and contexts, which lie in another process.
    if (gpu_->configuration().strict && !IsCopiedByFork() && getpid() != opener_) {
      gpu_->Log("inherited-file: a forked child uses the file that it shares with its parent");
      return EPERM;
    }
    return Route(request, argument);
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

int File::Route(unsigned long request, void* argument) {
  const auto on_file = [&]<typename T>(unsigned long own, int (File::*handler)(T&, Lock&)) {
    return CallWithCopy<T>(request, own, argument, [&](T& call) {
      Lock lock(mutex_);
      return (this->*handler)(call, lock);
    });
  };
  const auto on_sync = [&]<typename T>(unsigned long own, int (SyncObjects::*handler)(T&, Lock&)) {
    return CallWithCopy<T>(request, own, argument, [&](T& call) {
      Lock lock(mutex_);
      return (sync_objects_.*handler)(call, lock);
    });
  };
  const auto on_gpu = [&]<typename T>(unsigned long own, int (*handler)(const Gpu&, T&)) {
    return CallWithCopy<T>(request, own, argument, [&](T& call) { return handler(*gpu_, call); });
  };

#define CRULLER_ROUTE(name, target, handler) \
  case _IOC_NR(DRM_IOCTL_##name):            \
    return target(DRM_IOCTL_##name, &handler)
  switch (_IOC_NR(request)) {
    CRULLER_ROUTE(VERSION, on_gpu, GetVersion);
    CRULLER_ROUTE(I915_GETPARAM, on_gpu, GetParameter);
    CRULLER_ROUTE(I915_QUERY, on_gpu, Query);
    CRULLER_ROUTE(I915_REG_READ, on_gpu, ReadRegister);
    CRULLER_ROUTE(I915_GEM_GET_APERTURE, on_gpu, GetAperture);
    CRULLER_ROUTE(GEM_CLOSE, on_file, File::Close);
    CRULLER_ROUTE(PRIME_HANDLE_TO_FD, on_file, File::Export);
    CRULLER_ROUTE(PRIME_FD_TO_HANDLE, on_file, File::Import);
    CRULLER_ROUTE(I915_GEM_CREATE, on_file, File::Create);
    CRULLER_ROUTE(I915_GEM_USERPTR, on_file, File::Userptr);
    CRULLER_ROUTE(I915_GEM_MMAP, on_file, File::Mmap);
    CRULLER_ROUTE(I915_GEM_MMAP_OFFSET, on_file, File::MmapOffset);
    CRULLER_ROUTE(I915_GEM_SET_DOMAIN, on_file, File::SetDomain);
    CRULLER_ROUTE(I915_GEM_SET_CACHING, on_file, File::SetCaching);
    CRULLER_ROUTE(I915_GEM_GET_CACHING, on_file, File::GetCaching);
    CRULLER_ROUTE(I915_GEM_SET_TILING, on_file, File::SetTiling);
    CRULLER_ROUTE(I915_GEM_GET_TILING, on_file, File::GetTiling);
    CRULLER_ROUTE(I915_GEM_WAIT, on_file, File::Wait);
    CRULLER_ROUTE(I915_GEM_BUSY, on_file, File::Busy);
    CRULLER_ROUTE(I915_GEM_CONTEXT_CREATE_EXT, on_file, File::CreateContext);
    CRULLER_ROUTE(I915_GEM_CONTEXT_DESTROY, on_file, File::DestroyContext);
    CRULLER_ROUTE(I915_GEM_CONTEXT_GETPARAM, on_file, File::GetContextParameter);
    CRULLER_ROUTE(I915_GEM_CONTEXT_SETPARAM, on_file, File::SetContextParameter);
    CRULLER_ROUTE(I915_GET_RESET_STATS, on_file, File::GetResetStats);
    CRULLER_ROUTE(I915_GEM_EXECBUFFER2_WR, on_file, File::Execbuffer);
    CRULLER_ROUTE(SYNCOBJ_CREATE, on_sync, SyncObjects::Create);
    CRULLER_ROUTE(SYNCOBJ_DESTROY, on_sync, SyncObjects::Destroy);
    CRULLER_ROUTE(SYNCOBJ_RESET, on_sync, SyncObjects::Reset);
    CRULLER_ROUTE(SYNCOBJ_SIGNAL, on_sync, SyncObjects::Signal);
    CRULLER_ROUTE(SYNCOBJ_WAIT, on_sync, SyncObjects::Wait);
    default:
      return EINVAL;
  }
#undef CRULLER_ROUTE
}

}  // namespace cruller::simulator
