// cruller devices.
#include "support/status.h"
#include "support/version.h"
#include "tools/cli/command.h"
#include "tools/cli/inventory.h"
#include "tools/cli/json.h"

namespace cruller::cli {
namespace {

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ToJson(const Inventory& inventory) {
  Json devices = Json::array(), unused = Json::array();
  for (const ListedDevice& device : inventory.devices) {
    const auto& timeout = device.preemption_timeout;
    devices.push_back({{"name", device.name},
                       {"pci_address", OrNull(device.pci_address)},
                       {"compute_units", device.compute_units},
                       {"memory_bytes", device.memory_bytes},
                       {"preempt_timeout_ms", timeout ? Json(timeout->time.count()) : Json()}});
  }
  for (const auto& [gpu, obstacle] : inventory.unused) {
    unused.push_back({{"name", gpu.Name()},
                      {"pci_address", gpu.address},
                      {"reason", obstacle.reason},
                      {"remedy", obstacle.remedy}});
  }
  return {{"version", kVersion},
          {"driver", inventory.driver_path},
          {"devices", devices},
          {"unused_gpus", unused},
          {"problems", OrNull(inventory.problems)}};
}

absl::StatusOr<ExitStatus> Run(const Arguments& arguments) {
  RETURN_IF_ERROR(UseOwnDriver());
  const Inventory inventory = TakeInventory();
  if (arguments.Has("json")) {
    Print(ToJson(inventory));
  } else {
    std::fputs(inventory.ToText().c_str(), stdout);
  }
  return inventory.devices.empty() ? kFailure : kSuccess;
}

}  // namespace

const Command kDevices = {
    "devices",
    "lists the devices, and says why any GPU is not used",
    R"(usage: cruller devices [--json]

Lists the devices that programs will see. For each other GPU, says why it is not used and what to do.
The exit status is 1 if there is no device.
)",
    {{"json"}},
    Run,
};

}  // namespace cruller::cli
