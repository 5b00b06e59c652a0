// cl_intel_unified_shared_memory: allocations that the application names by pointers, and never
// maps.
#pragma once

#include <CL/cl_ext.h>

#include "driver/core/memory/shared_memory.h"

namespace cruller::api {

// 0 if the device has no such allocations.
cl_device_unified_shared_memory_capabilities_intel UnifiedMemoryCapabilities(
    const core::Device& device, core::SharedOrigin::Kind kind);

}  // namespace cruller::api
