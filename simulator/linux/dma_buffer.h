// A dma-buf. The simulator's is a memfd that cannot shrink, so that it can be mapped, sized,
// duplicated and sent to another process as Linux's can.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace cruller::simulator {

class DmaBuffer {
 public:
  // These give null, with errno set, if they fail.
  static std::unique_ptr<DmaBuffer> Create(size_t size_bytes, uint32_t tiling_mode);
  // Linux's own are accepted too. The caller keeps the descriptor.
  static std::unique_ptr<DmaBuffer> Open(int descriptor);

  DmaBuffer(const DmaBuffer&) = delete;
  ~DmaBuffer();

  bool IsSameAs(const DmaBuffer& other) const {
    return device_ == other.device_ && inode_ == other.inode_;
  }
  size_t size_bytes() const { return size_bytes_; }
  // That of its object when it was first exported.
  uint32_t TilingMode() const;

  // Puts its own pages in the place of these. If `keep`, they first take over the contents.
  bool Replace(std::span<std::byte> pages, bool keep) const;
  // A new descriptor, or -1.
  int Duplicate(bool close_on_exec) const;

 private:
  explicit DmaBuffer(int descriptor);

  const int descriptor_;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  size_t size_bytes_ = 0;
};

}  // namespace cruller::simulator
