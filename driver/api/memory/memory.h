// What the entry points for buffers and images share.
#pragma once

#include <CL/cl.h>

#include <algorithm>

#include "absl/status/statusor.h"
#include "driver/core/memory/memory.h"

namespace cruller::api {

// Checks that flags are known, and do not contradict each other.
absl::Status CheckMemoryFlags(cl_mem_flags flags);

// Checks the parameters of an object with storage of its own.
absl::StatusOr<core::MemoryOptions> ReadMemoryOptions(const core::Context& context,
                                                      const cl_mem_properties* properties,
                                                      cl_mem_flags flags, void* host_pointer);
// Checks those of a sub-buffer or view, and adds the flags that it inherits.
absl::StatusOr<core::MemoryOptions> ReadChildOptions(const core::Memory& parent,
                                                     const cl_mem_properties* properties,
                                                     cl_mem_flags flags);

// Hands over a new object, or tells the context's callback why there is none.
absl::StatusOr<cl_mem> PublishMemory(const core::Context& context,
                                     const core::Memory::Result& memory);

// An object may move to any device of its context, so the least of their limits is the one.
inline uint64_t LeastLimit(const core::Context& context, uint64_t hal::DeviceInfo::* limit) {
  uint64_t least = UINT64_MAX;
  for (const core::Device* device : context.devices())
    least = std::min(least, device->info().*limit);
  return least;
}

cl_mem_object_type ImageType(program::Geometry geometry);
// As the API counts it: between layers or slices, and 0 in an image that has neither.
uint64_t ReportedSlicePitch(const core::ImageLayout& image);

}  // namespace cruller::api
