// Reads surface and sampler state, and faults on what silicon or the manual does not allow.
#include "simulator/units/bindings.h"

#include <algorithm>

#include "simulator/units/surface_rules.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::AddressMode;
using hardware::FormatInfo;
using hardware::MapFilter;
using hardware::SurfaceState;
using hardware::SurfaceType;

template <typename T>
absl::StatusOr<T> ReadState(const Dispatch& dispatch, uint64_t address) {
  const std::span<const std::byte> bytes = dispatch.memory->From(address);
  if (bytes.size() < T::kBytes) {
    return absl::FailedPreconditionError(
        FormatText("%s at 0x%x is not mapped", T::kLayout.name, address));
  }
  return hardware::Unpack<T>(bytes.data());
}

template <typename T>
absl::StatusOr<T> ReadDynamicState(const Dispatch& dispatch, uint32_t offset) {
  if (uint64_t{offset} + T::kBytes > dispatch.dynamic_state.size_bytes) {
    return absl::FailedPreconditionError(
        FormatText("%s at offset 0x%x is beyond the dynamic state heap", T::kLayout.name, offset));
  }
  return ReadState<T>(dispatch, dispatch.dynamic_state.base + offset);
}

Image ImageOf(const SurfaceState& state, const FormatInfo& format, const hardware::GenInfo& gen) {
  Image image = {
      .format = &format,
      .swizzle = Swizzle(format.channels, {state.select_red, state.select_green, state.select_blue,
                                           state.select_alpha}),
      .tiling = state.tiling,
      .size = {state.width, state.height, 1},
      .origin = {state.x_offset_texels, state.y_offset_rows, 0},
      .stride_bytes = format.texel_bytes(),
      .pitch_bytes = state.pitch_bytes,
      .layer_rows = state.qpitch,
      .chroma_row = format.channels == hardware::Channels::kNv12 ? hardware::ChromaRow(state) : 0,
      .gpu_address = state.base_address};
  if (state.type == SurfaceType::kBuffer) {
    image.size = {static_cast<uint32_t>(hardware::BufferElements(state)), 1, 1};
    image.origin = {};
    image.stride_bytes = state.pitch_bytes;
    return image;
  }
  image.spatial_axes = image.axes = static_cast<int>(state.type) + 1;
  if (state.type == SurfaceType::k1d) {
    image.size[1] = 1;
    image.pitch_bytes =
        state.qpitch * (gen.lays_out_in_rows ? state.pitch_bytes : format.texel_bytes());
  }
  if (state.type == SurfaceType::k3d) {
    image.drawn_slice = state.minimum_array_element;
    if (gen.lays_out_in_rows)
      image.layer_rows = AlignUp(state.height, hardware::TexelsOf(state.vertical_alignment));
  }
  if (state.is_array && state.type != SurfaceType::k3d) {
    image.origin[image.axes++] += state.minimum_array_element;
  }
  if (state.is_array || state.type == SurfaceType::k3d) image.size[image.axes - 1] = state.depth;
  return image;
}

absl::Status SurfaceFault(uint8_t index, const std::string& text) {
  return absl::FailedPreconditionError(FormatText("surface %d: %s", index, text));
}

const char* BrokenRule(const hardware::SamplerState& state, const Sampler& sampler) {
  if (state.disable) return "it is disabled";
  if (state.min_filter > MapFilter::kLinear || state.mag_filter > MapFilter::kLinear ||
      state.chroma_key || state.reduction || state.border_color_8bit) {
    return "only nearest and linear filters are simulated";
  }
  for (const AddressMode mode : sampler.address_modes) {
    if (mode == AddressMode::kClamp || mode == AddressMode::kClampBorder) continue;
    if (mode != AddressMode::kWrap && mode != AddressMode::kMirror) return "unknown address mode";
  }
  return nullptr;
}

}  // namespace

Places Image::Read(const TexelPosition& at) const {
  const std::byte* const texel = Find(at);
  if (texel == nullptr) return {};
  if (!format->is_yuv()) return DecodeTexel(*format, texel);
  const bool is_planar = format->channels == hardware::Channels::kNv12;
  const uint64_t chroma =
      OffsetBytes({at[0] & ~1, is_planar ? int32_t(chroma_row) + at[1] / 2 : at[1]});
  if (chroma + uint64_t{2} * stride_bytes > memory.size()) return {};
  return DecodeYuv(*format, texel, &memory[chroma]);
}

struct Bindings::Surface {
  SurfaceState state;
  Image image;
  Image unwritable;  // What a write sees of an image in read-only memory: no memory at all.
  std::array<bool, 5> allowed = {};  // By ImageAccess: checked, and in the footprint.
};

Bindings::Bindings(const Dispatch& dispatch)
    : dispatch_(dispatch),
      checks_(dispatch.check_accesses ? std::make_unique<Checks>(dispatch) : nullptr) {}
Bindings::~Bindings() = default;

absl::StatusOr<Bindings::Surface*> Bindings::SurfaceAt(uint8_t index) {
  if (index < surfaces_.size() && surfaces_[index]) return surfaces_[index].get();
  if (index >= hardware::kBindingTableEntries) return SurfaceFault(index, "no such binding");
  const uint64_t heap = dispatch_.surface_state_base;
  using hardware::BindingTableEntry;
  ASSIGN_OR_RETURN(
      const auto entry,
      ReadState<BindingTableEntry>(dispatch_, heap + dispatch_.binding_table_offset +
                                                  uint64_t{index} * BindingTableEntry::kBytes));
  ASSIGN_OR_RETURN(const auto state,
                   ReadState<SurfaceState>(dispatch_, heap + entry.surface_state_offset));
  const FormatInfo* format = hardware::FindFormat(state.format);
  if (const char* rule = BrokenSurfaceRule(state, *dispatch_.gen, dispatch_.strictness)) {
    return SurfaceFault(index, rule);
  }
  if (index >= surfaces_.size()) surfaces_.resize(index + 1);
  surfaces_[index] = std::make_unique<Surface>(Surface{.state = state});
  if (format != nullptr && state.type != SurfaceType::kNull) {
    surfaces_[index]->image = surfaces_[index]->unwritable =
        ImageOf(state, *format, *dispatch_.gen);
    surfaces_[index]->image.memory = dispatch_.memory->From(state.base_address);
  }
  footprint_.surfaces_used.set(index);
  return surfaces_[index].get();
}

absl::StatusOr<Extent> Bindings::ExtentOf(const hardware::Message& message, uint32_t base_offset,
                                          std::span<std::byte> local_memory) {
  if (message.a64) return Extent{.size_bytes = ~uint64_t{0}};
  const bool scratch = message.kind == hardware::MessageKind::kScratch;
  if (scratch || message.surface == hardware::kStateless ||
      message.surface == hardware::kStatelessNonCoherent) {
    const Heap& heap = dispatch_.general_state;
    return Extent{.gpu_address = heap.base + base_offset,
                  .size_bytes = heap.size_bytes - std::min<uint64_t>(base_offset, heap.size_bytes),
                  .is_scratch = scratch || base_offset != 0};
  }
  if (message.surface == hardware::kLocalMemory) {
    return Extent{.size_bytes = local_memory.size(), .local_memory = local_memory.data()};
  }
  ASSIGN_OR_RETURN(const Surface* surface, SurfaceAt(message.surface));
  const SurfaceState& state = surface->state;
  if (state.type == SurfaceType::kNull) return Extent{};
  if (state.type != SurfaceType::kBuffer) {
    return SurfaceFault(message.surface, "an untyped message needs a buffer");
  }
  const FormatInfo* format = surface->image.format;
  return Extent{.gpu_address = state.base_address,
                .size_bytes = hardware::BufferElements(state) * (format ? state.pitch_bytes : 1)};
}

Window Bindings::WindowAt(const Extent& extent, uint64_t address, bool write) {
  if (address >= extent.size_bytes) return {};
  if (extent.local_memory != nullptr) return {0, extent.size_bytes, extent.local_memory};
  const uint64_t gpu_address = (extent.gpu_address + address) & AddressSpace::kAddressMask;
  const Mapping* mapping = dispatch_.memory->Find(gpu_address);
  if (mapping == nullptr || (write && !mapping->writable)) return {};
  if (!extent.is_scratch) {
    write ? footprint_.AddWritten(mapping->gpu_address) : footprint_.AddRead(mapping->gpu_address);
  }
  const uint64_t offset = gpu_address - mapping->gpu_address;
  const uint64_t end = mapping->size_bytes - mapping->withheld_tail_bytes;
  if (offset < mapping->withheld_head_bytes || offset >= end) return {};
  const uint64_t before = std::min(offset - mapping->withheld_head_bytes, address);
  const uint64_t after = std::min(end - offset, extent.size_bytes - address);
  return {address - before, before + after, mapping->host + (offset - before)};
}

absl::StatusOr<const Image*> Bindings::ImageAt(uint8_t index, ImageAccess access) {
  ASSIGN_OR_RETURN(Surface * surface, SurfaceAt(index));
  Image& image = surface->image;
  bool& allowed = surface->allowed[static_cast<int>(access)];
  if (allowed || surface->state.type == SurfaceType::kNull) return &image;
  if (image.format == nullptr) return SurfaceFault(index, "a raw buffer has no texels");
  if (access == ImageAccess::kTypedRead && !image.format->has_typed_read()) {
    return SurfaceFault(index, FormatText("%s has no typed read", image.format->name));
  }
  if (access == ImageAccess::kTypedWrite && !image.format->has_typed_write()) {
    return SurfaceFault(index, FormatText("%s has no typed write", image.format->name));
  }
  if (const Mapping* mapping = dispatch_.memory->Find(image.gpu_address)) {
    if (access == ImageAccess::kTypedWrite || access == ImageAccess::kBlockWrite) {
      if (!mapping->writable) {
        if (dispatch_.objects_to_strays()) return SurfaceFault(index, "its memory is read-only");
        return &surface->unwritable;
      }
      footprint_.AddWritten(mapping->gpu_address);
    } else if (access == ImageAccess::kSample) {
      footprint_.AddSampled(
          {mapping->gpu_address, image.gpu_address, static_cast<uint32_t>(image.format->format)});
    } else {
      footprint_.AddRead(mapping->gpu_address);
    }
  }
  allowed = true;
  return &image;
}

absl::StatusOr<const Sampler*> Bindings::SamplerAt(uint32_t offset) {
  for (const std::unique_ptr<Sampler>& sampler : samplers_) {
    if (sampler->offset == offset) return sampler.get();
  }
  ASSIGN_OR_RETURN(const auto state, ReadDynamicState<hardware::SamplerState>(dispatch_, offset));
  Sampler sampler = {.offset = offset,
                     .address_modes = {state.address_x, state.address_y, state.address_z},
                     .linear_magnify = state.mag_filter == MapFilter::kLinear,
                     .linear_minify = state.min_filter == MapFilter::kLinear,
                     .normalized = !state.non_normalized};
  if (const char* rule = BrokenRule(state, sampler)) {
    return absl::FailedPreconditionError(FormatText("sampler at 0x%x: %s", offset, rule));
  }
  const auto& modes = sampler.address_modes;
  if (std::find(modes.begin(), modes.end(), AddressMode::kClampBorder) != modes.end()) {
    ASSIGN_OR_RETURN(const auto border,
                     ReadDynamicState<hardware::BorderColor>(dispatch_, state.border_color_offset));
    sampler.border = {border.red, border.green, border.blue, border.alpha};
  }
  const uint32_t index = (offset - dispatch_.sampler_state_offset) / hardware::SamplerState::kBytes;
  if (index < footprint_.samplers_used.size()) footprint_.samplers_used.set(index);
  return samplers_.emplace_back(std::make_unique<Sampler>(sampler)).get();
}

absl::Status Bindings::Fault(int lane, const std::string& text) {
  faulting_lane_ = lane;
  return absl::OutOfRangeError(text);
}

}  // namespace cruller::simulator
