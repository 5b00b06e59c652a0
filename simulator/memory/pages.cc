// Allocates and probes host pages.
#include "simulator/memory/pages.h"

#include <sys/mman.h>

#include "support/arithmetic.h"

namespace cruller::simulator {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

}  // namespace

void UnmapPages::operator()(std::byte* pages) const { munmap(pages, size_bytes); }

Pages AllocatePages(size_t size_bytes, PageSharing sharing) {
  const size_t alignment = size_bytes >= kHugePageBytes ? kHugePageBytes : kPageBytes;
  const size_t slack = alignment - kPageBytes;
  if (size_bytes > SIZE_MAX - slack) return nullptr;
  const int flags = MAP_ANONYMOUS | (sharing == PageSharing::kPrivate ? MAP_PRIVATE : MAP_SHARED);
  void* mapped = mmap(nullptr, size_bytes + slack, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;

  const auto address = reinterpret_cast<uintptr_t>(mapped);
  const size_t before = AlignUp(address, alignment) - address;
  std::byte* pages = static_cast<std::byte*>(mapped) + before;
  if (before != 0) munmap(mapped, before);
  if (before != slack) munmap(pages + size_bytes, slack - before);
  if (alignment == kHugePageBytes) madvise(pages, size_bytes, MADV_HUGEPAGE);
  return Pages(pages, {size_bytes});
}

bool IsMapped(std::span<std::byte> pages) {
  return msync(pages.data(), pages.size(), MS_ASYNC) == 0;
}

bool IsAccessible(std::span<std::byte> pages, PageAccess access) {
  // Before Linux 5.14 the advice is refused with the same error as a protected page.
  static const bool can_populate = madvise(nullptr, 0, MADV_POPULATE_READ) == 0;
  if (!can_populate) return IsMapped(pages);
  return madvise(pages.data(), pages.size(),
                 access == PageAccess::kWrite ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

}  // namespace cruller::simulator
