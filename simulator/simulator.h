// An Intel GPU in software, behind the ioctls of Linux's i915 driver.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "hardware/render_node.h"
#include "simulator/configuration.h"

namespace cruller::simulator {

// Each call makes a GPU of its own, and starts no thread until there is work. Destroying it drops
// the batches that have not started.
//
// A fault looks like a hang: its batch stops, DRM_IOCTL_I915_GET_RESET_STATS blames the context,
// and `RenderNode::ExplainHang` gives the text.
absl::StatusOr<std::unique_ptr<hardware::RenderNode>> OpenSimulator(const Configuration&);

}  // namespace cruller::simulator
