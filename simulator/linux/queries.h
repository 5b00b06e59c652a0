// The ioctls that describe the GPU and change nothing. Each returns 0 or an errno value.
#pragma once

#include <i915_drm.h>

#include "simulator/linux/gpu.h"

namespace cruller::simulator {

int GetVersion(const Gpu& gpu, drm_version& call);
int GetParameter(const Gpu& gpu, drm_i915_getparam& call);
int Query(const Gpu& gpu, drm_i915_query& call);
int ReadRegister(const Gpu& gpu, drm_i915_reg_read& call);
int GetAperture(const Gpu& gpu, drm_i915_gem_get_aperture& call);

}  // namespace cruller::simulator
