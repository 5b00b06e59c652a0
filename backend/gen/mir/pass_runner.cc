#include "backend/gen/mir/pass_runner.h"

#include "absl/strings/str_cat.h"
#include "backend/gen/mir/text.h"
#include "backend/gen/mir/verifier.h"

namespace cruller::gen {

absl::Status PassRunner::Accept(const char* name, const Function& function) const {
  if (steps_ != nullptr) absl::StrAppend(steps_, "// After ", name, "\n", ToString(function), "\n");
  const absl::Status status = Verify(function);
  if (status.ok()) return status;
  return absl::InternalError(absl::StrCat(name, " left wrong machine IR: ", status.message()));
}

}  // namespace cruller::gen
