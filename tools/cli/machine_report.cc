#include "tools/cli/machine_report.h"

#include <glob.h>
#include <sys/klog.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/cli/survey.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;

// An error state starts with the engines' registers, and goes on with the contents of buffers.
constexpr size_t kErrorStateLines = 200;

std::vector<fs::path> Matches(const fs::path& pattern) {
  glob_t found = {};
  glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// The first line that starts with `prefix`, with its line end. Empty if there is none.
std::string LineOf(const fs::path& path, const std::string& prefix = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(prefix)) return line + "\n";
  }
  return "";
}

std::string Settings(const fs::path& folder, const std::string& pattern) {
  std::string text;
  for (const fs::path& path : Matches(folder / pattern)) {
    const std::string value = LineOf(path);
    if (value.empty()) continue;
    absl::StrAppend(&text, "  ", path.lexically_relative(folder).string(), ": ", value);
  }
  return text;
}

std::string GpuLinesOfKernelLog() {
  constexpr int kReadAll = 3, kSizeOfBuffer = 10;  // The actions of syslog(2).
  std::string log(std::max(klogctl(kSizeOfBuffer, nullptr, 0), 0), '\0');
  const int size_bytes = klogctl(kReadAll, log.data(), static_cast<int>(log.size()));
  if (size_bytes < 0) return "Only root may read Linux's log here.\n";
  log.resize(size_bytes);
  std::string text;
  for (const absl::string_view line : absl::StrSplit(log, '\n')) {
    for (const char* driver : {"i915", "[drm]", "DMAR", "NVRM"}) {
      if (!absl::StrContains(line, driver)) continue;
      absl::StrAppend(&text, line, "\n");
      break;
    }
  }
  return text;
}

}  // namespace

std::string DescribeSystem(const fs::path& root) {
  std::string text = absl::StrCat(
      LineOf(root / "etc/os-release", "PRETTY_NAME"), LineOf(root / "proc/cpuinfo", "model name"),
      LineOf(root / "proc/cpuinfo", "microcode"), LineOf(root / "proc/meminfo", "MemTotal"),
      LineOf(root / "proc/driver/nvidia/version"));
  for (const PciGpu& gpu : FindPciGpus(root)) {
    absl::StrAppend(&text, "\n", gpu.Name(), ", PCI ", gpu.address, ", driven by ",
                    gpu.kernel_driver.empty() ? "nothing" : gpu.kernel_driver, "\n",
                    Settings(root / "sys/bus/pci/devices" / gpu.address,
                             "{vendor,device,revision,subsystem_{vendor,device},iommu_group/type,"
                             "drm/card*/{gt_{min,max}_freq_mhz,engine/rcs0/*_{ms,ns}}}"));
  }
  const std::string parameters = Settings(root / "sys/module/i915/parameters", "*");
  return parameters.empty() ? text : absl::StrCat(text, "\nParameters of i915\n", parameters);
}

std::string DescribeGpuErrors(const fs::path& root) {
  std::string text = GpuLinesOfKernelLog();
  for (const fs::path& path : Matches(root / "sys/class/drm/card*/error")) {
    absl::StrAppend(&text, "\n-- /", path.lexically_relative(root).string(), "\n");
    std::ifstream file(path);
    if (!file) text += "Only root may read it.\n";
    std::string line;
    for (size_t count = 0; count < kErrorStateLines && std::getline(file, line); ++count) {
      // These start a buffer's encoded bytes, which may be any program's data.
      if (!line.starts_with(':') && !line.starts_with('~')) absl::StrAppend(&text, line, "\n");
    }
  }
  return text;
}

}  // namespace cruller::cli
