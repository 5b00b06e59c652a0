// cruller bench. Each driver runs in a process of its own, since some cannot share one.
#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "support/status.h"
#include "tools/cli/command.h"
#include "tools/cli/json.h"
#include "tools/cli/process.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;

// Names in //benchmarks:transfers.
constexpr const char* kCases[] = {
    "copy/buffer_align16",
    "copy/buffer_align1",
    "copy/2D_to_2D",
    "copy/2DArray_to_3D",
    "copy/2D_to_buffer",
    "copy/buffer_to_3D",
    "fill/buffer_pattern4",
    "fill/2D",
    "fill/3D",
};

// Cruller, then what the ICD loader would load, each as a value for OCL_ICD_VENDORS.
std::vector<std::string> FindDrivers() {
  const char* const variable = std::getenv("OCL_ICD_VENDORS");
  const fs::path vendors = variable && *variable ? variable : "/etc/OpenCL/vendors";
  std::vector<std::string> others;
  if (!is_directory(vendors)) {
    others.push_back(vendors);
  } else {
    for (const fs::path& file : fs::directory_iterator(vendors)) {
      if (file.extension() == ".icd") others.push_back(absolute(file));
    }
  }
  std::erase_if(others, [](std::string library) {
    if (library.ends_with(".icd")) std::getline(std::ifstream(library), library);
    return library.find("libcruller.so") != std::string::npos;
  });
  std::ranges::sort(others);
  others.insert(others.begin(), OwnFile("driver/libcruller.so"));
  return others;
}

// A case that the device refuses has a null rate.
Json ToResult(const Json& report, uint64_t size_bytes) {
  Json rates;
  for (const char* name : kCases) {
    Json& rate = rates[name];
    for (const Json& run : report.at("benchmarks")) {
      if (run.value("name", "").starts_with(absl::StrCat(name, "/", size_bytes, "/"))) {
        rate = run.value("bytes_per_second", Json());
      }
    }
  }
  return {{"platform", report.at("context").at("platform")},
          {"device", report.at("context").at("device")},
          {"bytes_per_second", rates}};
}

absl::Status MeasureDevices(const std::string& driver, uint64_t size_bytes, Json& results) {
  setenv("OCL_ICD_VENDORS", driver.c_str(), 1);
  const std::string filter = absl::StrCat("^(", absl::StrJoin(kCases, "|"), ")/", size_bytes, "/");
  for (int device = 0;; ++device) {
    const auto announce = [&](const std::string& line) {
      if (line.find("\"device\":") == std::string::npos) return;
      const Json entry =
          Json::parse("{" + line.substr(0, line.rfind('"') + 1) + "}", nullptr, false);
      if (entry.is_object()) absl::FPrintF(stderr, "Measuring %s\n", entry.value("device", ""));
    };
    ASSIGN_OR_RETURN(const Finished finished,
                     RunProgram({OwnFile("benchmarks/transfers"), absl::StrCat("--device=", device),
                                 "--benchmark_filter=" + filter, "--benchmark_format=json"},
                                Errors::kDropped, announce));
    // A driver may print before and after the report, even for a device that it lacks.
    const std::string& output = finished.output;
    const size_t start = output.find("{\n  \"context\":");
    if (start == std::string::npos) return absl::OkStatus();
    const Json report =
        Json::parse(output.substr(start, output.rfind("\n}") + 2 - start), nullptr, false);
    if (report.is_object()) {
      results.push_back(ToResult(report, size_bytes));
    } else {
      absl::FPrintF(stderr, "Device %d of %s gave no figures: %s\n", device, driver,
                    finished.Ending());
    }
  }
}

void PrintTable(const Json& results, uint64_t mebibytes) {
  std::string heading = absl::StrFormat("%-24s", absl::StrCat("GB/s for ", mebibytes, " MiB"));
  for (size_t i = 0; i < results.size(); ++i) {
    absl::PrintF("[%d] %s: %s\n", i + 1, results[i].value("platform", ""),
                 results[i].value("device", ""));
    absl::StrAppendFormat(&heading, "%10s", absl::StrCat("[", i + 1, "]"));
  }
  absl::PrintF("\n%s\n", heading);
  for (const char* name : kCases) {
    absl::PrintF("%-24s", name);
    for (const Json& result : results) {
      const Json& rate = result["bytes_per_second"][name];
      absl::PrintF("%10s",
                   rate.is_null() ? "-" : absl::StrFormat("%.1f", rate.get<double>() / 1e9));
    }
    absl::PrintF("\n");
  }
}

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  uint64_t mebibytes = 0;
  if (!absl::SimpleAtoi(arguments.Get("size", "256"), &mebibytes) ||
      (mebibytes != 1 && mebibytes != 16 && mebibytes != 256 && mebibytes != 1024)) {
    return absl::InvalidArgumentError("--size is 1, 16, 256 or 1024");
  }
  Json results = Json::array();
  for (const std::string& driver : FindDrivers()) {
    RETURN_IF_ERROR(MeasureDevices(driver, mebibytes << 20, results));
  }
  if (results.empty())
    return absl::NotFoundError("there is no OpenCL device; see 'cruller devices'");
  if (arguments.Has("json")) {
    Print({{"size_bytes", mebibytes << 20}, {"devices", results}});
  } else {
    PrintTable(results, mebibytes);
  }
  return kSuccess;
}

}  // namespace

const Command kBench = {
    "bench",
    "measures copies and fills on every OpenCL device, side by side",
    R"(usage: cruller bench [--size MIB] [--json]

Measures copies and fills on Cruller's devices, and on those of every driver in /etc/OpenCL/vendors or
OCL_ICD_VENDORS. A copy counts the bytes read and the bytes written.

  --size MIB  the size of each buffer or image: 1, 16, 256 (the default) or 1024
  --json      print the rates as JSON
)",
    {{"size", true}, {"json"}},
    Run,
};

}  // namespace cruller::cli
