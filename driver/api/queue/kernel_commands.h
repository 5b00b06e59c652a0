// The checks of a launch, for commands that run now and for those that are recorded.
#pragma once

#include <CL/cl.h>

#include "driver/api/queue/enqueue.h"
#include "driver/core/queue/launch.h"

namespace cruller::api {

// The range as a call gives it. Each array may be null.
struct RangeParameters {
  cl_uint dimensions;
  const size_t* offset;
  const size_t* size;
  const size_t* group_size;
};

// Checks all but the arguments, and chooses a group size if none is given.
absl::StatusOr<core::Range> ReadRange(const core::Queue& queue, const core::Kernel& kernel,
                                      const RangeParameters& given);
// Checks the arguments.
WorkOrError KernelWork(const core::Queue& queue, const core::Kernel& kernel,
                       const core::Range& range);

}  // namespace cruller::api
