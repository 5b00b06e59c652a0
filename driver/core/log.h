// Says why a call or a command failed, under CRULLER_LOG.
#pragma once

#include <CL/cl.h>

#include "absl/status/status.h"

namespace cruller::core {

void LogFailure(const char* subject, cl_int code, absl::string_view reason) noexcept;

// The code that the application sees for `status`. A failure is logged.
cl_int LogAndConvert(const char* subject, const absl::Status& status) noexcept;

}  // namespace cruller::core
