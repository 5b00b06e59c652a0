// The demo's work on the first OpenCL device. A failure throws.
#pragma once

#include <cstddef>
#include <string>

#include "tools/demo/picture.h"

namespace cruller::demo {

std::string DeviceName();
size_t MaxPictureSide();

// Filters the picture, and brings it back through a 2D array and a 3D image. Prints each step's
// time and bandwidth.
Picture RunPipeline(const Picture& picture);

}  // namespace cruller::demo
