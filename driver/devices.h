// Wires the kinds of device together, as CRULLER_DEVICES asks.
#pragma once

#include "driver/hal/device.h"

namespace cruller::driver {

// Without the variable: the real GPUs, or the simulator if the machine has none. A GPU that cannot
// be opened is a problem, and the simulator does not stand in for it.
hal::Discovery DiscoverDevices();

}  // namespace cruller::driver
