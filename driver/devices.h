// Wires the kinds of device together, as CRULLER_DEVICES asks.
#pragma once

#include "driver/hal/device.h"

namespace cruller::driver {

// Without the variable: the real GPUs. If the machine has none, the simulator is the device where
// the installation offers it by default, or where the variable is `any`. A GPU that cannot be
// opened is a problem, and the simulator does not stand in for it.
hal::Discovery DiscoverDevices();

}  // namespace cruller::driver
