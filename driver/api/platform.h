// The one platform, and the devices that it lists.
#pragma once

#include <CL/cl.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/device.h"
#include "driver/hal/device.h"

namespace cruller::api {

inline constexpr std::string_view kProfile = "FULL_PROFILE";
inline constexpr std::string_view kApiVersion = "OpenCL 3.0 Cruller";
inline constexpr cl_version kNumericApiVersion = CL_MAKE_VERSION(3, 0, 0);

// To be called once, before any entry point. Devices are looked for when first asked about.
void Initialize(hal::Discovery (*discover)(), std::string compiler_path);

cl_platform_id PlatformHandle();

// Fails with the error codes of clGetDeviceIDs. A failure to find any says why, if that is known.
absl::StatusOr<std::vector<core::Device*>> DevicesOfType(cl_device_type type);

std::vector<cl_device_id> HandlesOf(std::span<core::Device* const> devices);

}  // namespace cruller::api
