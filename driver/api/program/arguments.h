// Checks and sets a kernel's arguments, for the entry points and for updates of recorded launches.
#pragma once

#include <CL/cl.h>

#include "absl/status/status.h"
#include "driver/core/program/kernel.h"

namespace cruller::api {

absl::Status SetArgument(core::Kernel& kernel, cl_uint index, size_t size_bytes, const void* value);
absl::Status SetSharedPointer(core::Kernel& kernel, cl_uint index, const void* address);
// Nothing that this can say changes a launch.
absl::Status CheckExecutionInfo(cl_kernel_exec_info name, size_t size_bytes, const void* value);

}  // namespace cruller::api
