// Finds and opens render nodes through libdrm.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#include "driver/i915/gpu.h"
#include "driver/i915/i915.h"
#include "hardware/devices/devices.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

class DrmNode final : public hardware::RenderNode {
 public:
  explicit DrmNode(int descriptor) : descriptor_(descriptor) {}
  ~DrmNode() override { close(descriptor_); }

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

 private:
  const int descriptor_;
};

bool HasNode(const drmDevice& device, int type) { return device.available_nodes & 1 << type; }

NodeTraits TraitsOf(const drmDevice& device) {
  const drmPciBusInfo& pci = *device.businfo.pci;
  NodeTraits traits = {.pci_address = {pci.domain, pci.bus, pci.dev, pci.func},
                       .pci_revision = device.deviceinfo.pci->revision_id};
  if (!HasNode(device, DRM_NODE_PRIMARY)) return traits;
  const std::string path =
      FormatText("/sys/class/drm/%s/gt_max_freq_mhz", basename(device.nodes[DRM_NODE_PRIMARY]));
  if (std::FILE* file = std::fopen(path.c_str(), "re")) {
    if (unsigned mhz = 0; std::fscanf(file, "%u", &mhz) == 1) traits.clock_mhz = mhz;
    std::fclose(file);
  }
  return traits;
}

absl::StatusOr<std::unique_ptr<hal::Device>> Open(const drmDevice& device) {
  if (!HasNode(device, DRM_NODE_RENDER)) return absl::NotFoundError("it has no render node");
  const char* const path = device.nodes[DRM_NODE_RENDER];
  const int descriptor = open(path, O_RDWR | O_CLOEXEC);
  if (descriptor < 0) {
    const int error = errno;
    return ErrnoStatus(error, FormatText("open %s", path).c_str());
  }
  return CreateDevice(std::make_unique<DrmNode>(descriptor), TraitsOf(device));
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
