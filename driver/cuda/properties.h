// What a GPU can do, as libcuda reports it.
#pragma once

#include <array>
#include <cstdint>

#include "driver/cuda/libcuda.h"
#include "driver/hal/device.h"

namespace cruller::cuda {

struct Properties {
  hal::DeviceInfo info;
  std::array<uint32_t, 3> max_grid;
};

// Fails for a GPU that cannot run our kernels.
absl::StatusOr<Properties> QueryProperties(const Library& cuda, DeviceHandle device);

}  // namespace cruller::cuda
