// Gen devices, driven through the ioctls of Linux's i915 driver.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/hal/device.h"
#include "hardware/linux_limits.h"
#include "hardware/render_node.h"

namespace cruller::i915 {

// Opens every GPU from Gen8 to Gen11 that libdrm finds. Other GPUs are passed over in silence.
hal::Discovery DiscoverDevices();

// What a render node's ioctls do not tell.
struct NodeTraits {
  bool simulated = false;  // The device's name says so.
  uint32_t clock_mhz = 1000;
  hal::PciAddress pci_address;
  uint8_t pci_revision = 0;
  hardware::PreemptionTimeout preemption_timeout;
};

absl::StatusOr<std::unique_ptr<hal::Device>> CreateDevice(
    std::unique_ptr<hardware::RenderNode> node, const NodeTraits& traits);

}  // namespace cruller::i915
