// Creates, imports and maps GEM objects.
#include "driver/i915/buffer_object.h"

#include <i915_drm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::i915 {

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Create(std::shared_ptr<Gpu> gpu,
                                                                   uint64_t size_bytes, Use use) {
  std::shared_ptr<BufferObject> object(new BufferObject(gpu, size_bytes, 0));
  RETURN_IF_ERROR(object->Place(use == Use::kCode ? gpu->code_zone() : gpu->data_zone()));
  drm_i915_gem_create create = {.size = object->whole_pages_bytes()};
  RETURN_IF_ERROR(gpu->Ioctl(DRM_IOCTL_I915_GEM_CREATE, &create, "allocate memory"));
  object->handle_ = create.handle;
  object->owns_pages_ = true;
  gpu->allocated_bytes() += object->whole_pages_bytes();
  if (use != Use::kGpuOnly) RETURN_IF_ERROR(object->Map());
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Import(std::shared_ptr<Gpu> gpu,
                                                                   std::span<std::byte> host,
                                                                   bool read_only) {
  const auto start = reinterpret_cast<uintptr_t>(host.data());
  std::shared_ptr<BufferObject> object(new BufferObject(gpu, host.size(), start % kPageBytes));
  RETURN_IF_ERROR(object->Place(gpu->data_zone()));
  RETURN_IF_ERROR(object->AdoptHostMemory(host.data(), read_only));
  // L3 would write back a whole line, over the application's other data in it.
  if (!read_only && (start | host.size()) % kCacheLineBytes != 0) {
    object->mocs_ = hardware::kMocsUncached;
  }
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Share(std::shared_ptr<Gpu> gpu,
                                                                  std::shared_ptr<std::byte> pages,
                                                                  uint64_t size_bytes) {
  std::shared_ptr<BufferObject> object(new BufferObject(std::move(gpu), size_bytes, 0));
  // Unasked, Linux maps nothing at or above 2^47, where the zones are.
  object->page_address_ = reinterpret_cast<uintptr_t>(pages.get());
  object->shared_pages_ = std::move(pages);
  RETURN_IF_ERROR(object->AdoptHostMemory(object->shared_pages_.get(), /*read_only=*/false));
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::ImportDmaBuffer(
    std::shared_ptr<Gpu> gpu, int descriptor) {
  // It is declared first, because its destructor takes the lock.
  std::shared_ptr<BufferObject> object(new BufferObject(gpu, 0, 0));
  DmaBufferImports& imports = gpu->dma_buffer_imports();
  const std::lock_guard lock(imports.mutex);
  drm_prime_handle prime = {.fd = descriptor};
  const int error = gpu->TryIoctl(DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);
  if (error == EBADF || error == EINVAL) {
    return absl::InvalidArgumentError("the descriptor is not that of a dma-buf");
  }
  if (error != 0) return ErrnoStatus(error, "import a dma-buf");
  DmaBufferImports::Import& import = imports.by_handle[prime.handle];
  if (auto earlier = import.object.lock()) return earlier;

  ++import.holders;
  object->handle_ = prime.handle;
  object->is_dma_buffer_ = true;
  // The display does not snoop, and Linux marks the pages that it may show.
  object->mocs_ = hardware::kMocsPageTable;
  const off_t size_bytes = lseek(descriptor, 0, SEEK_END);
  if (size_bytes < 0) return ErrnoStatus(errno, "find the size of a dma-buf");
  object->size_bytes_ = size_bytes;
  RETURN_IF_ERROR(object->Place(gpu->data_zone()));
  import.object = object;
  return object;
}

BufferObject::~BufferObject() {
  if (owns_mapping_) gpu_->node().Unmap(host_pointer_, whole_pages_bytes());
  if (is_dma_buffer_) {
    DmaBufferImports& imports = gpu_->dma_buffer_imports();
    const std::lock_guard lock(imports.mutex);
    if (--imports.by_handle[handle_].holders == 0) {
      imports.by_handle.erase(handle_);
      Close();
    }
  } else if (handle_ != 0) {
    Close();
  }
  if (owns_pages_) gpu_->allocated_bytes() -= whole_pages_bytes();
  if (zone_ != nullptr) zone_->Free(page_address_, whole_pages_bytes());
}

void BufferObject::Close() {
  drm_gem_close close = {.handle = handle_};
  gpu_->TryIoctl(DRM_IOCTL_GEM_CLOSE, &close);
}

bool BufferObject::IsTiled() const {
  drm_i915_gem_get_tiling tiling = {.handle = handle_};
  return gpu_->TryIoctl(DRM_IOCTL_I915_GEM_GET_TILING, &tiling) == 0 &&
         tiling.tiling_mode != I915_TILING_NONE;
}

absl::Status BufferObject::AdoptHostMemory(std::byte* start, bool read_only) {
  drm_i915_gem_userptr userptr = {.user_ptr = reinterpret_cast<uintptr_t>(start) - offset_in_page_,
                                  .user_size = whole_pages_bytes(),
                                  .flags = read_only ? I915_USERPTR_READ_ONLY : 0u};
  int error = gpu_->TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  if (error == ENODEV && read_only) {  // Before Linux 4.19 the GPU's pages are always writable.
    userptr.flags = 0;
    error = gpu_->TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  }
  if (error != 0) return ErrnoStatus(error, "import host memory");
  handle_ = userptr.handle;
  host_pointer_ = start;
  gpu_->node().LimitUserObject(handle_, {offset_in_page_, size_bytes_});

  // Linux looks at the pages only when it needs them. This makes it look now, while the caller can
  // still fall back, and not when a whole batch would fail.
  drm_i915_gem_set_domain pin = {.handle = handle_, .read_domains = I915_GEM_DOMAIN_CPU};
  return gpu_->Ioctl(DRM_IOCTL_I915_GEM_SET_DOMAIN, &pin, "pin host memory");
}

uint64_t BufferObject::whole_pages_bytes() const {
  return std::max(AlignUp(offset_in_page_ + size_bytes_, kPageBytes), kPageBytes);
}

absl::Status BufferObject::Place(AddressZone& zone) {
  const std::optional<uint64_t> address =
      size_bytes_ < kDataZoneEnd ? zone.Allocate(whole_pages_bytes()) : std::nullopt;
  if (!address) return absl::ResourceExhaustedError("the GPU's address space is full");
  zone_ = &zone;
  page_address_ = *address;
  return absl::OkStatus();
}

absl::Status BufferObject::Map() {
  // Without a shared cache the GPU must snoop the processor's, as it does for all imported memory.
  // Flushing instead would cost a pass over the whole buffer for each command.
  if (!gpu_->shares_last_level_cache()) {
    drm_i915_gem_caching caching = {.handle = handle_, .caching = I915_CACHING_CACHED};
    RETURN_IF_ERROR(gpu_->Ioctl(DRM_IOCTL_I915_GEM_SET_CACHING, &caching, "make memory coherent"));
  }
  void* mapping = nullptr;
  if (gpu_->has_mmap_offset()) {
    drm_i915_gem_mmap_offset request = {.handle = handle_, .flags = I915_MMAP_OFFSET_WB};
    RETURN_IF_ERROR(gpu_->Ioctl(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &request, "map memory"));
    const int error = gpu_->node().Map(request.offset, whole_pages_bytes(), &mapping);
    if (error != 0) return ErrnoStatus(error, "map memory");
  } else {
    drm_i915_gem_mmap request = {.handle = handle_, .size = whole_pages_bytes()};
    RETURN_IF_ERROR(gpu_->Ioctl(DRM_IOCTL_I915_GEM_MMAP, &request, "map memory"));
    mapping = reinterpret_cast<void*>(request.addr_ptr);
  }
  host_pointer_ = static_cast<std::byte*>(mapping);
  owns_mapping_ = true;
  return absl::OkStatus();
}

}  // namespace cruller::i915
