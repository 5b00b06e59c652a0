// Images as CUDA arrays or views of memory, with the objects through which kernels reach them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "driver/cuda/memory/deferred_clear.h"
#include "driver/cuda/memory/memory.h"
#include "driver/cuda/memory/pools.h"
#include "driver/hal/resources.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Image : public hal::Image {
 public:
  // What `Create` needs of `zeros`: at least the longest row of any image.
  static constexpr uint64_t kZeroSourceBytes = 8 << 20;

  // An opaque image is cleared by copying from `zeros`, since CUDA cannot fill an array.
  static absl::StatusOr<std::shared_ptr<Image>> Create(Pools& pools,
                                                       const hal::ImageDescription& description,
                                                       Memory& zeros);

  const hal::ImageDescription& description() const override { return description_; }
  // Null for a view.
  SurfaceHandle surface() const { return array_ ? array_->surface.get() : SurfaceHandle{}; }

  // These need the context to be current. The first must precede each use in `stream`.
  absl::Status PrepareFor(StreamHandle stream);
  // Made on first use, and kept as long as the image.
  absl::StatusOr<TextureHandle> Texture(const program::Sampler& sampler);

 private:
  Image(const Context& context, const hal::ImageDescription& description, Memory& zeros)
      : context_(context), description_(description), zeros_(zeros), clear_(context) {}

  absl::Status Clear(StreamHandle stream);
  ResourceDescriptor DescribeResource() const;

  const Context& context_;
  const hal::ImageDescription description_;
  Memory& zeros_;
  std::shared_ptr<Array> array_;
  DeferredClear clear_;

  Mutex mutex_;
  std::map<uint32_t, Owned<TextureHandle, &Library::cuTexObjectDestroy>> textures_by_sampler_;
};

}  // namespace cruller::cuda
