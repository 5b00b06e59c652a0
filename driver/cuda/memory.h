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

}  // namespace cruller::cuda
