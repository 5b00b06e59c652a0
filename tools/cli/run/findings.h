// The findings of `cruller run --check`: which are suppressed, and their reports.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "support/checks/records.h"
#include "tools/cli/json.h"

namespace cruller::cli {

class Findings {
 public:
  // A line is patterns for the kind, and optionally for the kernel and for FILE:LINE.
  absl::Status ReadSuppressions(const std::filesystem::path& path);

  // Prints it, unless it is suppressed or its place has been reported.
  void Add(const Finding& finding);

  size_t count() const { return findings_.size(); }
  size_t suppressed_count() const { return seen_.size() - findings_.size(); }
  Json AsJson() const;
  Json AsSarif() const;

 private:
  struct Suppression {
    std::string kind, kernel = "*", place = "*";
  };

  bool IsSuppressed(const Finding& finding) const;

  std::vector<Suppression> suppressions_;
  std::set<std::string> seen_;
  std::vector<Finding> findings_;
};

}  // namespace cruller::cli
