// Images as CUDA arrays or views of memory, with the objects through which kernels reach them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "driver/cuda/context.h"
#include "driver/hal/resources.h"
#include "support/mutex.h"

namespace cruller::cuda {

class Image : public hal::Image {
 public:
  // What `Create` needs of `zeros`: at least the longest row of any image.
  static constexpr uint64_t kZeroSourceBytes = 8 << 20;

  // An opaque image is cleared by copying from `zeros`, since CUDA cannot fill an array.
  static absl::StatusOr<std::shared_ptr<Image>> Create(const Context& context,
                                                       const hal::ImageDescription& description,
                                                       const hal::Memory& zeros);

  const hal::ImageDescription& description() const override { return description_; }
  // Null for a view.
  SurfaceHandle surface() const { return surface_.get(); }
  // Made on first use, and kept as long as the image. The context must be current.
  absl::StatusOr<TextureHandle> Texture(const program::Sampler& sampler);

 private:
  Image(const Context& context, const hal::ImageDescription& description)
      : context_(context), description_(description), array_(context), surface_(context) {}

  absl::Status CreateArray();
  absl::Status Clear(const hal::Memory& zeros);
  ResourceDescriptor DescribeResource() const;

  const Context& context_;
  const hal::ImageDescription description_;
  Owned<ArrayHandle, &Library::cuArrayDestroy> array_;
  Owned<SurfaceHandle, &Library::cuSurfObjectDestroy> surface_;

  Mutex mutex_;
  std::map<uint32_t, Owned<TextureHandle, &Library::cuTexObjectDestroy>> textures_by_sampler_;
};

}  // namespace cruller::cuda
