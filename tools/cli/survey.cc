#include "tools/cli/survey.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "hardware/devices/devices.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint16_t kNvidiaVendorId = 0x10DE;
constexpr uint16_t kAmdVendorId = 0x1002;
constexpr uint32_t kDisplayClass = 0x03;

uint32_t ReadNumber(const fs::path& path) {
  uint32_t number = 0;
  std::ifstream(path) >> std::hex >> number;
  return number;
}

// Empty if there is no such folder, as in some containers.
fs::directory_iterator EntriesOf(const fs::path& folder) {
  std::error_code ignored;
  return fs::directory_iterator(folder, ignored);
}

std::optional<Obstacle> CheckKernelDriver(const PciGpu& gpu, const std::string& needed,
                                          const std::string& remedy) {
  if (gpu.kernel_driver == needed) return std::nullopt;
  return Obstacle{gpu.kernel_driver.empty()
                      ? "no kernel driver has taken it"
                      : absl::StrCat("its kernel driver is ", gpu.kernel_driver, ", not ", needed),
                  remedy};
}

std::optional<Obstacle> CheckRenderNode(const fs::path& node) {
  struct stat status;
  if (node.empty() || stat(node.c_str(), &status) != 0) {
    return Obstacle{"it has no render node in /dev/dri",
                    "in a container, pass /dev/dri through to it"};
  }
  if (eaccess(node.c_str(), R_OK | W_OK) == 0) return std::nullopt;
  const group* const owners = getgrgid(status.st_gid);
  return Obstacle{absl::StrCat("you have no permission to use ", node.string()),
                  absl::StrCat("run 'sudo usermod -aG ",
                               owners ? owners->gr_name : std::to_string(status.st_gid),
                               " $USER', and log in again")};
}

}  // namespace

std::string PciGpu::Name() const {
  const hardware::Part* const part = Kind() == "i915" ? hardware::FindPart(device_id) : nullptr;
  return absl::StrFormat("%s%s [%04x:%04x]",
                         vendor_id == hardware::kIntelVendorId ? "Intel "
                         : vendor_id == kNvidiaVendorId        ? "NVIDIA "
                         : vendor_id == kAmdVendorId           ? "AMD "
                                                               : "",
                         part ? part->name : "GPU", vendor_id, device_id);
}

std::string PciGpu::Kind() const {
  if (vendor_id == hardware::kIntelVendorId) return "i915";
  return vendor_id == kNvidiaVendorId ? "cuda" : "";
}

std::vector<PciGpu> FindPciGpus(const fs::path& root) {
  std::vector<PciGpu> gpus;
  for (const fs::path& folder : EntriesOf(root / "sys/bus/pci/devices")) {
    if (ReadNumber(folder / "class") >> 16 != kDisplayClass) continue;
    std::error_code unbound;
    PciGpu& gpu =
        gpus.emplace_back(PciGpu{folder.filename(), uint16_t(ReadNumber(folder / "vendor")),
                                 uint16_t(ReadNumber(folder / "device")),
                                 read_symlink(folder / "driver", unbound).filename()});
    for (const fs::path& node : EntriesOf(folder / "drm")) {
      if (node.filename().string().starts_with("renderD")) {
        gpu.render_node = root / "dev/dri" / node.filename();
      }
    }
  }
  std::ranges::sort(gpus, {}, &PciGpu::address);
  return gpus;
}

std::optional<Obstacle> FindObstacle(const PciGpu& gpu, bool has_libcuda) {
  if (gpu.Kind() == "cuda") {
    if (auto obstacle = CheckKernelDriver(gpu, "nvidia", "install NVIDIA's driver, and restart")) {
      return obstacle;
    }
    if (has_libcuda) return std::nullopt;
    return Obstacle{"libcuda.so.1 cannot be loaded",
                    "install the package libcuda1, or give the container NVIDIA's libraries"};
  }
  if (gpu.Kind() != "i915") {
    return Obstacle{"Cruller drives only Intel Gen8 to Gen11 and NVIDIA GPUs",
                    "use its maker's OpenCL driver or Mesa's Rusticl, if either supports it"};
  }
  if (hardware::FindPart(gpu.device_id) == nullptr) {
    return Obstacle{
        "it is not of Gen8, Gen9 or Gen11, the Intel generations that Cruller supports",
        "use intel-opencl-icd for Tiger Lake and later, or Beignet for Haswell and older"};
  }
  if (auto obstacle = CheckKernelDriver(
          gpu, "i915",
          "load the module i915, and take 'nomodeset' off the kernel's command line")) {
    return obstacle;
  }
  return CheckRenderNode(gpu.render_node);
}

}  // namespace cruller::cli
