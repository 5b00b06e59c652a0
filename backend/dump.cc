#include "backend/dump.h"

#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "support/diagnostics.h"

namespace cruller::backend {

BuildDump::BuildDump(const program::BuildRequest& request, std::string& log) : log_(log) {
  if (!IsDumping()) return;
  name_ = absl::StrFormat("%016x", std::hash<std::string>()(Serialize(request)));
  if (request.source.empty()) return;
  Write(".cl", [&] {
    return absl::StrCat(request.source, "\n\n// Options: ",
                        absl::StrReplaceAll(request.options, {{"\n", " "}, {"\r", " "}}), "\n");
  });
}

void BuildDump::Write(const std::string& suffix, absl::FunctionRef<std::string()> text) {
  if (name_.empty()) return;
  const absl::Status status = Dump(name_ + suffix, text());
  if (status.ok()) return;
  absl::StrAppend(&log_, "warning: ", status.message(), "\n");
  name_.clear();
}

}  // namespace cruller::backend
