// The findings and profiles that the driver leaves in a file, and `cruller run` reads. A record is
// a line of fields with tabs between them, each escaped as in C.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "absl/strings/string_view.h"

namespace cruller {

inline constexpr char kFindingsVariable[] = "CRULLER_FINDINGS";
inline constexpr char kProfileVariable[] = "CRULLER_PROFILE";

struct SourcePlace {
  std::string file;  // Empty if it is not known.
  uint64_t line = 0;
};

struct Finding {
  std::string kind;
  std::string kernel;
  SourcePlace place;
  SourcePlace other_place;  // Of a race, or of two calls that differ.
  std::string message;      // Whole, with the kernel and the places.
};

// What is the same for all findings of one kind at one place.
Finding WithoutDetails(Finding finding);

// What some launches of a kernel spent on one line.
struct LineCost {
  std::string kernel;
  SourcePlace place;
  std::string source_id;  // Empty, or that of a `SourceText`.
  uint64_t issue_cycles = 0;
  uint64_t cache_lines = 0;
  uint64_t spill_bytes = 0;
  uint64_t lanes = 0;
  uint64_t idle_lanes = 0;
};

struct SourceText {
  std::string id;
  std::string text;
};

using Record = std::variant<Finding, LineCost, SourceText>;

// With its newline.
std::string FormatRecord(Record record);
std::optional<Record> ParseRecord(absl::string_view line);

// Null unless the variable names a file.
const char* RecordFile(const char* variable);
// Many processes may append to one file. A failure is reported on the standard error.
void AppendRecords(const char* path, absl::string_view lines);

}  // namespace cruller
