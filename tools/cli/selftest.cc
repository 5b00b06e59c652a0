// cruller selftest.
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "conformance/harness/harness.h"
#include "support/status.h"
#include "tools/cli/command.h"
#include "tools/cli/inventory.h"
#include "tools/cli/json.h"
#include "tools/cli/machine_report.h"
#include "tools/cli/process.h"
#include "tools/cli/tally.h"

namespace cruller::cli {
namespace {

struct Suite {
  std::string folder, name;
  const char* subject;
};

// Each needs only what those before it have checked. BUILD.bazel lists them too.
const Suite kSuites[] = {
    {"blit", "blit", "Copies and fills"},
    {"images", "images", "Images and samplers"},
    {"language", "language", "OpenCL C"},
    {"groups", "groups", "Sub-groups"},
    {"api", "api", "The API"},
    {"api", "spirv", "SPIR-V"},
};

std::string Summary(const Tally& tally) {
  return absl::StrFormat("%d passed, %d failed, %d skipped", tally.passed, tally.failures.size(),
                         tally.skipped);
}

absl::StatusOr<Tally> RunSuite(const Suite& suite, size_t device, const std::string& filter) {
  const bool is_terminal = isatty(STDERR_FILENO);
  const char* const rewind = is_terminal ? "\r\033[K" : "";
  Tally tally;
  const auto follow = [&](const std::string& line) {
    tally.Read(line);
    if (!is_terminal) return;
    absl::FPrintF(stderr, "%s  %-22s%d of %d", rewind, suite.subject, tally.finished(),
                  tally.total);
  };
  ASSIGN_OR_RETURN(
      const Finished finished,
      RunProgram({OwnFile(absl::StrCat("conformance/", suite.folder, "/", suite.name, "_test")),
                  absl::StrCat("--device=", device), "--gtest_filter=" + filter, "--gtest_brief=0",
                  "--gtest_color=no"},
                 Errors::kWithOutput, follow));
  if (!finished.succeeded()) tally.NoteFailedExit(finished.Ending());
  absl::FPrintF(stderr, "%s  %-22s%s\n", rewind, suite.subject, Summary(tally));
  return tally;
}

// It leaves out the machine's name.
std::string DescribeMachine(const Inventory& inventory) {
  utsname system;
  uname(&system);
  std::string text =
      absl::StrFormat("%s\n%s %s %s, %d processors\n", inventory.ToText(), system.sysname,
                      system.release, system.machine, sysconf(_SC_NPROCESSORS_ONLN));
  for (char** variable = environ; *variable; ++variable) {
    if (std::string_view(*variable).starts_with("CRULLER_"))
      absl::StrAppend(&text, *variable, "\n");
  }
  absl::StrAppend(&text, DescribeSystem("/"));
  for (size_t device = 0; device < inventory.devices.size(); ++device) {
    conformance::SelectDevice(device);
    absl::StrAppend(&text, "\nDevice ", device, "\n");
    for (const cl_device_info name :
         {CL_DRIVER_VERSION, CL_DEVICE_IL_VERSION, CL_DEVICE_EXTENSIONS}) {
      absl::StrAppend(&text, "  ", conformance::DeviceText(name), "\n");
    }
  }
  return text;
}

// Earlier reports are kept.
std::string NewReportName() {
  std::string name = "cruller-selftest.txt";
  for (int n = 2; std::filesystem::exists(name); ++n) {
    name = absl::StrCat("cruller-selftest-", n, ".txt");
  }
  return name;
}

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  RETURN_IF_ERROR(UseOwnDriver(arguments.Get("device")));
  const Inventory inventory = TakeInventory();
  const std::string path = arguments.Get("report", NewReportName());
  std::string report = DescribeMachine(inventory);
  RETURN_IF_ERROR(WriteFile(path, report));
  if (inventory.devices.empty()) std::fputs(inventory.ToText().c_str(), stderr);

  // The suites get a folder of their own, and do not read or fill the user's kernel cache.
  std::string folder = std::filesystem::temp_directory_path() / "cruller-XXXXXX";
  if (!mkdtemp(folder.data())) return absl::UnavailableError("cannot make the folder " + folder);
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  };
  setenv("TEST_TMPDIR", folder.c_str(), 1);
  setenv("CRULLER_CACHE_MIB", "0", 1);

  Json results = Json::array();
  Tally all;
  for (size_t device = 0; device < inventory.devices.size(); ++device) {
    const std::string& name = inventory.devices[device].name;
    absl::FPrintF(stderr, "%s\n", name);
    for (const Suite& suite : kSuites) {
      // Written first, so that a machine which hangs leaves the name of the suite.
      absl::StrAppend(&report, "\n== ", name, ": ", suite.name, "\n");
      RETURN_IF_ERROR(WriteFile(path, report));
      const auto start = std::chrono::steady_clock::now();
      ASSIGN_OR_RETURN(const Tally tally, RunSuite(suite, device, arguments.Get("filter", "*")));
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      absl::StrAppendFormat(&report, "%s, in %.1f s\n", Summary(tally), time.count());
      Json failed = Json::array();
      for (const Tally::Failure& failure : tally.failures) {
        absl::StrAppend(&report, "\n-- ", failure.test, "\n", failure.output);
        failed.push_back(failure.test);
        all.failures.push_back(failure);
      }
      all.passed += tally.passed;
      all.skipped += tally.skipped;
      results.push_back({{"device", name},
                         {"suite", suite.name},
                         {"passed", tally.passed},
                         {"skipped", tally.skipped},
                         {"failed", failed}});
    }
  }
  absl::StrAppend(&report, "\n== Linux's record of the GPUs\n", DescribeGpuErrors("/"));
  RETURN_IF_ERROR(WriteFile(path, report));

  const bool passed = all.passed > 0 && all.failures.empty();
  if (arguments.Has("json")) {
    Print({{"passed", passed}, {"report", path}, {"suites", results}});
  } else {
    absl::PrintF("%s. The report, to attach to a bug, is %s\n", Summary(all), path);
  }
  return passed ? kSuccess : kFailure;
}

}  // namespace

const Command kSelftest = {
    "selftest",
    "checks each device for about a minute, and writes a report",
    R"(usage: cruller selftest [--device D] [--filter PATTERN] [--report FILE] [--json]

Checks copies, fills, images, OpenCL C, sub-groups, the API and SPIR-V on each device.

  --device D        i915, cuda or sim, or a list with commas
  --filter PATTERN  only the tests that match, as in 'Printf.*'
  --report FILE     where the report goes; the default is a new cruller-selftest*.txt
  --json            print the results as JSON

The report has the devices, the system, the GPU drivers' settings, Cruller's variables and each
failure. As root it also gets what Linux has recorded of hangs. The exit status is 1 if a check fails
or none ran.
)",
    {{"device", true}, {"filter", true}, {"report", true}, {"json"}},
    Run,
};

}  // namespace cruller::cli
