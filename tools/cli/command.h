// What the subcommands of `cruller` have in common: their words, their exit status and their
// output.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cruller::cli {

enum ExitStatus : int {
  kSuccess = 0,
  kFailure = 1,
  kBadUsage = 2,
  kHasFindings = 3,
  kCannotRun = 126,
  kNotFound = 127,
};

struct Option {
  const char* name;
  bool takes_value = false;
  char letter = 0;
};

struct Arguments {
  bool Has(const std::string& name) const { return options.contains(name); }
  std::string Get(const std::string& name, const std::string& otherwise = "") const {
    return Has(name) ? options.at(name) : otherwise;
  }

  std::map<std::string, std::string> options;
  std::vector<std::string> operands;
  std::vector<std::string> passed_on;  // What follows "--".
};

// `run` fails with kInvalidArgument for bad usage. Any other error is a failure.
struct Command {
  const char* name;
  const char* summary;
  const char* help;
  std::vector<Option> options;
  absl::StatusOr<ExitStatus> (*run)(const Arguments&);
  size_t max_operands = 0;
  // For a command that passes words on: whether the first operand starts them, as "--" does.
  enum { kPassesNothingOn, kPassesOnAfterDashes, kPassesOnOperands } passing = kPassesNothingOn;
};

extern const Command kBench, kCompile, kDevices, kRegister, kRun, kSelftest;

// `words` starts with the command's name.
absl::StatusOr<Arguments> Parse(const Command& command, std::vector<char*> words);

// A file of this Cruller, by its path in `bazel-bin`. An installation has the same layout.
std::filesystem::path OwnFile(const std::string& relative_path);

bool SimulatorIsInstalled();
// As in the tarball: it is there, but a program that does not ask for it sees no device.
bool SimulatorIsOnlyOnRequest();

// Makes Cruller the only driver of this process and its children. `devices` is as in
// CRULLER_DEVICES. If both are empty, they get the GPUs, or else any simulator that is installed.
absl::Status UseOwnDriver(const std::string& devices = "");

absl::Status WriteFile(const std::filesystem::path& path, const std::string& bytes);

}  // namespace cruller::cli
