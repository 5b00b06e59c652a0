// Creates, imports and maps GEM objects.
#include "driver/i915/buffer_object.h"

#include <i915_drm.h>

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
  if (use != Use::kGpuOnly) RETURN_IF_ERROR(object->Map());
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Import(std::shared_ptr<Gpu> gpu,
                                                                   std::span<std::byte> host,
                                                                   bool read_only) {
  const auto start = reinterpret_cast<uintptr_t>(host.data());
  std::shared_ptr<BufferObject> object(new BufferObject(gpu, host.size(), start % kPageBytes));
  RETURN_IF_ERROR(object->Place(gpu->data_zone()));

  drm_i915_gem_userptr userptr = {.user_ptr = AlignDown(start, kPageBytes),
                                  .user_size = object->whole_pages_bytes(),
                                  .flags = read_only ? I915_USERPTR_READ_ONLY : 0u};
  int error = gpu->TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  if (error == ENODEV && read_only) {  // Before Linux 4.19 the GPU's pages are always writable.
    userptr.flags = 0;
    error = gpu->TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  }
  if (error != 0) return ErrnoStatus(error, "import host memory");
  object->handle_ = userptr.handle;

  // Linux looks at the pages only when it needs them. This makes it look now, while the caller can
  // still fall back, and not when a whole batch would fail.
  drm_i915_gem_set_domain pin = {.handle = userptr.handle, .read_domains = I915_GEM_DOMAIN_CPU};
  RETURN_IF_ERROR(gpu->Ioctl(DRM_IOCTL_I915_GEM_SET_DOMAIN, &pin, "pin host memory"));

  object->host_pointer_ = host.data();
  object->shares_cache_lines_ = !read_only && (start | host.size()) % kCacheLineBytes != 0;
  return object;
}

BufferObject::~BufferObject() {
  if (owns_mapping_) gpu_->node().Unmap(host_pointer_, whole_pages_bytes());
  if (handle_ != 0) {
    drm_gem_close close = {.handle = handle_};
    gpu_->TryIoctl(DRM_IOCTL_GEM_CLOSE, &close);
  }
  if (zone_ != nullptr) zone_->Free(page_address_, whole_pages_bytes());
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
