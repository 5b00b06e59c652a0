// The files and messages that a user asks for with CRULLER_LOG, CRULLER_DUMP and CRULLER_TRACE.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace cruller {

bool IsLogging();
// Prints one line on the standard error. Only for what the user has asked to see, or has lost.
void Say(absl::string_view text);

// With "%p" replaced by the process's ID.
std::string ExpandPath(absl::string_view pattern);

bool IsDumping();
enum class DumpMode { kReplace, kAppend };
// In one call, so that what many processes append stays whole.
absl::Status WriteTo(const std::string& path, absl::string_view text, DumpMode mode);
// Writes a file in the dump's folder, which it makes if need be.
absl::Status Dump(std::string name, absl::string_view text, DumpMode mode = DumpMode::kReplace);

}  // namespace cruller
