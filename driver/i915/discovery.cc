// Finds and opens render nodes through libdrm.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include "driver/i915/file.h"
#include "driver/i915/i915.h"
#include "hardware/devices/devices.h"
#include "hardware/linux_limits.h"
#include "support/standard_streams.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

class DrmNode final : public hardware::RenderNode {
 public:
  // Returns 0 or an errno value.
  static int Open(const std::string& path, std::unique_ptr<RenderNode>* opened) {
    auto node = std::make_unique<DrmNode>(path);
    const StandardStreamGuard guard;
    node->descriptor_ = open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (node->descriptor_ < 0) return errno;
    *opened = std::move(node);
    return 0;
  }

  explicit DrmNode(std::string path) : path_(std::move(path)) {}
  ~DrmNode() override {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int Ioctl(unsigned long request, void* argument) override {
    return drmIoctl(descriptor_, request, argument) == 0 ? 0 : errno;
  }
  int Map(uint64_t offset, size_t size_bytes, void** address) override {
    *address = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
    return *address == MAP_FAILED ? errno : 0;
  }
  int Unmap(void* address, size_t size_bytes) override {
    return munmap(address, size_bytes) == 0 ? 0 : errno;
  }
  int Reopen(std::unique_ptr<RenderNode>* file) override { return Open(path_, file); }

 private:
  const std::string path_;
  int descriptor_ = -1;
};

bool HasNode(const drmDevice& device, int type) { return device.available_nodes & 1 << type; }

NodeTraits TraitsOf(const drmDevice& device) {
  const drmPciBusInfo& pci = *device.businfo.pci;
  NodeTraits traits = {.pci_address = {pci.domain, pci.bus, pci.dev, pci.func},
                       .pci_revision = device.deviceinfo.pci->revision_id};
  const std::string address =
      FormatText("%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.dev, pci.func);
  if (const auto mhz = hardware::ReadMaxClockMhz(address)) traits.clock_mhz = *mhz;
  if (const auto timeout = hardware::ReadPreemptionTimeout(address))
    traits.preemption_timeout = *timeout;
  return traits;
}

absl::StatusOr<std::unique_ptr<hal::Device>> Open(const drmDevice& device) {
  if (!HasNode(device, DRM_NODE_RENDER)) return absl::NotFoundError("it has no render node");
  const char* const path = device.nodes[DRM_NODE_RENDER];
  std::unique_ptr<hardware::RenderNode> node;
  if (const int error = DrmNode::Open(path, &node)) {
    return ErrnoStatus(error, FormatText("open %s", path).c_str());
  }
  return CreateDevice(std::move(node), TraitsOf(device));
}

}  // namespace

hal::Discovery DiscoverDevices() {
  hal::Discovery found;
  constexpr int kMaxDevices = 64;  // Linux has no more render nodes.
  std::vector<drmDevicePtr> devices(kMaxDevices);
  const int count = drmGetDevices2(DRM_DEVICE_GET_PCI_REVISION, devices.data(), kMaxDevices);
  for (int i = 0; i < count; ++i) {
    const drmDevice& device = *devices[i];
    if (device.bustype != DRM_BUS_PCI) continue;
    const drmPciDeviceInfo& pci = *device.deviceinfo.pci;
    const hardware::Part* part = hardware::FindPart(pci.device_id);
    if (pci.vendor_id != hardware::kIntelVendorId || part == nullptr) continue;
    absl::StatusOr<std::unique_ptr<hal::Device>> opened = Open(device);
    if (opened.ok()) {
      found.devices.push_back(*std::move(opened));
    } else {
      found.problems.push_back(FormatText("Intel %s: %s", part->name, opened.status().message()));
    }
  }
  if (count > 0) drmFreeDevices(devices.data(), count);
  return found;
}

}  // namespace cruller::i915
