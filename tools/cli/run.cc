// cruller run.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/status.h"
#include "tools/cli/command.h"
#include "tools/cli/process.h"

namespace cruller::cli {
namespace {

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  const std::vector<std::string>& program = arguments.passed_on;
  if (program.empty()) return absl::InvalidArgumentError("no program is named");
  const bool checks = arguments.Has("check");
  const std::string devices = arguments.Get("device", checks ? "sim" : "");
  if (checks && devices != "sim") return absl::InvalidArgumentError("--check needs the simulator");
  RETURN_IF_ERROR(UseOwnDriver(devices));
  if (checks) {
    setenv("CRULLER_CHECK", "1", 1);
    const char* const options = std::getenv("CRULLER_BUILD_OPTIONS");
    setenv("CRULLER_BUILD_OPTIONS", (std::string(options ? options : "") + " -g").c_str(), 1);
  }

  // With no device, many programs would carry on without OpenCL and say nothing.
  ASSIGN_OR_RETURN(const Finished survey,
                   RunProgram({"/proc/self/exe", "devices"}, Errors::kShown));
  if (!survey.succeeded()) {
    std::fputs(survey.output.c_str(), stderr);
    return absl::FailedPreconditionError("there is no device to run on");
  }

  execvp(program[0].c_str(), ArgumentVector(program).data());
  const int error = errno;
  std::fprintf(stderr, "cruller run: %s: %s\n", program[0].c_str(), std::strerror(error));
  return error == ENOENT ? kNotFound : kCannotRun;
}

}  // namespace

const Command kRun = {
    "run",
    "runs an OpenCL program on Cruller",
    R"(usage: cruller run [--device D] [--check] -- PROGRAM [ARGUMENT...]

Runs a program with Cruller as its only OpenCL driver, whether or not Cruller is installed.

  --device D  i915, cuda or sim, or a list with commas
  --check     use the simulator, and fail a kernel that makes a stray access or misuses a barrier

The exit status is the program's; or 1 if there is no device, 126 if the program cannot be started
and 127 if it is not found.
)",
    {{"device", true}, {"check"}},
    Run,
    0,
    Command::kPassesOnOperands,
};

}  // namespace cruller::cli
