#include "tools/cli/inventory.h"

#include <CL/cl_ext.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "conformance/harness/harness.h"
#include "support/version.h"
#include "tools/cli/command.h"

namespace cruller::cli {
namespace {

using namespace conformance;

ListedDevice DescribeSelectedDevice() {
  ListedDevice device = {.name = DeviceText(CL_DEVICE_NAME),
                         .compute_units = DeviceValue<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS),
                         .memory_bytes = DeviceValue<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE)};
  if (!absl::StrContains(device.name, "simulated")) {
    const auto bus = DeviceValue<cl_device_pci_bus_info_khr>(CL_DEVICE_PCI_BUS_INFO_KHR);
    device.pci_address = absl::StrFormat("%04x:%02x:%02x.%x", bus.pci_domain, bus.pci_bus,
                                         bus.pci_device, bus.pci_function);
    device.preemption_timeout = hardware::ReadPreemptionTimeout(device.pci_address);
  }
  return device;
}

// The platform's version ends with them, in brackets.
std::string DriverProblems() {
  cl_platform_id platform = nullptr;
  CHECK_CL(clGetPlatformIDs(1, &platform, nullptr));
  size_t size = 0;
  CHECK_CL(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, 0, nullptr, &size));
  std::string version(size - 1, '\0');
  CHECK_CL(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, size, version.data(), nullptr));
  const size_t bracket = version.find('(');
  return bracket == std::string::npos ? "" : version.substr(bracket + 1, size - bracket - 3);
}

Obstacle Explain(const PciGpu& gpu) {
  const bool has_libcuda = gpu.Kind() == "cuda" && dlopen("libcuda.so.1", RTLD_LAZY);
  if (const auto obstacle = FindObstacle(gpu, has_libcuda)) return *obstacle;
  if (const char* kinds = std::getenv("CRULLER_DEVICES"); kinds && *kinds &&
                                                          kinds != std::string_view("any") &&
                                                          !absl::StrContains(kinds, gpu.Kind())) {
    return {"CRULLER_DEVICES leaves it out", "unset the variable, or add " + gpu.Kind()};
  }
  if (gpu.Kind() == "cuda") {
    return {"NVIDIA's driver does not offer it, or it is too old",
            "check nvidia-smi and CUDA_VISIBLE_DEVICES, and any message below"};
  }
  return {"the driver could not open it", "see the message below, and the kernel's log"};
}

}  // namespace

Inventory TakeInventory() {
  Inventory inventory = {.driver_path = OwnFile("driver/libcruller.so")};
  // The ICD loader would not say why.
  if (!dlopen(inventory.driver_path.c_str(), RTLD_LAZY)) throw std::runtime_error(dlerror());
  inventory.problems = DriverProblems();
  for (size_t i = 0; i < AllDevices().size(); ++i) {
    SelectDevice(i);
    inventory.devices.push_back(DescribeSelectedDevice());
  }
  for (const PciGpu& gpu : FindPciGpus("/")) {
    if (std::ranges::count(inventory.devices, gpu.address, &ListedDevice::pci_address) == 0) {
      inventory.unused.push_back({gpu, Explain(gpu)});
    }
  }
  return inventory;
}

std::string Inventory::ToText() const {
  std::string text = absl::StrFormat("Cruller %s, %s\n\n", kVersion, driver_path);
  for (const ListedDevice& device : devices) {
    absl::StrAppendFormat(&text, "Device %d: %s\n  %d compute units, %.1f GiB%s%s\n",
                          &device - devices.data(), device.name, device.compute_units,
                          device.memory_bytes / 0x1p30, device.pci_address.empty() ? "" : ", PCI ",
                          device.pci_address);
    if (const auto& timeout = device.preemption_timeout) {
      const auto milliseconds = timeout->time.count();
      absl::StrAppendFormat(&text, "  Time limit for one work-group: %s, set in %s\n",
                            milliseconds == 0 ? "none" : absl::StrFormat("%d ms", milliseconds),
                            timeout->path);
    }
    if (device.pci_address.empty() && SimulatorIsOnlyOnRequest()) {
      text += "  Programs see it under `cruller run`, or with CRULLER_DEVICES=sim.\n";
    }
  }
  if (devices.empty()) {
    text +=
        SimulatorIsInstalled()
            ? "There is no device. CRULLER_DEVICES=sim gives the simulator.\n"
            : "There is no device. For a simulated GPU: sudo apt install ./cruller-simulator.deb\n";
  }
  for (const auto& [gpu, obstacle] : unused) {
    absl::StrAppendFormat(&text, "\nNot used: %s, PCI %s\n  Why: %s\n  What to do: %s\n",
                          gpu.Name(), gpu.address, obstacle.reason, obstacle.remedy);
  }
  if (!problems.empty()) text += "\nThe driver says: " + problems + "\n";
  return text;
}

}  // namespace cruller::cli
