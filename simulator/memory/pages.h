// Host memory that backs a buffer object.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace cruller::simulator {

inline constexpr uint64_t kPageBytes = 4096;

struct UnmapPages {
  size_t size_bytes = 0;
  void operator()(std::byte* pages) const;
};
using Pages = std::unique_ptr<std::byte[], UnmapPages>;

enum class PageSharing { kPrivate, kWithChildren };

// Zeroed pages that cost nothing until they are touched, or null if there is no memory.
Pages AllocatePages(size_t size_bytes, PageSharing sharing = PageSharing::kPrivate);

enum class PageAccess { kRead, kWrite };

// Whether the process has all these pages mapped.
bool IsMapped(std::span<std::byte> pages);
// Whether touching these pages is safe. It faults them in, so it takes time for each.
bool IsAccessible(std::span<std::byte> pages, PageAccess access);

}  // namespace cruller::simulator
