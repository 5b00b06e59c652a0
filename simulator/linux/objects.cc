// The ioctls on buffer objects.
#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <new>

#include "hardware/surface/surface_layout.h"
#include "simulator/linux/file.h"
#include "support/arithmetic.h"

namespace cruller::simulator {
namespace {

constexpr uint64_t kMaxObjectBytes = INT_MAX * kPageBytes;
constexpr uint64_t kUserAddressLimit = uint64_t{1} << 47;

// The offset that stands for a mapping is its handle and its kind, in pages.
constexpr uint64_t kMappingKinds = I915_MMAP_OFFSET_UC + 1;

}  // namespace

std::shared_ptr<BufferObject> File::FindObject(uint32_t handle) const {
  const auto found = objects_.find(handle);
  return found == objects_.end() ? nullptr : found->second;
}

std::shared_ptr<BufferObject> File::CreateObject(uint64_t size_bytes) const {
  return BufferObject::Create(
      size_bytes, /*coherent=*/gpu_->part().gen().shares_cache_with_processor,
      IsCopiedByFork() ? PageSharing::kPrivate : PageSharing::kWithChildren);
}

uint32_t File::AddObject(std::shared_ptr<BufferObject> object) {
  while (++last_handle_ == 0 || objects_.contains(last_handle_)) continue;
  objects_[last_handle_] = std::move(object);
  return last_handle_;
}

bool File::Pin(BufferObject& object) const {
  return object.Pin(gpu_->configuration().strict || gpu_->configuration().check_accesses);
}

void File::WaitUnlocked(uint64_t batch, Lock& lock) {
  lock.unlock();
  gpu_->scheduler().Wait(batch);
  lock.lock();
}

int File::Create(drm_i915_gem_create& call, Lock&) {
  const uint64_t size_bytes = AlignUp<uint64_t>(call.size, kPageBytes);
  if (size_bytes == 0) return EINVAL;
  if (size_bytes > kMaxObjectBytes) return E2BIG;
  if (gpu_->InjectsEnomem()) return ENOMEM;
  auto object = CreateObject(size_bytes);
  if (object == nullptr) return ENOMEM;
  call.size = size_bytes;
  call.handle = AddObject(std::move(object));
  return 0;
}

int File::Userptr(drm_i915_gem_userptr& call, Lock&) {
  const uint32_t known = I915_USERPTR_READ_ONLY | I915_USERPTR_UNSYNCHRONIZED |
                         (gpu_->Since({5, 16}) ? I915_USERPTR_PROBE : 0);
  if (call.flags & ~known) return EINVAL;
  if (call.user_size > kMaxObjectBytes) return E2BIG;
  if (call.user_size == 0 || (call.user_ptr | call.user_size) % kPageBytes != 0) return EINVAL;
  if (call.user_ptr > kUserAddressLimit - call.user_size) return EFAULT;
  const bool read_only = call.flags & I915_USERPTR_READ_ONLY;
  if (gpu_->configuration().inject.no_userptr || (call.flags & I915_USERPTR_UNSYNCHRONIZED) ||
      (read_only && !gpu_->Since({4, 19}))) {
    return ENODEV;
  }
  const std::span pages(UserPointer<std::byte>(call.user_ptr), call.user_size);
  if ((call.flags & I915_USERPTR_PROBE) && !IsMapped(pages)) return EFAULT;
  if (gpu_->InjectsEnomem()) return ENOMEM;
  call.handle =
      AddObject(BufferObject::FromUser(pages, read_only ? PageAccess::kRead : PageAccess::kWrite));
  return 0;
}

void File::LimitUserObject(uint32_t handle, hardware::Bound part) {
  const Lock lock(mutex_);
  const std::shared_ptr<BufferObject> object = FindObject(handle);
  if (object == nullptr) return;
  object->withheld_head_bytes = part.start;
  object->withheld_tail_bytes = object->memory().size() - part.start - part.size_bytes;
}

int File::Close(drm_gem_close& call, Lock& lock) {
  const auto closed = objects_.extract(call.handle);
  if (closed.empty()) return EINVAL;
  const uint64_t last_use = closed.mapped()->last_use;
  lock.unlock();
  // Linux would hold the pages, or make munmap wait. We can only wait before the caller frees them.
  if (closed.mapped()->is_user()) gpu_->scheduler().Wait(last_use);
  return 0;
}

int File::MapObject(uint32_t handle, bool write_back, uint64_t offset, uint64_t size_bytes,
                    void** address) {
  std::shared_ptr<BufferObject> object = FindObject(handle);
  if (object == nullptr) return ENOENT;
  if (object->is_user()) return ENXIO;
  const uint64_t object_bytes = object->memory().size();
  if (size_bytes == 0 || offset % kPageBytes != 0 || offset > object_bytes ||
      size_bytes > object_bytes - offset) {
    return EINVAL;
  }
  std::byte* view = write_back ? object->CachedView() : object->memory().data();
  if (view == nullptr || gpu_->InjectsEnomem()) return ENOMEM;
  gpu_->AddMapping(std::move(object), view, size_bytes);
  *address = view + offset;
  return 0;
}

int File::Mmap(drm_i915_gem_mmap& call, Lock&) {
  if (call.flags & ~uint64_t{I915_MMAP_WC}) return EINVAL;
  void* address = nullptr;
  if (const int error = MapObject(call.handle, call.flags == 0, call.offset, call.size, &address)) {
    return error;
  }
  call.addr_ptr = reinterpret_cast<uintptr_t>(address);
  return 0;
}

// Before Linux 5.6 this request is MMAP_GTT, whose structure ends before the flags.
int File::MmapOffset(drm_i915_gem_mmap_offset& call, Lock&) {
  const bool has_kinds = gpu_->Since({5, 6});
  if (has_kinds && (call.extensions != 0 || call.flags > I915_MMAP_OFFSET_FIXED)) return EINVAL;
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  const uint64_t kind = has_kinds ? call.flags : I915_MMAP_OFFSET_GTT;
  if (object->is_user() || kind == I915_MMAP_OFFSET_FIXED) return ENODEV;
  // The simulator has no fence registers, which untile an object in the aperture.
  if (kind == I915_MMAP_OFFSET_GTT && object->tiling_mode != I915_TILING_NONE) return ENODEV;
  call.offset = (call.handle * kMappingKinds + kind) * kPageBytes;
  return 0;
}

int File::Map(uint64_t offset, size_t size_bytes, void** address) try {
  const uint64_t page = offset / kPageBytes;
  if (offset % kPageBytes != 0 || page / kMappingKinds > UINT32_MAX) return EINVAL;
  const Lock lock(mutex_);
  const bool write_back = page % kMappingKinds == I915_MMAP_OFFSET_WB;
  const int error = MapObject(page / kMappingKinds, write_back, 0, size_bytes, address);
  return error == 0 || error == ENOMEM ? error : EINVAL;
} catch (const std::bad_alloc&) {
  return ENOMEM;
}

int File::Unmap(void* address, size_t size_bytes) {
  return gpu_->RemoveMapping(address, size_bytes) ? 0 : EINVAL;
}

int File::SetDomain(drm_i915_gem_set_domain& call, Lock& lock) {
  constexpr uint32_t kHostDomains = I915_GEM_DOMAIN_CPU | I915_GEM_DOMAIN_GTT | I915_GEM_DOMAIN_WC;
  if ((call.read_domains | call.write_domain) & ~kHostDomains) return EINVAL;
  if (call.write_domain != 0 && call.write_domain != call.read_domains) return EINVAL;
  if (call.read_domains == 0) return 0;
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  WaitUnlocked(call.write_domain != 0 ? object->last_use : object->last_write, lock);
  if (!Pin(*object)) return EFAULT;
  if (call.read_domains == I915_GEM_DOMAIN_CPU) {
    object->MoveToCpuDomain(call.write_domain != 0 ? PageAccess::kWrite : PageAccess::kRead);
  } else {
    object->LeaveCpuDomain();
  }
  return 0;
}

int File::SetCaching(drm_i915_gem_caching& call, Lock& lock) {
  if (call.caching > I915_CACHING_DISPLAY) return EINVAL;
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  const bool cached = call.caching == I915_CACHING_CACHED;
  if (object->is_user()) return cached ? 0 : ENXIO;
  if (cached == object->coherent()) return 0;
  WaitUnlocked(object->last_use, lock);
  object->SetCoherent(cached);
  return 0;
}

int File::GetCaching(drm_i915_gem_caching& call, Lock&) {
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  call.caching = object->coherent() ? I915_CACHING_CACHED : I915_CACHING_NONE;
  return 0;
}

int File::SetTiling(drm_i915_gem_set_tiling& call, Lock&) {
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  if (object->is_user()) return ENXIO;
  if (call.tiling_mode > I915_TILING_LAST) return EINVAL;
  if (call.tiling_mode == I915_TILING_NONE) {
    call.stride = 0;
  } else {
    const hardware::TileShape tile = hardware::ShapeOf(
        call.tiling_mode == I915_TILING_Y ? hardware::Tiling::kY : hardware::Tiling::kX);
    if (call.stride == 0 || call.stride % tile.width_bytes != 0 ||
        call.stride > hardware::kMaxSurfacePitchBytes) {
      return EINVAL;
    }
  }
  object->tiling_mode = call.tiling_mode;
  call.swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
  return 0;
}

int File::GetTiling(drm_i915_gem_get_tiling& call, Lock&) {
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  call.tiling_mode = object->tiling_mode;
  call.swizzle_mode = call.phys_swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
  return 0;
}

int File::Wait(drm_i915_gem_wait& call, Lock& lock) {
  using std::chrono::nanoseconds;
  if (call.flags != 0) return EINVAL;
  const std::shared_ptr<BufferObject> object = FindObject(call.bo_handle);
  if (object == nullptr) return ENOENT;
  const uint64_t batch = object->last_use;
  lock.unlock();
  // Programs pass INT64_MAX for no limit, which no clock can add.
  constexpr nanoseconds kAsGoodAsForever = std::chrono::years(100);
  const nanoseconds limit(call.timeout_ns);
  if (call.timeout_ns < 0 || limit > kAsGoodAsForever) {
    gpu_->scheduler().Wait(batch);
    return 0;
  }
  const auto start = std::chrono::steady_clock::now();
  const bool done = gpu_->scheduler().WaitFor(batch, limit);
  const nanoseconds left = limit - (std::chrono::steady_clock::now() - start);
  call.timeout_ns = done ? std::max<int64_t>(left.count(), 0) : 0;
  return done ? 0 : ETIME;
}

int File::Busy(drm_i915_gem_busy& call, Lock&) {
  // The upper half has a bit for each class of reader, and the lower the writer's class plus one.
  constexpr uint32_t kRenderReads = 0x10000 << I915_ENGINE_CLASS_RENDER;
  constexpr uint32_t kRenderWrites = I915_ENGINE_CLASS_RENDER + 1;
  const std::shared_ptr<BufferObject> object = FindObject(call.handle);
  if (object == nullptr) return ENOENT;
  call.busy = gpu_->scheduler().IsDone(object->last_use) ? 0 : kRenderReads;
  if (call.busy != 0 && !gpu_->scheduler().IsDone(object->last_write)) call.busy |= kRenderWrites;
  return 0;
}

}  // namespace cruller::simulator
