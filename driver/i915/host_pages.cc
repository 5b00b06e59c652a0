// A process may have only about 65,000 mappings, so small objects come from the heap.
#include "driver/i915/host_pages.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "driver/i915/address_zone.h"
#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

// From here on the C library would make a mapping itself, and a new one needs no clearing.
constexpr uint64_t kMinMappedBytes = 128 << 10;
constexpr uint64_t kHugePageBytes = 2 << 20;

}  // namespace

std::shared_ptr<std::byte> AllocateHostPages(uint64_t size_bytes) {
  if (size_bytes < kMinMappedBytes) {
    void* const pages = std::aligned_alloc(kPageBytes, size_bytes);
    if (pages == nullptr) return nullptr;
    return {static_cast<std::byte*>(std::memset(pages, 0, size_bytes)), std::free};
  }
  // Huge pages spare the GPU's address translation as they do the processor's.
  const uint64_t alignment = size_bytes >= kHugePageBytes ? kHugePageBytes : kPageBytes;
  const uint64_t mapped_bytes = size_bytes + alignment - kPageBytes;
  void* const start =
      mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (alignment == kHugePageBytes) madvise(start, mapped_bytes, MADV_HUGEPAGE);
  return {reinterpret_cast<std::byte*>(AlignUp(reinterpret_cast<uintptr_t>(start), alignment)),
          [=](std::byte*) { munmap(start, mapped_bytes); }};
}

}  // namespace cruller::i915
