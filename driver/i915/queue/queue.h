// The queue of an i915 device.
#pragma once

#include <memory>

#include "driver/hal/queue.h"
#include "driver/i915/gpu.h"
#include "driver/i915/queue/scheduler.h"

namespace cruller::i915 {

// Its destruction waits for what it has submitted.
std::unique_ptr<hal::Queue> MakeQueue(std::shared_ptr<Gpu> gpu,
                                      std::shared_ptr<Scheduler> scheduler, hal::Priority priority);

absl::StatusOr<std::shared_ptr<hal::Recording>> MakeRecording(const Gpu& gpu,
                                                              hal::RecordedDispatches dispatches);

}  // namespace cruller::i915
