#include "driver/cuda/memory/image.h"

#include <algorithm>
#include <mutex>

#include "support/status.h"

namespace cruller::cuda {
namespace {

using program::Addressing;
using program::ChannelOrder;
using program::ChannelType;
using program::Geometry;
using AddressMode = TextureDescriptor::AddressMode;

ArrayFormat ArrayFormatOf(ChannelType type) {
  switch (type) {
    case ChannelType::kUnorm8:
    case ChannelType::kUint8:
      return ArrayFormat::kUint8;
    case ChannelType::kUnorm16:
    case ChannelType::kUint16:
      return ArrayFormat::kUint16;
    case ChannelType::kUint32:
      return ArrayFormat::kUint32;
    case ChannelType::kSnorm8:
    case ChannelType::kSint8:
      return ArrayFormat::kSint8;
    case ChannelType::kSnorm16:
    case ChannelType::kSint16:
      return ArrayFormat::kSint16;
    case ChannelType::kSint32:
      return ArrayFormat::kSint32;
    case ChannelType::kHalf:
      return ArrayFormat::kHalf;
    case ChannelType::kFloat:
      break;
  }
  return ArrayFormat::kFloat;
}

bool IsInteger(ChannelType type) {
  using enum ChannelType;
  return type == kSint8 || type == kSint16 || type == kSint32 || type == kUint8 ||
         type == kUint16 || type == kUint32;
}

AddressMode AddressModeOf(Addressing addressing) {
  if (addressing == Addressing::kClamp) return AddressMode::kBorder;
  if (addressing == Addressing::kRepeat) return AddressMode::kWrap;
  return addressing == Addressing::kMirroredRepeat ? AddressMode::kMirror : AddressMode::kClamp;
}

// The border is all zeros: kernels supply the alpha of a format that has none.
TextureDescriptor DescribeTexture(const hal::ImageDescription& image,
                                  const program::Sampler& sampler) {
  TextureDescriptor texture = {};
  texture.address_modes.fill(AddressMode::kClamp);
  const int spatial_axes = CoordinateCount(image.geometry) - IsArray(image.geometry);
  std::fill_n(texture.address_modes.begin(), spatial_axes, AddressModeOf(sampler.addressing));
  if (IsInteger(image.format.type)) {
    texture.flags |= TextureDescriptor::kReadAsInteger;
  } else if (sampler.linear) {
    texture.filter = TextureDescriptor::Filter::kLinear;
  }
  if (sampler.normalized) texture.flags |= TextureDescriptor::kNormalizedCoordinates;
  if (image.format.order == ChannelOrder::kSrgba || image.format.order == ChannelOrder::kSbgra) {
    texture.flags |= TextureDescriptor::kSrgb;
  }
  return texture;
}

// 1D images and 1D arrays are 2D in CUDA too: its layered 1D arrays are slow to copy.
ArrayDescriptor DescribeArray(const hal::ImageDescription& image) {
  const auto [width, height, depth] = image.extent;
  const bool is_layered = image.geometry == Geometry::k2dArray;
  return {.width_texels = width,
          .height_texels = height,
          .depth_texels = CoordinateCount(image.geometry) == 3 ? depth : 0,
          .format = ArrayFormatOf(image.format.type),
          .channel_count = image.format.channel_count(),
          .flags = ArrayDescriptor::kSurfaceAccess | (is_layered ? ArrayDescriptor::kLayered : 0)};
}

}  // namespace

absl::StatusOr<std::shared_ptr<Image>> Image::Create(Pools& pools,
                                                     const hal::ImageDescription& description) {
  std::shared_ptr<Image> image(new Image(pools.context(), description));
  if (description.is_view()) return image;
  const auto [width, height, depth] = description.extent;
  const uint64_t size_bytes = width * height * depth * description.format.texel_bytes();
  ASSIGN_OR_RETURN(image->array_, pools.TakeArray(DescribeArray(description), size_bytes));
  return image;
}

ResourceDescriptor Image::DescribeResource() const {
  if (!description_.is_view()) {
    return {.type = ResourceDescriptor::Type::kArray,
            .array_or_address = uint64_t(array_->handle.get())};
  }
  const hal::BufferRef& view = description_.view;
  ResourceDescriptor resource = {
      .array_or_address = view.memory->device_address() + view.offset_bytes,
      .format = ArrayFormatOf(description_.format.type),
      .channel_count = description_.format.channel_count()};
  if (description_.geometry == Geometry::k1dBuffer) {
    resource.type = ResourceDescriptor::Type::kLinear;
    resource.width = description_.extent[0] * description_.format.texel_bytes();
  } else {
    resource.type = ResourceDescriptor::Type::kPitched;
    resource.width = description_.extent[0];
    resource.height_texels = description_.extent[1];
    resource.row_pitch_bytes = description_.view_row_pitch_bytes;
  }
  return resource;
}

absl::StatusOr<TextureHandle> Image::Texture(const program::Sampler& sampler) {
  const std::lock_guard lock(mutex_);
  auto& texture = textures_by_sampler_.try_emplace(sampler.Bits(), context_).first->second;
  if (texture.get() == TextureHandle{}) {
    const ResourceDescriptor resource = DescribeResource();
    const TextureDescriptor descriptor = DescribeTexture(description_, sampler);
    RETURN_IF_ERROR(CUDA_CALL(context_.library(), cuTexObjectCreate, texture.receive(), &resource,
                              &descriptor, nullptr));
  }
  return texture.get();
}

}  // namespace cruller::cuda
