// The queue of an i915 device.
#pragma once

#include <memory>

#include "driver/hal/queue.h"
#include "driver/i915/gpu.h"

namespace cruller::i915 {

// Each queue has its own context, so a hang fails no other queue's work. It carries on afterwards
// in a new one.
std::unique_ptr<hal::Queue> MakeQueue(std::shared_ptr<Gpu> gpu);

}  // namespace cruller::i915
