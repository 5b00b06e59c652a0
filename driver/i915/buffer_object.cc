// Creates, imports and maps GEM objects.
#include "driver/i915/buffer_object.h"

#include <fcntl.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <thread>
#include <utility>

#include "driver/i915/host_pages.h"
#include "hardware/state/mocs.h"
#include "support/arithmetic.h"
#include "support/standard_streams.h"
#include "support/status.h"

namespace cruller::i915 {

BufferObject::BufferObject(std::shared_ptr<Gpu> gpu, std::shared_ptr<File> home,
                           uint64_t size_bytes)
    : gpu_(std::move(gpu)),
      home_(std::move(home)),
      size_bytes_(size_bytes),
      caching_(gpu_->caching()) {}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::New(std::shared_ptr<Gpu> gpu,
                                                                uint64_t size_bytes) {
  ASSIGN_OR_RETURN(std::shared_ptr<File> home, gpu->HomeFile());
  return std::shared_ptr<BufferObject>(
      new BufferObject(std::move(gpu), std::move(home), size_bytes));
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Create(std::shared_ptr<Gpu> gpu,
                                                                   uint64_t size_bytes, Use use) {
  ASSIGN_OR_RETURN(std::shared_ptr<BufferObject> object, New(gpu, size_bytes));
  RETURN_IF_ERROR(object->Place(use == Use::kCode ? gpu->code_zone() : gpu->data_zone()));
  RETURN_IF_ERROR(object->AllocatePages(use));
  object->is_allocated_ = true;
  gpu->allocated_bytes() += object->whole_pages_bytes();
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Import(std::shared_ptr<Gpu> gpu,
                                                                   std::span<std::byte> host,
                                                                   bool read_only) {
  const auto start = reinterpret_cast<uintptr_t>(host.data());
  ASSIGN_OR_RETURN(std::shared_ptr<BufferObject> object, New(gpu, host.size()));
  object->offset_in_page_ = start % kPageBytes;
  object->is_read_only_ = read_only;
  object->is_foreign_ = true;
  RETURN_IF_ERROR(object->Place(gpu->data_zone()));
  RETURN_IF_ERROR(object->AdoptHostMemory(host.data()));
  // L3 would write back a whole line, over the application's other data in it.
  if (!read_only && (start | host.size()) % kCacheLineBytes != 0) {
    object->caching_ = hardware::Caching::kNone;
  }
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::Share(std::shared_ptr<Gpu> gpu,
                                                                  std::shared_ptr<std::byte> pages,
                                                                  uint64_t size_bytes) {
  ASSIGN_OR_RETURN(std::shared_ptr<BufferObject> object, New(std::move(gpu), size_bytes));
  // Unasked, Linux maps nothing at or above 2^47, where the zones are.
  object->page_address_ = reinterpret_cast<uintptr_t>(pages.get());
  object->host_pages_ = std::move(pages);
  RETURN_IF_ERROR(object->AdoptHostMemory(object->host_pages_.get()));
  return object;
}

absl::StatusOr<std::shared_ptr<BufferObject>> BufferObject::ImportDmaBuffer(
    std::shared_ptr<Gpu> gpu, int descriptor) {
  // It is declared first, because its destructor takes the lock.
  ASSIGN_OR_RETURN(std::shared_ptr<BufferObject> object, New(gpu, 0));
  DmaBufferImports& imports = object->home_->dma_buffer_imports();
  std::unique_lock lock(imports.mutex);
  drm_prime_handle prime = {.fd = descriptor};
  while (true) {
    const int error = object->home_->TryIoctl(DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);
    if (error == EBADF || error == EINVAL) {
      return absl::InvalidArgumentError("the descriptor is not that of a dma-buf");
    }
    if (error != 0) return ErrnoStatus(error, "import a dma-buf");
    const auto found = imports.by_handle.find(prime.handle);
    if (found == imports.by_handle.end()) break;
    if (auto earlier = found->second.lock()) return earlier;
    // An earlier import is being destroyed, and is about to close this handle.
    lock.unlock();
    std::this_thread::yield();
    lock.lock();
  }
  object->handle_ = prime.handle;
  object->is_dma_buffer_ = true;
  imports.by_handle[prime.handle];
  // The display does not snoop, and Linux marks the pages that it may show.
  object->caching_ = hardware::Caching::kAsPageSays;
  const off_t size_bytes = lseek(descriptor, 0, SEEK_END);
  if (size_bytes < 0) return ErrnoStatus(errno, "find the size of a dma-buf");
  object->size_bytes_ = size_bytes;
  RETURN_IF_ERROR(object->Place(gpu->data_zone()));
  imports.by_handle[prime.handle] = object;
  return object;
}

BufferObject::~BufferObject() {
  if (is_mapped_ && !home_->is_inherited()) home_->node().Unmap(host_pointer_, whole_pages_bytes());
  {
    DmaBufferImports& imports = home_->dma_buffer_imports();
    std::unique_lock lock(imports.mutex, std::defer_lock);
    if (is_dma_buffer_) {
      lock.lock();
      imports.by_handle.erase(handle_);
    }
    CloseGuestHandle();
    if (handle_ != 0) home_->CloseHandle(handle_);
  }
  if (is_allocated_) gpu_->allocated_bytes() -= whole_pages_bytes();
  if (zone_ != nullptr) zone_->Free(page_address_, whole_pages_bytes());
}

absl::StatusOr<uint32_t> BufferObject::HandleIn(const std::shared_ptr<File>& file) {
  if (file == home_) return handle_;
  if (file != guest_file_.lock()) {
    CloseGuestHandle();
    ASSIGN_OR_RETURN(guest_handle_, PassTo(*file));
    guest_file_ = file;
  }
  return guest_handle_;
}

absl::StatusOr<uint32_t> BufferObject::PassTo(const File& file) const {
  if (host_pointer_ != nullptr && !is_mapped_) {
    uint32_t handle = 0;
    if (const int error = CreateUserptr(file, &handle)) return ErrnoStatus(error, "share memory");
    return handle;
  }
  if (home_->is_inherited()) {
    return absl::UnimplementedError(
        "an image or other object from before `fork` belongs to the parent process");
  }
  const StandardStreamGuard guard;
  drm_prime_handle prime = {.handle = handle_, .flags = DRM_CLOEXEC};
  RETURN_IF_ERROR(home_->Ioctl(DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime, "export an object"));
  const int error = file.TryIoctl(DRM_IOCTL_PRIME_FD_TO_HANDLE, &prime);
  close(prime.fd);
  if (error != 0) return ErrnoStatus(error, "import an object");
  return prime.handle;
}

void BufferObject::CloseGuestHandle() {
  if (const auto file = std::exchange(guest_file_, {}).lock()) file->CloseHandle(guest_handle_);
}

bool BufferObject::IsTiled() const {
  drm_i915_gem_get_tiling tiling = {.handle = handle_};
  return home_->TryIoctl(DRM_IOCTL_I915_GEM_GET_TILING, &tiling) == 0 &&
         tiling.tiling_mode != I915_TILING_NONE;
}

absl::Status BufferObject::AllocatePages(Use use) {
  if (use != Use::kGpuOnly) {
    host_pages_ = AllocateHostPages(whole_pages_bytes());
    host_pointer_ = host_pages_.get();
    const int error = host_pages_ ? CreateUserptr(*home_, &handle_) : ENOMEM;
    if (error == 0) return absl::OkStatus();
    if (error != ENODEV) return ErrnoStatus(error, "allocate memory");
    host_pages_ = nullptr;
    host_pointer_ = nullptr;
  }
  drm_i915_gem_create create = {.size = whole_pages_bytes()};
  RETURN_IF_ERROR(home_->Ioctl(DRM_IOCTL_I915_GEM_CREATE, &create, "allocate memory"));
  handle_ = create.handle;
  return use == Use::kGpuOnly ? absl::OkStatus() : Map();
}

int BufferObject::CreateUserptr(const File& file, uint32_t* handle) const {
  drm_i915_gem_userptr userptr = {
      .user_ptr = reinterpret_cast<uintptr_t>(host_pointer_) - offset_in_page_,
      .user_size = whole_pages_bytes(),
      .flags = is_read_only_ ? I915_USERPTR_READ_ONLY : 0u};
  int error = file.TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  if (error == ENODEV && is_read_only_) {  // Before Linux 4.19 the GPU's pages are always writable.
    userptr.flags = 0;
    error = file.TryIoctl(DRM_IOCTL_I915_GEM_USERPTR, &userptr);
  }
  if (error != 0) return error;
  *handle = userptr.handle;
  if (is_foreign_) file.node().LimitUserObject(*handle, {offset_in_page_, size_bytes_});
  return 0;
}

absl::Status BufferObject::AdoptHostMemory(std::byte* start) {
  host_pointer_ = start;
  if (const int error = CreateUserptr(*home_, &handle_)) {
    return ErrnoStatus(error, "import host memory");
  }
  // Linux looks at the pages only when it needs them. This makes it look now, while the caller can
  // still fall back, and not when a command would fail.
  drm_i915_gem_set_domain pin = {.handle = handle_, .read_domains = I915_GEM_DOMAIN_CPU};
  return home_->Ioctl(DRM_IOCTL_I915_GEM_SET_DOMAIN, &pin, "pin host memory");
}

uint64_t BufferObject::whole_pages_bytes() const {
  return std::max(AlignUp(offset_in_page_ + size_bytes_, kPageBytes), kPageBytes);
}

absl::Status BufferObject::Place(AddressZone& zone) {
  const std::optional<uint64_t> address =
      size_bytes_ < zone.size_bytes() ? zone.Allocate(whole_pages_bytes()) : std::nullopt;
  if (!address) return absl::ResourceExhaustedError("the GPU's address space is full");
  zone_ = &zone;
  page_address_ = *address;
  return absl::OkStatus();
}

absl::Status BufferObject::Map() {
  // Without a shared cache the GPU must snoop the processor's, as it does for all userptr objects.
  // Flushing instead would cost a pass over the whole buffer for each command.
  if (!gpu_->shares_last_level_cache()) {
    drm_i915_gem_caching caching = {.handle = handle_, .caching = I915_CACHING_CACHED};
    RETURN_IF_ERROR(home_->Ioctl(DRM_IOCTL_I915_GEM_SET_CACHING, &caching, "make memory coherent"));
  }
  void* mapping = nullptr;
  if (gpu_->has_mmap_offset()) {
    drm_i915_gem_mmap_offset request = {.handle = handle_, .flags = I915_MMAP_OFFSET_WB};
    RETURN_IF_ERROR(home_->Ioctl(DRM_IOCTL_I915_GEM_MMAP_OFFSET, &request, "map memory"));
    const int error = home_->node().Map(request.offset, whole_pages_bytes(), &mapping);
    if (error != 0) return ErrnoStatus(error, "map memory");
  } else {
    drm_i915_gem_mmap request = {.handle = handle_, .size = whole_pages_bytes()};
    RETURN_IF_ERROR(home_->Ioctl(DRM_IOCTL_I915_GEM_MMAP, &request, "map memory"));
    mapping = reinterpret_cast<void*>(request.addr_ptr);
  }
  host_pointer_ = static_cast<std::byte*>(mapping);
  is_mapped_ = true;
  // A child's stores would reach the parent's object.
  if (!home_->node().IsCopiedByFork() &&
      madvise(mapping, whole_pages_bytes(), MADV_DONTFORK) != 0) {
    return ErrnoStatus(errno, "keep memory from child processes");
  }
  return absl::OkStatus();
}

}  // namespace cruller::i915
