// The one place where statuses and OpenCL's error codes meet.
#pragma once

#include <CL/cl.h>

#include <new>

#include "absl/status/status.h"

namespace cruller::core {

// A status that the application will see as `code`. The reason is its message.
absl::Status Error(cl_int code, absl::string_view reason = {});

// A device's errors become CL_OUT_OF_RESOURCES.
cl_int ToErrorCode(const absl::Status& status);

// The same reason as `status`, which the application will see as `code`.
absl::Status WithErrorCode(const absl::Status& cause, cl_int code);

// Calls `function`, and turns the standard library's exceptions into errors.
template <typename Function>
auto CatchExceptions(const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::bad_alloc&) {
    // A status with no message allocates nothing.
    return absl::Status(absl::StatusCode::kDataLoss, "");
  } catch (const std::exception&) {
    return absl::Status(absl::StatusCode::kInternal, "");
  }
}

}  // namespace cruller::core
