// The ioctls that export a buffer object as a dma-buf, and import one. An import by another file is
// an object of its own on the same pages, so the two are busy separately.
#include <fcntl.h>

#include <cerrno>

#include "simulator/linux/file.h"

namespace cruller::simulator {

int File::Export(drm_prime_handle& call, Lock& lock) {
  if (call.flags & ~uint32_t{DRM_CLOEXEC | DRM_RDWR}) return EINVAL;
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  if (object->is_user()) return EINVAL;
  // Its pages are about to be replaced.
  while (object->dma_buffer == nullptr && !gpu_->scheduler().IsDone(object->last_use)) {
    WaitUnlocked(object->last_use, lock);
  }
  if (object->dma_buffer == nullptr) {
    auto buffer = DmaBuffer::Create(object->memory().size(), object->tiling_mode);
    if (buffer == nullptr) return errno;
    object->LeaveCpuDomain();
    if (!buffer->Replace(object->memory(), /*keep=*/true)) return ENOMEM;
    object->dma_buffer = std::move(buffer);
  }
  call.fd = object->dma_buffer->Duplicate(call.flags & DRM_CLOEXEC);
  return call.fd < 0 ? errno : 0;
}

int File::Import(drm_prime_handle& call, Lock&) {
  std::unique_ptr<DmaBuffer> buffer = DmaBuffer::Open(call.fd);
  if (buffer == nullptr) return errno;
  for (const auto& [handle, object] : objects_) {
    if (object->dma_buffer == nullptr || !object->dma_buffer->IsSameAs(*buffer)) continue;
    call.handle = handle;
    return 0;
  }
  if (gpu_->InjectsEnomem()) return ENOMEM;
  auto object = CreateObject(buffer->size_bytes());
  if (object == nullptr) return ENOMEM;
  if (!buffer->Replace(object->memory(), /*keep=*/false)) return errno;
  object->LeaveCpuDomain();
  object->tiling_mode = buffer->TilingMode();
  object->dma_buffer = std::move(buffer);
  call.handle = AddObject(std::move(object));
  return 0;
}

}  // namespace cruller::simulator
