// How long Linux's i915 driver lets work keep the GPU.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace cruller::hardware {

// Since Linux 5.13, a batch is cancelled this long after its submission, even if it spent the time
// waiting. It is the default of CONFIG_DRM_I915_REQUEST_TIMEOUT.
inline constexpr std::chrono::seconds kRequestTimeout{20};

// Since Linux 5.5, a context that does not yield this soon when it is asked to is reset.
struct PreemptionTimeout {
  std::chrono::milliseconds time{640};                                       // 0 for no limit.
  std::string path = "/sys/class/drm/card*/engine/rcs0/preempt_timeout_ms";  // Of the setting.
};

// These read sysfs, for the GPU at an address such as 0000:00:02.0. They give nothing if Linux is
// too old, or a container hides the files.
std::optional<PreemptionTimeout> ReadPreemptionTimeout(const std::string& pci_address);
std::optional<unsigned> ReadMaxClockMhz(const std::string& pci_address);

}  // namespace cruller::hardware
