// Launches in command buffers, and cl_khr_command_buffer_mutable_dispatch, which changes them.
#pragma once

#include <CL/cl_ext_newer.h>

namespace cruller::api {

inline constexpr cl_mutable_dispatch_fields_khr kMutableFields =
    CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR |
    CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR |
    CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

}  // namespace cruller::api
