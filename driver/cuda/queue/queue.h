// The device interface's queue, over a stream.
#pragma once

#include <memory>

#include "driver/cuda/memory/pools.h"
#include "driver/cuda/queue/chores.h"
#include "driver/cuda/queue/clock.h"
#include "driver/cuda/queue/poller.h"
#include "driver/hal/queue.h"

namespace cruller::cuda {

// What the queues of a GPU share.
struct QueueServices {
  Pools& pools;
  Clock& clock;
  Poller& poller;
  const Chores& chores;
  GridLimit max_grid;
};

absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(const QueueServices& services,
                                                        hal::QueueHints hints);

}  // namespace cruller::cuda
