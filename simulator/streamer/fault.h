// The error for a batch that breaks a rule.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace cruller::simulator {

// `rule` is the name that docs/simulator.md lists.
template <typename... Pieces>
absl::Status CommandFault(const char* rule, const Pieces&... explanation) {
  return absl::AbortedError(absl::StrCat(rule, ": ", explanation...));
}

}  // namespace cruller::simulator
