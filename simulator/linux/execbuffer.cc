// DRM_IOCTL_I915_GEM_EXECBUFFER2, for soft-pinned objects on the render engine.
#include <algorithm>
#include <bit>
#include <cerrno>
#include <span>

#include "absl/strings/str_cat.h"
#include "simulator/linux/file.h"

namespace cruller::simulator {
namespace {

constexpr uint64_t kBatchAlignmentBytes = 8;
constexpr uint64_t kLowZoneBytes = (uint64_t{1} << 32) - kPageBytes;

bool IsCanonical(uint64_t address) {
  constexpr int kUnusedBits = std::countl_zero(AddressSpace::kAddressMask);
  return int64_t(address << kUnusedBits) >> kUnusedBits == int64_t(address);
}

uint64_t KnownObjectFlags(const Gpu& gpu) {
  return EXEC_OBJECT_NEEDS_FENCE | EXEC_OBJECT_WRITE | EXEC_OBJECT_SUPPORTS_48B_ADDRESS |
         (gpu.Since({4, 5}) ? EXEC_OBJECT_PINNED : 0) |
         (gpu.Since({4, 12}) ? EXEC_OBJECT_ASYNC : 0) |
         (gpu.Since({4, 13}) ? EXEC_OBJECT_CAPTURE : 0);
}

bool IsWellFormed(const Gpu& gpu, const drm_i915_gem_execbuffer2& call) {
  const uint64_t known = I915_EXEC_RENDER | I915_EXEC_NO_RELOC | I915_EXEC_HANDLE_LUT |
                         (gpu.Since({4, 13}) ? I915_EXEC_BATCH_FIRST : 0) |
                         (gpu.Since({4, 14}) ? I915_EXEC_FENCE_ARRAY : 0);
  const bool has_fences = call.flags & I915_EXEC_FENCE_ARRAY;
  return call.buffer_count != 0 && (call.flags & ~known) == 0 &&
         (has_fences || (call.num_cliprects == 0 && call.cliprects_ptr == 0)) && call.DR1 == 0 &&
         call.DR4 == 0 && (call.batch_start_offset | call.batch_len) % kBatchAlignmentBytes == 0;
}

bool HasDuplicate(std::span<const drm_i915_gem_exec_object2> entries) {
  std::vector<uint32_t> handles;
  handles.reserve(entries.size());
  for (const auto& entry : entries) handles.push_back(entry.handle);
  std::sort(handles.begin(), handles.end());
  return std::adjacent_find(handles.begin(), handles.end()) != handles.end();
}

bool HasOverlap(const AddressSpace& memory) {
  const auto overlap = [](const Mapping& low, const Mapping& high) {
    return low.Contains(high.gpu_address, 1);
  };
  const std::span<const Mapping> sorted = memory.mappings();
  return std::adjacent_find(sorted.begin(), sorted.end(), overlap) != sorted.end();
}

}  // namespace

int File::Bind(const drm_i915_gem_exec_object2& entry, Request& request,
               std::vector<Mapping>& bound) {
  std::shared_ptr<BufferObject> object = FindObject(entry.handle);
  if (object == nullptr) return ENOENT;
  // Linux can also choose an address and patch the batch. The simulator cannot.
  if (!(entry.flags & EXEC_OBJECT_PINNED) || entry.relocation_count != 0) return EINVAL;
  if (entry.flags & ~KnownObjectFlags(*gpu_)) return EINVAL;
  if (entry.alignment != 0 && !std::has_single_bit(entry.alignment)) return EINVAL;

  const uint64_t address = entry.offset & AddressSpace::kAddressMask;
  const std::span<std::byte> memory = object->memory();
  const uint64_t limit =
      entry.flags & EXEC_OBJECT_SUPPORTS_48B_ADDRESS ? gpu_->address_space_bytes() : kLowZoneBytes;
  if (!IsCanonical(entry.offset) || address % std::max<uint64_t>(entry.alignment, kPageBytes) ||
      address + memory.size() > limit) {
    return EINVAL;
  }
  if (!Pin(*object)) return EFAULT;
  bound.push_back({address, memory.size(), memory.data(), object->writable(),
                   object->withheld_head_bytes, object->withheld_tail_bytes});
  request.objects.push_back(std::move(object));
  return 0;
}

int File::Execbuffer(drm_i915_gem_execbuffer2& call, Lock&) {
  if (!IsWellFormed(*gpu_, call)) return EINVAL;
  if (call.buffers_ptr == 0) return EFAULT;
  if (const int error = sync_objects_.CheckFences(call)) return error;
  Request request = {.context = FindContext(i915_execbuffer2_get_context_id(call))};
  if (request.context == nullptr) return ENOENT;
  if (request.context->banned() || gpu_->is_wedged()) return EIO;
  if (gpu_->InjectsEnomem()) return ENOMEM;

  const std::span entries(UserPointer<const drm_i915_gem_exec_object2>(call.buffers_ptr),
                          call.buffer_count);
  std::vector<Mapping> bound;
  bound.reserve(entries.size());
  request.objects.reserve(entries.size());
  for (const auto& entry : entries) {
    if (const int error = Bind(entry, request, bound)) return error;
  }
  const size_t batch = call.flags & I915_EXEC_BATCH_FIRST ? 0 : entries.size() - 1;
  if (HasDuplicate(entries) || (entries[batch].flags & EXEC_OBJECT_WRITE) ||
      !bound[batch].Contains(bound[batch].gpu_address + call.batch_start_offset, call.batch_len)) {
    return EINVAL;
  }
  request.start_address = bound[batch].gpu_address + call.batch_start_offset;
  request.memory = AddressSpace(std::move(bound));
  if (HasOverlap(request.memory)) return ENOSPC;

  for (size_t i = 0; i < entries.size(); ++i) {
    if (request.objects[i]->LeaveCpuDomain()) continue;
    request.fault = absl::AbortedError(absl::StrCat(
        "processor-cache: the object at 0x", absl::Hex(entries[i].offset),
        " is not snooped, and was written through a cached mapping outside the CPU domain"));
  }
  request.checks = std::move(request.context->next_checks);
  const uint64_t number = gpu_->Submit(std::move(request));
  sync_objects_.AttachFences(call, number);
  for (const auto& entry : entries) {
    BufferObject& object = *objects_.at(entry.handle);
    object.last_use = number;
    if (entry.flags & EXEC_OBJECT_WRITE) object.last_write = number;
  }
  return 0;
}

}  // namespace cruller::simulator
