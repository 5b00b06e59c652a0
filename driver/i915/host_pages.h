// The process's own memory, which backs the objects that the host can reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace cruller::i915 {

// Whole pages that read as zero, or null if there is no memory.
std::shared_ptr<std::byte> AllocateHostPages(uint64_t size_bytes);

}  // namespace cruller::i915
