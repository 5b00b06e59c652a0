// Device memory, and pinned host memory that kernels can address.
#pragma once

#include <cstdint>
#include <memory>

#include "driver/cuda/context.h"
#include "driver/hal/device.h"

namespace cruller::cuda {

// The memory reads as zero.
absl::StatusOr<std::shared_ptr<hal::Memory>> AllocateMemory(const Context& context,
                                                            uint64_t size_bytes,
                                                            hal::Placement placement);

// Pins the host's pages, at their own address. Fails on a GPU that would give them another.
absl::StatusOr<std::shared_ptr<hal::Memory>> SharePages(const Context& context,
                                                        std::shared_ptr<std::byte> pages,
                                                        uint64_t size_bytes);

}  // namespace cruller::cuda
