// The specification's names for error codes and command types, for the log and the timeline.
#pragma once

#include <CL/cl.h>

namespace cruller::core {

const char* ErrorName(cl_int code);
// Without "CL_COMMAND_".
const char* CommandName(cl_command_type type);

}  // namespace cruller::core
