// A GEM buffer object: its pages, and the processor's view of them where no cache is shared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "simulator/linux/dma_buffer.h"
#include "simulator/memory/pages.h"

namespace cruller::simulator {

// The file that owns its handle serialises the calls.
class BufferObject {
 public:
  // Null if there is no memory.
  static std::shared_ptr<BufferObject> Create(size_t size_bytes, bool coherent,
                                              PageSharing sharing);
  static std::shared_ptr<BufferObject> FromUser(std::span<std::byte> pages, PageAccess access);

  // What the GPU and write-combining mappings see.
  std::span<std::byte> memory() const { return memory_; }
  bool is_user() const { return owned_ == nullptr; }
  bool writable() const { return access_ == PageAccess::kWrite; }
  // Whether the GPU shares or snoops the processor's cache for this object.
  bool coherent() const { return coherent_; }

  // Stands for Linux's pinning of a user's pages. Unless `every_page`, it checks that all are
  // mapped, but the protection of only the first and last.
  bool Pin(bool every_page);

  // What a write-back mapping sees, or null if there is no memory. For an object that is not
  // coherent this is a copy, which stands for the processor's cache at its most stale.
  std::byte* CachedView();
  void SetCoherent(bool coherent);
  void MoveToCpuDomain(PageAccess access);
  // False if the cache holds writes that Linux was not told of, and so does not flush.
  bool LeaveCpuDomain();

  std::unique_ptr<DmaBuffer> dma_buffer;  // Holds its pages once it is exported, or if imported.
  uint64_t last_use = 0;                  // The numbers of the last batches that listed it.
  uint64_t last_write = 0;
  uint32_t tiling_mode = 0;
  uint32_t withheld_head_bytes = 0;  // As in `Mapping`.
  uint32_t withheld_tail_bytes = 0;

 private:
  enum class Domain { kCpuWrite, kCpuRead, kOther };

  std::span<std::byte> cache() const { return {cache_.get(), memory_.size()}; }
  void FillCache();
  void FlushCache();

  Pages owned_;
  std::span<std::byte> memory_;
  PageAccess access_ = PageAccess::kWrite;
  bool pinned_ = false;
  bool coherent_ = true;
  Domain domain_ = Domain::kCpuWrite;
  Pages cache_;
  Pages retired_;  // What `cache_` replaced, which may still be mapped.
  size_t clean_cache_hash_ = 0;
};

}  // namespace cruller::simulator
