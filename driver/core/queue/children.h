// Device-side enqueue. The host runs a kernel's children once the kernel has ended, one at a time.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "driver/core/queue/stream.h"

namespace cruller::core {

// The room for what one kernel enqueues, whatever the size of the queue.
inline constexpr uint32_t kEnqueueLogBytes = 8 << 20;

// The commands and the events that may descend from one launch, each.
inline constexpr uint32_t kMaxDescendants = 1 << 22;

// Runs `parent` and all its descendants to their end. They reach the memory that it does.
// `default_queue` is that queue's number, or 0.
absl::Status RunWithChildren(Stream& stream, const hal::Dispatch& parent, uint32_t default_queue);

}  // namespace cruller::core
