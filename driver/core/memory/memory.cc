#include "driver/core/memory/memory.h"

#include <algorithm>

#include "support/status.h"

namespace cruller::core {
namespace {

// Whether the application's memory can be the image itself on every device.
bool CanViewInPlace(const Context& context, const MemoryOptions& options,
                    const ImageLayout& layout) {
  if (!(options.flags & CL_MEM_USE_HOST_PTR) || layout.geometry != program::Geometry::k2d) {
    return false;
  }
  return std::all_of(context.devices().begin(), context.devices().end(), [&](const Device* device) {
    return CanUseInPlace(*device, options.host_pointer) &&
           layout.row_pitch_bytes % device->info().view_pitch_alignment_bytes == 0 &&
           layout.row_pitch_bytes <= device->info().max_image_2d_texels * 16;
  });
}

}  // namespace

Memory::Memory(Private, Context& context, const MemoryOptions& options, ByteRange range)
    : context_(Share(context)), options_(options), range_(range) {
  if (!(options.flags & CL_MEM_USE_HOST_PTR)) options_.host_pointer = nullptr;
}

Memory::Result Memory::CreateBuffer(Context& context, const MemoryOptions& options,
                                    uint64_t size_bytes) {
  if (options.flags & CL_MEM_USE_HOST_PTR) {
    const auto place = context.shared_memory().Find(options.host_pointer);
    if (place && size_bytes <= place->remaining_bytes) {
      return CreateAlias(context, options, *place->allocation,
                         {place->offset_bytes, place->offset_bytes + size_bytes}, place->poison);
    }
  }
  auto buffer = std::make_shared<Memory>(Private{}, context, options, ByteRange{0, size_bytes});
  const Storage::Description description = {
      .size_bytes = size_bytes,
      .contents = {static_cast<std::byte*>(options.host_pointer)},
      .uses_contents = buffer->host_pointer() != nullptr,
      .is_for_mapping = (options.flags & CL_MEM_ALLOC_HOST_PTR) != 0};
  ASSIGN_OR_RETURN(buffer->storage_, Storage::Create(context, description));
  return buffer;
}

Memory::Result Memory::CreateImage(Context& context, const MemoryOptions& options,
                                   const ImageLayout& layout) {
  if (layout.format.is_planar() || CanViewInPlace(context, options, layout)) {
    ASSIGN_OR_RETURN(auto image, CreateBuffer(context, options, layout.size_bytes()));
    image->image_ = layout;
    return image;
  }
  const uint64_t size_bytes = layout.size_bytes();
  auto image = std::make_shared<Memory>(Private{}, context, options, ByteRange{0, size_bytes});
  image->image_ = layout;
  image->is_opaque_ = true;
  const Storage::Description description = {
      .size_bytes = size_bytes,
      .image = hal::ImageDescription{layout.geometry, layout.format, layout.extent},
      .contents = {static_cast<std::byte*>(options.host_pointer), layout.row_pitch_bytes,
                   layout.slice_pitch_bytes},
      .uses_contents = image->host_pointer() != nullptr,
      .is_for_mapping = (options.flags & CL_MEM_ALLOC_HOST_PTR) != 0};
  ASSIGN_OR_RETURN(image->storage_, Storage::Create(context, description));
  return image;
}

std::shared_ptr<Memory> Memory::CreateAlias(Context& context, const MemoryOptions& options,
                                            const Aliases& aliases, ByteRange range,
                                            std::shared_ptr<Poison> poison) {
  auto buffer = std::make_shared<Memory>(Private{}, context, options, range);
  buffer->storage_ = std::make_shared<Storage>(context, aliases, std::move(poison));
  return buffer;
}

Memory::Result Memory::ImportImage(const MemoryOptions& options, const ImageLayout& layout,
                                   const std::shared_ptr<Memory>& buffer) {
  if (layout.geometry == program::Geometry::k2d) {
    buffer->image_ = layout;
    // A device finds out here whether it can use that layout.
    for (Device* device : buffer->context().devices()) {
      if (buffer->storage_->On(*device).memory) RETURN_IF_ERROR(buffer->ImageOn(*device).status());
    }
    return buffer;
  }
  ASSIGN_OR_RETURN(auto image, CreateImage(buffer->context(), options, layout));
  image->original_ = buffer;
  return image;
}

std::shared_ptr<Memory> Memory::CreateSubBuffer(MemoryOptions options, ByteRange range) {
  if (host_pointer()) options.host_pointer = static_cast<std::byte*>(host_pointer()) + range.begin;
  auto child =
      std::make_shared<Memory>(Private{}, *context_, options,
                               ByteRange{range_.begin + range.begin, range_.begin + range.end});
  child->parent_ = Share(*this);
  child->storage_ = storage_;
  child->is_opaque_ = is_opaque_;
  return child;
}

std::shared_ptr<Memory> Memory::CreateView(const MemoryOptions& options,
                                           const ImageLayout& layout) {
  auto view = CreateSubBuffer(options, {0, layout.size_bytes()});
  view->image_ = layout;
  return view;
}

std::shared_ptr<Memory> Memory::CreatePlaneView(const MemoryOptions& options,
                                                program::ImageFormat format, int plane) {
  ImageLayout layout = *image_;
  layout.format = format;
  layout.extent = {layout.extent[0] >> plane, layout.extent[1] >> plane, 1};
  layout.slice_pitch_bytes >>= plane;
  const uint64_t start_bytes = plane * image_->slice_pitch_bytes;
  auto view = CreateSubBuffer(options, {start_bytes, start_bytes + layout.size_bytes()});
  view->image_ = layout;
  return view;
}

absl::StatusOr<std::shared_ptr<hal::Image>> Memory::ImageOn(Device& device) {
  if (is_opaque_) return storage_->On(device).image;
  const std::lock_guard lock(mutex_);
  views_.resize(context_->devices().size());
  std::shared_ptr<hal::Image>& view = views_[context_->IndexOf(device)];
  if (!view) {
    ASSIGN_OR_RETURN(view, device.hal().CreateImage({image_->geometry, image_->format,
                                                     image_->extent, BufferOn(device),
                                                     image_->row_pitch_bytes, image_->modifier}));
  }
  return view;
}

Position Memory::Linearize(const Position& position) const {
  const auto [x, y, z] = position.origin;
  if (!image_) return {{range_.begin + x}, position.row_pitch_bytes, position.slice_pitch_bytes};
  const uint64_t offset_bytes = x * image_->format.texel_bytes() + y * image_->row_pitch_bytes +
                                z * image_->slice_pitch_bytes;
  return {{range_.begin + offset_bytes}, image_->row_pitch_bytes, image_->slice_pitch_bytes};
}

Footprint Memory::FootprintOf(const Position& position, const blit::Region& region) const {
  const Position linear = Linearize(position);
  return {linear.origin[0], region, linear.row_pitch_bytes, linear.slice_pitch_bytes};
}

Footprint Memory::WholeFootprint() const {
  return FootprintOf({}, image_ && !image_->format.is_planar()
                             ? WholeRegion({image_->geometry, image_->format, image_->extent})
                             : blit::Region{size_bytes()});
}

absl::StatusOr<blit::Box> Memory::BoxOn(Device& device, const Position& position) {
  if (is_opaque_ || is_tiled_view()) {
    ASSIGN_OR_RETURN(auto image, ImageOn(device));
    return blit::ImageBox{std::move(image), position.origin};
  }
  const Position linear = Linearize(position);
  return blit::LinearBox{{storage_->On(device).memory, linear.origin[0]},
                         linear.row_pitch_bytes,
                         linear.slice_pitch_bytes};
}

absl::StatusOr<Mapping> Memory::AddMapping(Device& device, const Position& position,
                                           const blit::Region& region, cl_map_flags flags) {
  ASSIGN_OR_RETURN(std::byte* const base, storage_->MappingBase(device, SizeBytes(region)));
  const Position linear = Linearize(position);
  const HostBox host = {base + linear.origin[0], linear.row_pitch_bytes, linear.slice_pitch_bytes};
  const std::lock_guard lock(mutex_);
  return mappings_.emplace(host.start, Mapping{position, region, host, flags})->second;
}

Memory::Mappings::node_type Memory::RemoveMapping(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin() || std::prev(after)->first != address) return {};
  return mappings_.extract(std::prev(after));
}

void Memory::RestoreMapping(Mappings::node_type mapping) {
  const std::lock_guard lock(mutex_);
  mappings_.insert(std::move(mapping));
}

std::shared_ptr<const hal::BufferRules> Memory::Rules() {
  hal::BufferRules rules = {.may_read = !(flags() & CL_MEM_WRITE_ONLY),
                            .may_write = !(flags() & CL_MEM_READ_ONLY),
                            .written = storage_->written()};
  for (Memory* each = this; each != nullptr; each = each->parent()) {
    const std::lock_guard lock(each->mutex_);
    for (const auto& [address, mapping] : each->mappings_) {
      rules.mapped.push_back({each->Linearize(mapping.position).origin[0],
                              SizeBytes(mapping.region), mapping.flags != CL_MAP_READ});
    }
  }
  return std::make_shared<const hal::BufferRules>(std::move(rules));
}

size_t Memory::mapping_count() {
  const std::lock_guard lock(mutex_);
  return mappings_.size();
}

}  // namespace cruller::core
