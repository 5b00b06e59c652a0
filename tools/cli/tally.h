// Follows the output of a GoogleTest program, line by line.
#pragma once

#include <string>
#include <vector>

namespace cruller::cli {

struct Tally {
  struct Failure {
    std::string test;
    std::string output;
  };

  void Read(const std::string& line);
  // Counts a program that failed, and named no test that did, as a failure of the running test.
  void NoteFailedExit(const std::string& ending);
  int finished() const { return passed + skipped + failures.size(); }

  int total = 0;
  int passed = 0;
  int skipped = 0;
  std::vector<Failure> failures;
  std::string running_test;
  std::string recent_output;  // Since the last test began.
};

}  // namespace cruller::cli
