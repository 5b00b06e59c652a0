// cl_intel_va_api_media_sharing and cl_intel_sharing_format_query: images that are planes of VA-API
// surfaces.
#pragma once

#include <CL/cl_va_api_media_sharing_intel.h>

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "driver/core/device.h"
#include "driver/interop/va_display.h"

namespace cruller::api {

// For a context of these devices, one of which must be the display's.
absl::StatusOr<std::shared_ptr<interop::VaDisplay>> OpenVaDisplay(
    VADisplay display, std::span<core::Device* const> devices);

}  // namespace cruller::api
