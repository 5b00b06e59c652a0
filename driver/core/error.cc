#include "driver/core/error.h"

#include <string>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"

namespace cruller::core {
namespace {

constexpr char kCodePayload[] = "cruller/cl_int";

}  // namespace

absl::Status Error(cl_int code, absl::string_view reason) {
  return WithErrorCode(absl::InvalidArgumentError(reason), code);
}

// It makes a new one: Abseil 20240722 releases a shared status twice if memory runs out here.
absl::Status WithErrorCode(const absl::Status& cause, cl_int code) {
  absl::Status status(cause.code(), cause.message());
  status.SetPayload(kCodePayload, absl::Cord(absl::string_view(std::to_string(code))));
  return status;
}

cl_int ToErrorCode(const absl::Status& status) {
  if (status.ok()) return CL_SUCCESS;
  const auto payload = status.GetPayload(kCodePayload);
  if (cl_int code; payload && absl::SimpleAtoi(std::string(*payload), &code)) return code;
  return absl::IsDataLoss(status) ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES;
}

}  // namespace cruller::core
