#include "driver/devices.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "driver/cuda/discovery.h"
#include "driver/i915/i915.h"
#include "simulator/library.h"
#include "support/own_folder.h"

namespace cruller::driver {
namespace {

std::string InstalledPath(const char* path) { return OwnFolder() + "/../" + path; }
bool IsInstalled(const char* path) { return access(InstalledPath(path).c_str(), F_OK) == 0; }

// Intel's graphics are device 2 of bus 0. Each simulated device needs an address of its own.
absl::StatusOr<std::unique_ptr<hal::Device>> OpenSimulatedDevice(uint32_t position) {
  if (!IsInstalled(simulator::kLibraryPath)) {
    return absl::NotFoundError("the simulator is not installed; its package is cruller-simulator");
  }
  void* const library = dlopen(InstalledPath(simulator::kLibraryPath).c_str(), RTLD_NOW);
  void* const entry = library ? dlsym(library, "CrullerOpenSimulator") : nullptr;
  if (entry == nullptr) {
    return absl::UnavailableError(absl::StrCat("cannot load the simulator: ", dlerror()));
  }
  simulator::Opened opened;
  reinterpret_cast<decltype(&simulator::CrullerOpenSimulator)>(entry)(&opened);
  if (opened.node == nullptr) return absl::UnavailableError(opened.error);
  return i915::CreateDevice(std::move(opened.node),
                            {.simulated = true, .pci_address = {.bus = position, .device = 2}});
}

void AddDevices(const std::string& kind, hal::Discovery& all) {
  if (kind == "i915" || kind == "cuda") {
    hal::Discovery found = kind == "i915" ? i915::DiscoverDevices() : cuda::Discover();
    for (auto& device : found.devices) all.devices.push_back(std::move(device));
    all.problems.insert(all.problems.end(), found.problems.begin(), found.problems.end());
  } else if (kind != "sim") {
    all.problems.push_back("CRULLER_DEVICES lists '" + kind + "', which is not i915, cuda or sim");
  } else if (auto device = OpenSimulatedDevice(all.devices.size()); device.ok()) {
    all.devices.push_back(*std::move(device));
  } else {
    all.problems.emplace_back(device.status().message());
  }
}

}  // namespace

hal::Discovery DiscoverDevices() {
  const char* const variable = std::getenv("CRULLER_DEVICES");
  const std::vector<std::string> kinds =
      absl::StrSplit(variable ? variable : "", absl::ByAnyChar(", "), absl::SkipEmpty());
  const bool wants_any = kinds == std::vector<std::string>{"any"};
  hal::Discovery all;
  if (!kinds.empty() && !wants_any) {
    for (const std::string& kind : kinds) AddDevices(kind, all);
    return all;
  }
  AddDevices("i915", all);
  AddDevices("cuda", all);
  if (all.devices.empty() && all.problems.empty() &&
      (wants_any || IsInstalled(simulator::kDefaultMarkerPath))) {
    AddDevices("sim", all);
  }
  return all;
}

}  // namespace cruller::driver
