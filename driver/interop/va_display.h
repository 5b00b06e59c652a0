// An application's VA-API display, whose surfaces the driver reads and writes in place.
#pragma once

#include <va/va.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/hal/device.h"
#include "support/mutex.h"

namespace cruller::interop {

// The formats of surfaces that have such a plane.
std::vector<VAImageFormat> FormatsWithPlane(uint32_t plane);

// Any thread may use it.
class VaDisplay {
 public:
  // Fails unless it is an initialised display of a DRM device.
  static absl::StatusOr<std::shared_ptr<VaDisplay>> Open(VADisplay display);

  bool IsOn(const hal::Device& device) const { return device.IsBehind(drm_descriptor_); }

  // One plane as a 2D view. Fails with kNotFound if there is no such surface, kOutOfRange if it has
  // no such plane, and kUnimplemented for its format.
  absl::StatusOr<hal::ImageDescription> ImportPlane(hal::Device& device, VASurfaceID surface,
                                                    uint32_t plane);
  // Waits for the decoder, or whatever else is writing or reading it.
  absl::Status Await(VASurfaceID surface) const;

 private:
  struct Library;

  VaDisplay(const Library& library, VADisplay display, int drm_descriptor)
      : library_(library), display_(display), drm_descriptor_(drm_descriptor) {}
  void Keep(const std::shared_ptr<hal::Memory>& memory);

  const Library& library_;
  const VADisplay display_;
  const int drm_descriptor_;

  Mutex mutex_;
  // Programs import a pool's surfaces anew for each frame. These keep their GPU addresses
  // meanwhile.
  std::deque<std::shared_ptr<hal::Memory>> recent_;
};

}  // namespace cruller::interop
