// The extensions that each device lists.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/core/device.h"

namespace cruller::api {

// A name is shorter than CL_NAME_VERSION_MAX_NAME_SIZE.
cl_name_version NameVersion(std::string_view name, cl_version version);
std::string JoinNames(std::span<const cl_name_version> list);

// Those that all these devices have.
std::vector<cl_name_version> Extensions(std::span<core::Device* const> devices);

}  // namespace cruller::api
