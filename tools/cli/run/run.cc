// cruller run.
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "support/status.h"
#include "tools/cli/command.h"
#include "tools/cli/process.h"
#include "tools/cli/run/findings.h"
#include "tools/cli/run/profile.h"

namespace cruller::cli {
namespace {

constexpr int kSignalStatusBase = 128;

// Returns only if the program cannot be started.
ExitStatus Become(const std::vector<std::string>& program) {
  execvp(program[0].c_str(), ArgumentVector(program).data());
  const int error = errno;
  std::fprintf(stderr, "cruller run: %s: %s\n", program[0].c_str(), std::strerror(error));
  return error == ENOENT ? kNotFound : kCannotRun;
}

// Runs the program, and hands on the records that it and its children append to `path`. Returns its
// status as a shell would.
absl::StatusOr<int> Watch(const std::vector<std::string>& program, const std::string& path,
                          absl::FunctionRef<void(const Record&)> take) {
  sigset_t signals, before;
  sigemptyset(&signals);
  for (const int each : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&signals, each);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t child = fork();
  if (child < 0) return absl::UnavailableError(std::strerror(errno));
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    _exit(Become(program));
  }

  std::ifstream file(path);
  std::string line;
  int status = 0;
  for (bool has_ended = false; !has_ended;) {
    constexpr timespec kPeriod = {.tv_nsec = 100'000'000};
    siginfo_t info;
    // The terminal's signals have reached the program already.
    const int received = sigtimedwait(&signals, &info, &kPeriod);
    if (received > 0 && received != SIGCHLD && info.si_code != SI_KERNEL) kill(child, received);
    has_ended = waitpid(child, &status, WNOHANG) != 0;
    file.clear();
    for (std::string more; std::getline(file, more); line.clear()) {
      line += more;
      if (file.eof()) break;  // The rest of it is on its way.
      if (const std::optional<Record> record = ParseRecord(line)) take(*record);
    }
  }
  return WIFSIGNALED(status) ? kSignalStatusBase + WTERMSIG(status) : WEXITSTATUS(status);
}

absl::StatusOr<ExitStatus> RunAndReport(const Arguments& arguments) {
  const bool checks = arguments.Has("check"), profiles = arguments.Has("profile");
  Findings findings;
  Profile profile;
  if (arguments.Has("suppress"))
    RETURN_IF_ERROR(findings.ReadSuppressions(arguments.Get("suppress")));
  const auto write_reports = [&] {
    absl::Status status;
    const auto write = [&](const char* option, const Json& report) {
      if (arguments.Has(option)) status.Update(WriteFile(arguments.Get(option), TextOf(report)));
    };
    write("json", findings.AsJson());
    write("sarif", findings.AsSarif());
    if (profiles) {
      status.Update(WriteFile(arguments.Get("html", "cruller-profile.html"), profile.AsHtml()));
    }
    return status;
  };
  RETURN_IF_ERROR(write_reports());  // A bad name is better found before a long run.

  std::string path =
      std::filesystem::absolute(std::filesystem::temp_directory_path() / "cruller.XXXXXX");
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return absl::UnavailableError(path + ": " + std::strerror(errno));
  close(descriptor);
  const absl::Cleanup remove_records = [&] { unlink(path.c_str()); };
  const char* const options = std::getenv("CRULLER_BUILD_OPTIONS");
  const char* const more = checks ? " -g -cruller-check" : " -gembed-source";
  setenv("CRULLER_BUILD_OPTIONS", (std::string(options ? options : "") + more).c_str(), 1);
  setenv(checks ? kFindingsVariable : kProfileVariable, path.c_str(), 1);
  if (checks) setenv("CRULLER_CHECK", "1", 1);

  const auto take = [&](const Record& record) {
    if (const auto* finding = std::get_if<Finding>(&record)) findings.Add(*finding);
    if (const auto* cost = std::get_if<LineCost>(&record)) profile.Add(*cost);
    if (const auto* source = std::get_if<SourceText>(&record)) profile.Add(*source);
  };
  ASSIGN_OR_RETURN(const int status, Watch(arguments.passed_on, path, take));
  if (profiles) std::fputs(profile.AsText().c_str(), stderr);
  if (findings.count() + findings.suppressed_count() != 0) {
    std::fprintf(stderr, "cruller run: findings: %zu, and %zu more suppressed\n", findings.count(),
                 findings.suppressed_count());
  }
  RETURN_IF_ERROR(write_reports());
  return status == 0 && findings.count() != 0 ? kHasFindings : ExitStatus(status);
}

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  if (arguments.passed_on.empty()) return absl::InvalidArgumentError("no program is named");
  const bool checks = arguments.Has("check"), profiles = arguments.Has("profile");
  if (checks && profiles) {
    return absl::InvalidArgumentError(
        "--check changes the code, so --profile needs a run of its own");
  }
  const std::pair<const char*, const char*> needs[] = {
      {"json", "check"}, {"sarif", "check"}, {"suppress", "check"}, {"html", "profile"}};
  for (const auto& [option, needed] : needs) {
    if (arguments.Has(option) && !arguments.Has(needed)) {
      return absl::InvalidArgumentError(std::string("--") + option + " needs --" + needed);
    }
  }
  const std::string devices = arguments.Get("device", checks || profiles ? "sim" : "");
  if ((checks || profiles) && devices != "sim") {
    return absl::InvalidArgumentError(std::string(checks ? "--check" : "--profile") +
                                      " needs the simulator");
  }
  RETURN_IF_ERROR(UseOwnDriver(devices));

  // With no device, many programs would carry on without OpenCL and say nothing.
  ASSIGN_OR_RETURN(const Finished survey,
                   RunProgram({"/proc/self/exe", "devices"}, Errors::kShown));
  if (!survey.succeeded()) {
    std::fputs(survey.output.c_str(), stderr);
    return absl::FailedPreconditionError("there is no device to run on");
  }
  return checks || profiles ? RunAndReport(arguments) : Become(arguments.passed_on);
}

}  // namespace

const Command kRun = {
    "run",
    "runs an OpenCL program on Cruller",
    R"(usage: cruller run [OPTION...] -- PROGRAM [ARGUMENT...]

Runs a program with Cruller as its only OpenCL driver, whether or not Cruller is installed.

  --device D       i915, cuda or sim, or a list with commas
  --check          use the simulator, and report stray accesses, races, undefined values and
                   misused barriers
  --suppress FILE  leave out the findings that FILE lists, a line each: KIND [KERNEL [FILE:LINE]]
  --json FILE      write the findings as JSON
  --sarif FILE     write them as SARIF
  --profile        use the simulator, and show what each kernel and source line costs
  --html FILE      the profile's page; cruller-profile.html by default

The exit status is the program's; or 3 if that is 0 and there are findings, 1 if there is no device,
126 if the program cannot be started and 127 if it is not found.
)",
    {{"device", true},
     {"check"},
     {"suppress", true},
     {"json", true},
     {"sarif", true},
     {"profile"},
     {"html", true}},
    Run,
    0,
    Command::kPassesOnOperands,
};

}  // namespace cruller::cli
