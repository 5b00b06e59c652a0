// cruller: finds the subcommand, runs it, and turns its result into a message and an exit status.
#include <cstdio>
#include <exception>
#include <string_view>

#include "support/status.h"
#include "support/version.h"
#include "tools/cli/command.h"

namespace cruller::cli {
namespace {

const Command* const kCommands[] = {&kDevices, &kRun, &kCompile, &kSelftest, &kBench, &kRegister};

void PrintUsage(std::FILE* stream) {
  std::fputs("usage: cruller COMMAND [OPTION...]\n       cruller --version\n\n", stream);
  for (const Command* command : kCommands) {
    std::fprintf(stream, "  %-10s%s\n", command->name, command->summary);
  }
  std::fputs(
      "\n'cruller COMMAND --help' describes one.\n"
      "The exit status is 0 for success, 1 for a failure and 2 for bad usage.\n",
      stream);
}

absl::StatusOr<ExitStatus> Run(const Command& command, const std::vector<char*>& words) try {
  ASSIGN_OR_RETURN(const Arguments arguments, Parse(command, words));
  if (!arguments.Has("help")) return command.run(arguments);
  std::fputs(command.help, stdout);
  return kSuccess;
} catch (const std::exception& error) {
  return absl::InternalError(error.what());
}

ExitStatus Main(std::vector<char*> words) {
  char help_option[] = "--help";
  if (words.size() == 2 && words[0] == std::string_view("help")) words = {words[1], help_option};
  const std::string_view first = words.empty() ? "" : words[0];
  if (first == "--help" || first == "-h" || first == "help") {
    PrintUsage(stdout);
    return kSuccess;
  }
  if (first == "--version") {
    std::printf("cruller %s\n", kVersion);
    return kSuccess;
  }
  for (const Command* command : kCommands) {
    if (first != command->name) continue;
    const absl::StatusOr<ExitStatus> result = Run(*command, words);
    if (result.ok()) return *result;
    std::fprintf(stderr, "cruller %s: %s\n", command->name,
                 std::string(result.status().message()).c_str());
    if (!absl::IsInvalidArgument(result.status())) return kFailure;
    std::fprintf(stderr, "See 'cruller %s --help'.\n", command->name);
    return kBadUsage;
  }
  if (!words.empty()) std::fprintf(stderr, "cruller: '%s' is not a command\n\n", words[0]);
  PrintUsage(stderr);
  return kBadUsage;
}

}  // namespace
}  // namespace cruller::cli

int main(int count, char** words) {
  const cruller::cli::ExitStatus status = cruller::cli::Main({words + 1, words + count});
  if (std::fflush(stdout) == 0 && !std::ferror(stdout)) return status;
  std::perror("cruller: cannot write the output");
  return cruller::cli::kFailure;
}
