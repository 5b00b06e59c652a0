// What Cruller's driver lists in this process's environment, and the GPUs that it leaves out.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hardware/linux_limits.h"
#include "tools/cli/survey.h"

namespace cruller::cli {

struct ListedDevice {
  std::string name;
  std::string pci_address;  // Empty for the simulator.
  uint32_t compute_units = 0;
  uint64_t memory_bytes = 0;
  std::optional<hardware::PreemptionTimeout> preemption_timeout;  // Of an Intel GPU.
};

struct UnusedGpu {
  PciGpu gpu;
  Obstacle obstacle;
};

struct Inventory {
  std::string ToText() const;

  std::string driver_path;
  std::vector<ListedDevice> devices;
  std::vector<UnusedGpu> unused;
  std::string problems;  // In the driver's own words.
};

// Call `UseOwnDriver` first. Throws if the driver cannot be loaded.
Inventory TakeInventory();

}  // namespace cruller::cli
