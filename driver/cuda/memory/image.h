// Images as CUDA arrays or views of memory, with the objects through which kernels reach them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "driver/cuda/memory/memory.h"
#include "driver/cuda/memory/pools.h"
#include "driver/cuda/queue/deferred_clear.h"
#include "driver/hal/resources.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Image : public hal::Image {
 public:
  static absl::StatusOr<std::shared_ptr<Image>> Create(Pools& pools,
                                                       const hal::ImageDescription& description);

  const hal::ImageDescription& description() const override { return description_; }
  // Null for a view.
  SurfaceHandle surface() const { return array_ ? array_->surface.get() : SurfaceHandle{}; }
  // A view has no use for it.
  DeferredClear& deferred_clear() { return clear_; }

  // Made on first use, and kept as long as the image. The context must be current.
  absl::StatusOr<TextureHandle> Texture(const program::Sampler& sampler);

 private:
  Image(const Context& context, const hal::ImageDescription& description)
      : context_(context), description_(description), clear_(context) {}

  ResourceDescriptor DescribeResource() const;

  const Context& context_;
  const hal::ImageDescription description_;
  std::shared_ptr<Array> array_;
  DeferredClear clear_;

  Mutex mutex_;
  std::map<uint32_t, Owned<TextureHandle, &Library::cuTexObjectDestroy>> textures_by_sampler_;
};

}  // namespace cruller::cuda
