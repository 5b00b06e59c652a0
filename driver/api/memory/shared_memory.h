// The commands that shared virtual memory and unified shared memory have in common.
#pragma once

#include <cstddef>

#include "driver/api/queue/enqueue.h"

namespace cruller::api {

// Fails unless all of its devices have shared virtual memory.
absl::Status CheckSharesMemory(const core::Context& context);

// Either side may be the application's own memory.
WorkOrError SharedCopyWork(core::Queue& queue, void* destination, const void* source,
                           size_t size_bytes);
WorkOrError SharedFillWork(core::Queue& queue, void* start, const void* pattern,
                           size_t pattern_bytes, size_t size_bytes);

}  // namespace cruller::api
