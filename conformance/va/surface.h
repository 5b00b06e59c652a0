// A picture in an i915 buffer object, with its luma and then its chroma pairs.
#pragma once

#include <va/va.h>
#include <va/va_drmcommon.h>

#include <cstdint>
#include <vector>

namespace cruller::conformance::va {

// The same picture with packed rows.
struct Picture {
  uint32_t row_bytes() const { return (width + width % 2) * (fourcc == VA_FOURCC_P010 ? 2 : 1); }
  uint32_t chroma_rows() const { return (height + 1) / 2; }
  uint32_t size_bytes() const { return row_bytes() * (height + chroma_rows()); }

  uint32_t fourcc;
  uint32_t width;
  uint32_t height;
};

class Surface {
 public:
  // Throws if the GPU refuses. A modifier that is not linear or X-tiled is laid out in Y tiles.
  Surface(int node, const Picture& picture, uint64_t modifier);
  Surface(const Surface&) = delete;
  ~Surface();

  const Picture& picture() const { return picture_; }
  // The bytes arrive at the next `Sync`.
  void Upload(std::vector<uint8_t> packed) { pending_ = std::move(packed); }
  void Sync();
  std::vector<uint8_t> Download();
  VADRMPRIMESurfaceDescriptor Export() const;

 private:
  uint8_t& ByteAt(uint32_t packed_offset) const;

  const int node_;
  const Picture picture_;
  const uint64_t modifier_;
  uint32_t tile_bytes_ = 128, tile_rows_ = 32, column_bytes_ = 16;
  uint32_t pitch_bytes_, chroma_row_, size_bytes_;
  uint32_t handle_;
  uint8_t* bytes_;
  std::vector<uint8_t> pending_;
};

}  // namespace cruller::conformance::va
