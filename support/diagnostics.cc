#include "support/diagnostics.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "support/standard_streams.h"

namespace cruller {
namespace {

// A privileged program must not write where its caller says.
absl::string_view Variable(const char* name) {
  return absl::NullSafeStringView(secure_getenv(name));
}

}  // namespace

bool IsLogging() {
  static const bool is_on = !Variable("CRULLER_LOG").empty() && Variable("CRULLER_LOG") != "0";
  return is_on;
}

void Say(absl::string_view text) {
  std::fprintf(stderr, "Cruller: %.*s\n", static_cast<int>(text.size()), text.data());
}

std::string ExpandPath(absl::string_view pattern) {
  return absl::StrReplaceAll(pattern, {{"%p", absl::StrCat(getpid())}});
}

bool IsDumping() {
  static const bool is_on = !Variable("CRULLER_DUMP").empty();
  return is_on;
}

absl::Status WriteTo(const std::string& path, absl::string_view text, DumpMode mode) {
  const StandardStreamGuard guard;
  const int file =
      open(path.c_str(),
           O_WRONLY | O_CREAT | O_CLOEXEC | (mode == DumpMode::kAppend ? O_APPEND : O_TRUNC), 0666);
  const bool is_written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text);
  const int error = errno;
  if (file >= 0) close(file);
  if (is_written) return absl::OkStatus();
  return absl::ErrnoToStatus(error ? error : ENOSPC, "cannot write " + path);
}

absl::Status Dump(std::string name, absl::string_view text, DumpMode mode) {
  const std::string folder(Variable("CRULLER_DUMP"));
  std::error_code seen_on_opening;
  std::filesystem::create_directories(folder, seen_on_opening);
  std::ranges::replace(name, '/', '_');  // It may hold a kernel's name, which SPIR-V leaves free.
  const absl::Status status = WriteTo(absl::StrCat(folder, "/", name), text, mode);
  return {status.code(), absl::StrCat("CRULLER_DUMP: ", status.message())};
}

}  // namespace cruller
