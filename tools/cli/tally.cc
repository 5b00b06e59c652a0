#include "tools/cli/tally.h"

#include <cstdio>
#include <string_view>
#include <utility>

namespace cruller::cli {

void Tally::Read(const std::string& line) {
  constexpr std::string_view kStart = "[ RUN      ] ";
  // A kernel's printf may leave a line unfinished.
  const auto ends_test = [&](const char* mark) {
    return !running_test.empty() && line.find(mark + running_test) != std::string::npos;
  };
  if (std::sscanf(line.c_str(), "[==========] Running %d", &total) == 1) return;
  if (line.starts_with(kStart)) {
    running_test = line.substr(kStart.size());
    recent_output.clear();
    return;
  }
  if (ends_test("[       OK ] ")) {
    ++passed;
  } else if (ends_test("[  SKIPPED ] ")) {
    ++skipped;
  } else if (ends_test("[  FAILED  ] ")) {
    failures.push_back({running_test, recent_output});
  } else {
    recent_output += line + "\n";
    return;
  }
  running_test.clear();
}

void Tally::NoteFailedExit(const std::string& ending) {
  if (running_test.empty() && !failures.empty()) return;
  failures.push_back({running_test.empty() ? "(outside any test)" : std::exchange(running_test, ""),
                      recent_output + "The suite ended: " + ending + "\n"});
}

}  // namespace cruller::cli
