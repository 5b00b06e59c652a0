#include "conformance/va/surface.h"

#include <drm_fourcc.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include <stdexcept>

namespace cruller::conformance::va {
namespace {

uint32_t RoundUp(uint32_t value, uint32_t step) { return (value + step - 1) / step * step; }

void Ioctl(int node, unsigned long request, void* argument) {
  if (drmIoctl(node, request, argument) != 0) throw std::runtime_error("an ioctl failed");
}

}  // namespace

Surface::Surface(int node, const Picture& picture, uint64_t modifier)
    : node_(node), picture_(picture), modifier_(modifier) {
  uint32_t tiling = I915_TILING_Y;
  if (modifier == I915_FORMAT_MOD_X_TILED) {
    tiling = I915_TILING_X;
    tile_bytes_ = column_bytes_ = 512, tile_rows_ = 8;
  } else if (modifier == DRM_FORMAT_MOD_LINEAR) {
    tiling = I915_TILING_NONE;
    tile_rows_ = 1;
  }
  pitch_bytes_ = RoundUp(picture.row_bytes(), tile_bytes_);
  chroma_row_ = RoundUp(picture.height, 32);
  size_bytes_ = pitch_bytes_ * (chroma_row_ + RoundUp(picture.chroma_rows(), 32));
  drm_i915_gem_create create = {.size = size_bytes_};
  Ioctl(node, DRM_IOCTL_I915_GEM_CREATE, &create);
  handle_ = create.handle;
  drm_i915_gem_set_tiling tile = {.handle = handle_, .tiling_mode = tiling, .stride = pitch_bytes_};
  Ioctl(node, DRM_IOCTL_I915_GEM_SET_TILING, &tile);
  drm_i915_gem_mmap map = {.handle = handle_, .size = size_bytes_, .flags = I915_MMAP_WC};
  Ioctl(node, DRM_IOCTL_I915_GEM_MMAP, &map);
  bytes_ = reinterpret_cast<uint8_t*>(map.addr_ptr);
}

Surface::~Surface() {
  munmap(bytes_, size_bytes_);
  drmCloseBufferHandle(node_, handle_);
}

uint8_t& Surface::ByteAt(uint32_t packed_offset) const {
  const uint32_t x = packed_offset % picture_.row_bytes();
  uint32_t y = packed_offset / picture_.row_bytes();
  if (y >= picture_.height) y += chroma_row_ - picture_.height;
  const uint32_t column = x / column_bytes_, row_in_tile = y % tile_rows_;
  return bytes_[(y - row_in_tile) * pitch_bytes_ +
                (column * tile_rows_ + row_in_tile) * column_bytes_ + x % column_bytes_];
}

void Surface::Sync() {
  for (uint32_t i = 0; i < pending_.size(); ++i) ByteAt(i) = pending_[i];
  pending_.clear();
}

std::vector<uint8_t> Surface::Download() {
  Sync();
  std::vector<uint8_t> packed(picture_.size_bytes());
  for (uint32_t i = 0; i < packed.size(); ++i) packed[i] = ByteAt(i);
  return packed;
}

VADRMPRIMESurfaceDescriptor Surface::Export() const {
  drm_prime_handle prime = {.handle = handle_, .flags = DRM_CLOEXEC | DRM_RDWR};
  Ioctl(node_, DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime);
  const bool is_deep = picture_.fourcc == VA_FOURCC_P010;
  return {.fourcc = picture_.fourcc,
          .width = picture_.width,
          .height = picture_.height,
          .num_objects = 1,
          .objects = {{prime.fd, size_bytes_, modifier_}},
          .num_layers = 2,
          .layers = {{is_deep ? DRM_FORMAT_R16 : DRM_FORMAT_R8, 1, {0}, {0}, {pitch_bytes_}},
                     {is_deep ? DRM_FORMAT_GR1616 : DRM_FORMAT_GR88,
                      1,
                      {0},
                      {chroma_row_ * pitch_bytes_},
                      {pitch_bytes_}}}};
}

}  // namespace cruller::conformance::va
