// Lays out the simulated GPU's files as Linux does for the first integrated one.
#include "simulator/shim/device_tree.h"

#include <sys/sysmacros.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "hardware/devices/devices.h"
#include "simulator/memory/pages.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

constexpr int kDrmMajor = 226;
constexpr int kRenderMinor = 128;

constexpr std::string_view kRoots[] = {
    "/dev/dri",
    "/sys/bus/pci/devices/0000:00:02.0",
    "/sys/class/drm",
    "/sys/dev/char/226:128",
    "/sys/devices/pci0000:00/0000:00:02.0",
};

std::string Parent(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

bool DeviceTree::Covers(const char* path) {
  if (path == nullptr) return false;
  const std::string_view text = path;
  return std::any_of(std::begin(kRoots), std::end(kRoots), [&](std::string_view root) {
    return text.starts_with(root) && (text.size() == root.size() || text[root.size()] == '/');
  });
}

struct stat DeviceTree::Describe(mode_t type, size_t size_bytes) {
  struct stat status = {};
  status.st_mode = type | (type == S_IFCHR ? 0666 : type == S_IFREG ? 0444 : 0555);
  status.st_nlink = 1;
  status.st_size = off_t(size_bytes);
  status.st_blksize = kPageBytes;
  if (type == S_IFCHR) status.st_rdev = makedev(kDrmMajor, kRenderMinor);
  return status;
}

DeviceTree::DeviceTree(const Configuration& configuration) {
  const uint16_t pci_id = configuration.pci_id;
  const std::string slot = "0000:00:02.0";
  const std::string below_sys = "devices/pci0000:00/" + slot;
  const std::string device = "/sys/" + below_sys;
  const std::string node = device + "/drm/renderD128";
  const auto hex = [](int value, int digits) { return FormatText("0x%0*x\n", digits, value); };

  Add("/dev/dri/renderD128", S_IFCHR);
  Add("/dev/dri/by-path/pci-" + slot + "-render", S_IFLNK, "../renderD128");
  Add("/sys/bus/pci/devices/" + slot, S_IFLNK, "../../../" + below_sys);
  Add("/sys/bus/pci/drivers/i915", S_IFDIR);
  Add("/sys/class/drm/card0", S_IFLNK, "../../" + below_sys + "/drm/card0");
  Add("/sys/class/drm/renderD128", S_IFLNK, "../../" + below_sys + "/drm/renderD128");
  Add("/sys/dev/char/226:128", S_IFLNK, "../../" + below_sys + "/drm/renderD128");

  Add(device + "/subsystem", S_IFLNK, "../../../bus/pci");
  Add(device + "/driver", S_IFLNK, "../../../bus/pci/drivers/i915");
  Add(device + "/vendor", S_IFREG, hex(hardware::kIntelVendorId, 4));
  Add(device + "/device", S_IFREG, hex(pci_id, 4));
  Add(device + "/subsystem_vendor", S_IFREG, hex(hardware::kIntelVendorId, 4));
  Add(device + "/subsystem_device", S_IFREG, hex(pci_id, 4));
  Add(device + "/revision", S_IFREG, hex(kPciRevision, 2));
  Add(device + "/uevent", S_IFREG,
      FormatText("DRIVER=i915\nPCI_CLASS=30000\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n",
                 hardware::kIntelVendorId, pci_id, slot));
  Add(device + "/drm/card0/gt_max_freq_mhz", S_IFREG, "1000\n");
  if (configuration.linux_version >= LinuxVersion{5, 8}) {
    Add(device + "/drm/card0/engine/rcs0/preempt_timeout_ms", S_IFREG,
        FormatText("%d\n", configuration.preempt_timeout_ms));
  }

  Add(node + "/device", S_IFLNK, "../../../" + slot);
  Add(node + "/dev", S_IFREG, FormatText("%d:%d\n", kDrmMajor, kRenderMinor));
  Add(node + "/uevent", S_IFREG,
      FormatText("MAJOR=%d\nMINOR=%d\nDEVNAME=dri/renderD128\nDEVTYPE=drm_minor\n", kDrmMajor,
                 kRenderMinor));
}

void DeviceTree::Add(const std::string& path, mode_t type, std::string text) {
  entries_[path] = {type, std::move(text)};
  if (!path.empty()) Add(Parent(path), S_IFDIR);
}

const DeviceTree::Item* DeviceTree::Find(std::string_view path, bool follow_last_link) const {
  const std::vector<std::string> names = absl::StrSplit(std::string(path), '/', absl::SkipEmpty());
  std::string current;
  for (const std::string& name : names) {
    if (name == ".") continue;
    current = name == ".." ? Parent(current) : current + "/" + name;
    const auto found = entries_.find(current);
    if (found == entries_.end()) return nullptr;
    if (found->second.type == S_IFLNK && (follow_last_link || &name != &names.back())) {
      current = Find(Parent(current) + "/" + found->second.text, true)->first;
    }
  }
  return &*entries_.find(current);
}

std::vector<const DeviceTree::Item*> DeviceTree::Children(const Item& directory) const {
  std::vector<const Item*> children;
  for (const Item& item : entries_) {
    if (Parent(item.first) == directory.first) children.push_back(&item);
  }
  return children;
}

}  // namespace cruller::simulator
