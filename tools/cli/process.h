// Runs another program and reads what it prints.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cruller::cli {

// Where the program's standard error goes.
enum class Errors { kShown, kWithOutput, kDropped };

struct Finished {
  bool succeeded() const { return wait_status == 0; }
  // "exit status 3", or the name of the signal.
  std::string Ending() const;

  int wait_status = 0;
  std::string output;
};

// `on_line`, if given, sees each line of the output as it comes. Fails if the program cannot start.
absl::StatusOr<Finished> RunProgram(const std::vector<std::string>& words, Errors errors,
                                    const std::function<void(const std::string&)>& on_line = {});

// `words` as `execv` takes them.
std::vector<char*> ArgumentVector(const std::vector<std::string>& words);

}  // namespace cruller::cli
