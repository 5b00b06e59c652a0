#include "driver/core/log.h"

#include <cstdio>

#include "absl/strings/ascii.h"
#include "driver/core/error.h"
#include "driver/core/names.h"
#include "support/diagnostics.h"

namespace cruller::core {

// It allocates nothing, since the failure may be a lack of memory.
void LogFailure(const char* subject, cl_int code, absl::string_view reason) noexcept {
  if (!IsLogging()) return;
  reason = absl::StripTrailingAsciiWhitespace(reason);
  std::fprintf(stderr, "Cruller: %s: %s%s%.*s\n", subject, ErrorName(code),
               reason.empty() ? "" : ": ", static_cast<int>(reason.size()), reason.data());
}

cl_int LogAndConvert(const char* subject, const absl::Status& status) noexcept {
  if (status.ok()) return CL_SUCCESS;
  const cl_int code = ToErrorCode(status);
  LogFailure(subject, code, status.message());
  return code;
}

}  // namespace cruller::core
