#include "driver/devices.h"

#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "driver/cuda/discovery.h"
#include "driver/i915/i915.h"
#include "simulator/simulator.h"
#include "support/status.h"

namespace cruller::driver {
namespace {

// Intel's graphics are device 2 of bus 0. Each simulated device needs an address of its own.
absl::StatusOr<std::unique_ptr<hal::Device>> OpenSimulatedDevice(uint32_t position) {
  ASSIGN_OR_RETURN(const auto configuration, simulator::ConfigurationFromEnvironment());
  ASSIGN_OR_RETURN(auto node, simulator::OpenSimulator(configuration));
  return i915::CreateDevice(std::move(node),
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
  hal::Discovery all;
  for (const std::string& kind : kinds) AddDevices(kind, all);
  if (!kinds.empty()) return all;
  AddDevices("i915", all);
  AddDevices("cuda", all);
  if (all.devices.empty() && all.problems.empty()) AddDevices("sim", all);
  return all;
}

}  // namespace cruller::driver
