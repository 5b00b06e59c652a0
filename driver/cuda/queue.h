// A queue is a CUDA stream.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "driver/cuda/clock.h"
#include "driver/cuda/memory/pools.h"
#include "driver/hal/queue.h"

namespace cruller::cuda {

absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(Pools& pools, Clock& clock,
                                                        const std::array<uint32_t, 3>& max_grid,
                                                        hal::QueueHints hints);

}  // namespace cruller::cuda
