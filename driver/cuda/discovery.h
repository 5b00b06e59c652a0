// Finds the NVIDIA GPUs.
#pragma once

#include "driver/hal/device.h"

namespace cruller::cuda {

struct Library;

// A machine without NVIDIA's driver, or without a GPU, has neither devices nor problems.
hal::Discovery Discover();
hal::Discovery Discover(const Library& library);

}  // namespace cruller::cuda
