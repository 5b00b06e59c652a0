// Finds out whether kernels may move several texels of an image in one access.
//
// NVIDIA promises a surface access only if it has the size of a texel. Wider ones are faster, and
// give the right bytes on the GPUs that have been tested.
#pragma once

#include "absl/status/statusor.h"
#include "driver/blit/blitter.h"
#include "driver/hal/device.h"

namespace cruller::blit {

// Whether each blitter reads from an image what the other has written, at every size of texel.
absl::StatusOr<bool> AgreeOnImages(hal::Device& device, Blitter& first, Blitter& second);

}  // namespace cruller::blit
