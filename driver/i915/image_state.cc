// Fields are set as Intel's driver sets them, except where docs/i915.md gives a reason.
#include "driver/i915/image_state.h"

#include <algorithm>

#include "backend/program/image_bindings.h"
#include "support/arithmetic.h"

namespace cruller::i915 {
namespace {

using hardware::Channels;
using hardware::ChannelSelect;
using hardware::FormatInfo;
using hardware::Numeric;
using hardware::SurfaceType;
using program::Access;
using program::ChannelOrder;
using program::ChannelType;
using program::Geometry;

struct OrderEntry {
  ChannelOrder order;
  Channels read;
  Channels write;  // Luminance and intensity are written from red, which an R view does.
};

constexpr OrderEntry kOrders[] = {
    {ChannelOrder::kRgba, Channels::kRgba, Channels::kRgba},
    {ChannelOrder::kBgra, Channels::kBgra, Channels::kBgra},
    {ChannelOrder::kR, Channels::kR, Channels::kR},
    {ChannelOrder::kRg, Channels::kRg, Channels::kRg},
    {ChannelOrder::kA, Channels::kAlpha, Channels::kAlpha},
    {ChannelOrder::kIntensity, Channels::kIntensity, Channels::kR},
    {ChannelOrder::kLuminance, Channels::kLuminance, Channels::kR},
    {ChannelOrder::kDepth, Channels::kR, Channels::kR},
    {ChannelOrder::kSrgba, Channels::kRgba, Channels::kRgba},
    {ChannelOrder::kSbgra, Channels::kBgra, Channels::kBgra},
    {ChannelOrder::kYuyv, Channels::kYuyv, Channels::kYuyv},
    {ChannelOrder::kUyvy, Channels::kUyvy, Channels::kUyvy},
    {ChannelOrder::kYvyu, Channels::kYvyu, Channels::kYvyu},
    {ChannelOrder::kVyuy, Channels::kVyuy, Channels::kVyuy},
    {ChannelOrder::kNv12, Channels::kNv12, Channels::kNv12},
};

struct TypeEntry {
  ChannelType type;
  Numeric numeric;
};

constexpr TypeEntry kTypes[] = {
    {ChannelType::kUnorm8, Numeric::kUnorm}, {ChannelType::kUnorm16, Numeric::kUnorm},
    {ChannelType::kSnorm8, Numeric::kSnorm}, {ChannelType::kSnorm16, Numeric::kSnorm},
    {ChannelType::kSint8, Numeric::kSint},   {ChannelType::kSint16, Numeric::kSint},
    {ChannelType::kSint32, Numeric::kSint},  {ChannelType::kUint8, Numeric::kUint},
    {ChannelType::kUint16, Numeric::kUint},  {ChannelType::kUint32, Numeric::kUint},
    {ChannelType::kHalf, Numeric::kFloat},   {ChannelType::kFloat, Numeric::kFloat},
};

const FormatInfo& RawFormat(uint32_t block_bytes) {
  const Channels channels = block_bytes == 16  ? Channels::kRgba
                            : block_bytes == 8 ? Channels::kRg
                                               : Channels::kR;
  return *hardware::FindFormat(channels, std::min(block_bytes, 4u), Numeric::kUint);
}

// A select that names a colour which the format lacks is undefined.
void SelectChannels(Channels channels, hardware::SurfaceState& state) {
  using enum ChannelSelect;
  const auto select = [&](ChannelSelect red, ChannelSelect green, ChannelSelect blue) {
    state.select_red = red;
    state.select_green = green;
    state.select_blue = blue;
    state.select_alpha = kAlpha;
  };
  switch (channels) {
    case Channels::kAlpha:
      return select(kZero, kZero, kZero);
    case Channels::kR:
      return select(kRed, kZero, kZero);
    case Channels::kRg:
      return select(kRed, kGreen, kZero);
    case Channels::kLuminance:
      return select(kRed, kRed, kRed);
    case Channels::kRgba:
    case Channels::kBgra:
    case Channels::kIntensity:
      return select(kRed, kGreen, kBlue);
    case Channels::kYuyv:
    case Channels::kUyvy:
    case Channels::kYvyu:
    case Channels::kVyuy:
    case Channels::kNv12:
      select(kRed, kGreen, kBlue);
      state.select_alpha = kOne;
  }
}

hardware::Dimensions DimensionsOf(Geometry geometry) {
  if (geometry == Geometry::k3d) return hardware::Dimensions::k3d;
  const bool is_2d = geometry == Geometry::k2d || geometry == Geometry::k2dArray;
  return is_2d ? hardware::Dimensions::k2d : hardware::Dimensions::k1d;
}

uint32_t RowsOf(const hal::ImageDescription& image) {
  return image.geometry == Geometry::k1dArray ? 1 : image.extent[1];
}

uint32_t LayersOf(const hal::ImageDescription& image) {
  return image.extent[image.geometry == Geometry::k1dArray ? 1 : 2];
}

hardware::AddressMode AddressModeOf(program::Sampler sampler) {
  using enum hardware::AddressMode;
  // Wrapping needs normalised coordinates: OpenCL leaves the rest undefined, the hardware illegal.
  switch (sampler.addressing) {
    case program::Addressing::kRepeat:
      return sampler.normalized ? kWrap : kClamp;
    case program::Addressing::kMirroredRepeat:
      return sampler.normalized ? kMirror : kClamp;
    case program::Addressing::kClampToEdge:
      return kClamp;
    case program::Addressing::kNone:
    case program::Addressing::kClamp:
      break;
  }
  return kClampBorder;
}

}  // namespace

const FormatInfo* SurfaceFormatOf(program::ImageFormat format, Access access) {
  const auto* order = std::ranges::find(kOrders, format.order, &OrderEntry::order);
  const auto* type = std::ranges::find(kTypes, format.type, &TypeEntry::type);
  if (order == std::end(kOrders) || type == std::end(kTypes)) return nullptr;
  Numeric numeric = type->numeric;
  if (format.order == ChannelOrder::kSrgba || format.order == ChannelOrder::kSbgra) {
    if (numeric != Numeric::kUnorm) return nullptr;
    numeric = Numeric::kSrgb;
  }
  if (format.order == ChannelOrder::kDepth && format.type != ChannelType::kUnorm16 &&
      format.type != ChannelType::kFloat) {
    return nullptr;
  }
  const FormatInfo* read = hardware::FindFormat(order->read, format.channel_bytes(), numeric);
  if (read == nullptr || access == Access::kRead) return read;
  const FormatInfo* write = hardware::FindFormat(order->write, format.channel_bytes(), numeric);
  return write->has_typed_write() ? write : nullptr;
}

std::vector<program::ImageFormat> SupportedFormats(Access access) {
  std::vector<program::ImageFormat> formats;
  for (const OrderEntry& order : kOrders) {
    for (const TypeEntry& type : kTypes) {
      const program::ImageFormat format = {order.order, type.type};
      if (SurfaceFormatOf(format, access) != nullptr) formats.push_back(format);
    }
  }
  return formats;
}

std::optional<hardware::Tiling> TilingOf(hal::Modifier modifier) {
  switch (modifier) {
    case hal::Modifier::kLinear:
      return hardware::Tiling::kLinear;
    case hal::Modifier::kXTiled:
      return hardware::Tiling::kX;
    case hal::Modifier::kYTiled:
      return hardware::Tiling::kY;
  }
  return std::nullopt;
}

hardware::SurfaceLayout LayoutOf(const hardware::GenInfo& gen, const hal::ImageDescription& image) {
  const uint32_t width_bytes = image.extent[0] * image.format.texel_bytes();
  if (!image.is_view()) {
    return hardware::LayOutSurface(DimensionsOf(image.geometry), hardware::Tiling::kY, width_bytes,
                                   RowsOf(image), LayersOf(image), gen.lays_out_in_rows);
  }
  const uint32_t pitch_bytes =
      image.geometry == Geometry::k2d ? image.view_row_pitch_bytes : width_bytes;
  if (const hardware::Tiling tiling = *TilingOf(image.view_modifier);
      tiling != hardware::Tiling::kLinear) {
    return {tiling, pitch_bytes, RowsOf(image),
            uint64_t{pitch_bytes} * AlignUp(RowsOf(image), hardware::ShapeOf(tiling).rows)};
  }
  return {.pitch_bytes = pitch_bytes,
          .layer_rows = RowsOf(image),
          .size_bytes = uint64_t{pitch_bytes} * (RowsOf(image) - 1) + width_bytes};
}

hardware::SurfaceState SurfaceStateOf(const hardware::GenInfo& gen,
                                      const hal::ImageDescription& image,
                                      const program::ImageBinding& binding) {
  const FormatInfo& format = IsRaw(binding) ? RawFormat(binding.raw_block_bytes)
                                            : *SurfaceFormatOf(image.format, binding.access);
  const hardware::SurfaceLayout layout = LayoutOf(gen, image);
  // A row's last raw block may run into the padding of its pitch. Media blocks take the width to
  // be in dwords, whatever the format.
  const uint32_t width = CeilDiv(image.extent[0] * image.format.texel_bytes(),
                                 IsForMediaBlocks(binding) ? 4 : format.texel_bytes());

  hardware::SurfaceState state = {
      .tiling = layout.tiling,
      .horizontal_alignment = hardware::SurfaceAlignment::k4,
      .vertical_alignment = hardware::SurfaceAlignment::k4,
      .format = format.format,
  };
  SelectChannels(format.channels, state);
  state.sample_tap_discard_disable =
      gen.faults.discarded_alpha_taps &&
      (format.channel_count() == 4 || format.channels == Channels::kAlpha ||
       format.channels == Channels::kIntensity);
  if (image.geometry == Geometry::k1dBuffer) {
    state.type = SurfaceType::kBuffer;
    state.pitch_bytes = format.texel_bytes();
    hardware::SetBufferElements(state, width);
    return state;
  }

  const hardware::Dimensions dimensions = DimensionsOf(image.geometry);
  const bool is_1d = dimensions == hardware::Dimensions::k1d;
  state.type = is_1d                                     ? SurfaceType::k1d
               : dimensions == hardware::Dimensions::k2d ? SurfaceType::k2d
                                                         : SurfaceType::k3d;
  state.width = width;
  state.height = RowsOf(image);
  state.depth = state.render_target_view_extent = LayersOf(image);
  state.is_array = program::IsArray(image.geometry) && state.depth > 1;
  state.pitch_bytes = layout.pitch_bytes;
  if (image.format.is_planar()) hardware::SetChromaRow(state, state.height);
  if (state.depth > 1 && !(state.type == SurfaceType::k3d && gen.lays_out_in_rows)) {
    state.qpitch = is_1d && !gen.lays_out_in_rows ? layout.pitch_bytes / format.texel_bytes()
                                                  : layout.layer_rows;
  }
  return state;
}

hardware::SurfaceState RawBufferState(uint64_t size_bytes) {
  hardware::SurfaceState state = {.horizontal_alignment = hardware::SurfaceAlignment::k4,
                                  .vertical_alignment = hardware::SurfaceAlignment::k4,
                                  .format = hardware::SurfaceFormat::kRaw,
                                  .type = SurfaceType::kBuffer};
  SelectChannels(Channels::kRgba, state);
  hardware::SetBufferElements(state, size_bytes);
  return state;
}

hardware::SamplerState SamplerStateOf(program::Sampler sampler, uint32_t border_color_offset) {
  constexpr uint32_t kLowTrilinearQuality = 3;  // It and the cube mode do nothing to our images.
  const auto filter = sampler.linear ? hardware::MapFilter::kLinear : hardware::MapFilter::kNearest;
  const hardware::AddressMode mode = AddressModeOf(sampler);
  return {
      .min_filter = filter,
      .mag_filter = filter,
      .mip_filter = hardware::MipFilter::kNone,
      .lod_preclamp = hardware::LodPreclamp::kOpenGl,
      .cube_override = true,
      .border_color_offset = border_color_offset,
      .address_z = mode,
      .address_y = mode,
      .address_x = mode,
      .non_normalized = !sampler.normalized,
      .trilinear_quality = kLowTrilinearQuality,
      .round_r_min = sampler.linear,
      .round_r_mag = sampler.linear,
      .round_v_min = sampler.linear,
      .round_v_mag = sampler.linear,
      .round_u_min = sampler.linear,
      .round_u_mag = sampler.linear,
  };
}

}  // namespace cruller::i915
