// Entry points that create and describe images.
#include <CL/cl_va_api_media_sharing_intel.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/memory/external_memory.h"
#include "driver/api/memory/memory.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::ImageLayout;
using program::ChannelOrder;
using program::ChannelType;
using program::Geometry;
using program::ImageFormat;

constexpr std::pair<cl_mem_object_type, Geometry> kImageTypes[] = {
    {CL_MEM_OBJECT_IMAGE1D, Geometry::k1d},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, Geometry::k1dBuffer},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, Geometry::k1dArray},
    {CL_MEM_OBJECT_IMAGE2D, Geometry::k2d},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, Geometry::k2dArray},
    {CL_MEM_OBJECT_IMAGE3D, Geometry::k3d},
};

std::optional<Geometry> GeometryOf(cl_mem_object_type type) {
  for (const auto& [known, geometry] : kImageTypes) {
    if (known == type) return geometry;
  }
  return std::nullopt;
}

cl_image_format ToApi(ImageFormat format) {
  return {static_cast<cl_channel_order>(format.order), static_cast<cl_channel_type>(format.type)};
}

// Whether the specification defines the format, which a device may still lack.
bool IsDefined(cl_image_format format) {
  const cl_channel_type type = format.image_channel_data_type;
  const auto type_is = [&](auto... types) { return ((type == cl_channel_type(types)) || ...); };
  if (type < CL_SNORM_INT8 || type > CL_UNORM_INT_101010_2) return false;
  const bool has_three_packed =
      type_is(CL_UNORM_SHORT_565, CL_UNORM_SHORT_555, CL_UNORM_INT_101010);
  const bool is_packed = has_three_packed || type_is(CL_UNORM_INT_101010_2, CL_UNORM_INT24);
  switch (format.image_channel_order) {
    case CL_R:
    case CL_A:
    case CL_RG:
    case CL_RA:
    case CL_Rx:
    case CL_RGx:
      return !is_packed;
    case CL_RGB:
    case CL_RGBx:
      return has_three_packed;
    case CL_RGBA:
      return !is_packed || type_is(CL_UNORM_INT_101010_2);
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
      return type_is(CL_UNORM_INT8, CL_SNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8);
    case CL_INTENSITY:
    case CL_LUMINANCE:
      return type_is(CL_UNORM_INT8, CL_UNORM_INT16, CL_SNORM_INT8, CL_SNORM_INT16, CL_HALF_FLOAT,
                     CL_FLOAT);
    case CL_DEPTH:
      return type_is(CL_UNORM_INT16, CL_FLOAT);
    case CL_sRGB:
    case CL_sRGBx:
    case CL_sRGBA:
    case CL_sBGRA:
    case CL_YUYV_INTEL:
    case CL_UYVY_INTEL:
    case CL_YVYU_INTEL:
    case CL_VYUY_INTEL:
    case CL_NV12_INTEL:
      return type_is(CL_UNORM_INT8);
    default:
      return false;
  }
}

bool IsSupported(const core::Context& context, cl_mem_flags flags, Geometry geometry,
                 ImageFormat format) {
  if (format.order == ChannelOrder::kDepth && geometry != Geometry::k2d &&
      geometry != Geometry::k2dArray) {
    return false;
  }
  if ((format.is_planar() || format.is_packed_yuv()) && geometry != Geometry::k2d) return false;
  const auto is_in = [&](const std::vector<ImageFormat>& list) {
    return std::find(list.begin(), list.end(), format) != list.end();
  };
  return std::all_of(context.devices().begin(), context.devices().end(), [&](const auto* device) {
    return (flags & CL_MEM_WRITE_ONLY || is_in(device->info().readable_formats)) &&
           (flags & (CL_MEM_READ_ONLY | CL_MEM_NO_ACCESS_INTEL) ||
            is_in(device->info().writable_formats));
  });
}

// CL_MEM_KERNEL_READ_AND_WRITE asks no more of a format than CL_MEM_READ_WRITE does.
absl::Status CheckImageFlags(cl_mem_flags flags) {
  return CheckMemoryFlags(flags & ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE});
}

hal::Size3 ExtentOf(Geometry geometry, const cl_image_desc& description) {
  hal::Size3 extent = {description.image_width, description.image_height, description.image_depth};
  const int coordinates = program::CoordinateCount(geometry);
  if (program::IsArray(geometry)) extent[coordinates - 1] = description.image_array_size;
  std::fill(extent.begin() + coordinates, extent.end(), 1);
  return extent;
}

absl::Status CheckExtent(const core::Context& context, const ImageLayout& layout) {
  using Info = hal::DeviceInfo;
  const Geometry geometry = layout.geometry;
  uint64_t size_bytes = layout.format.texel_bytes();
  for (int axis = 0; axis < program::CoordinateCount(geometry); ++axis) {
    const bool is_layers = program::IsArray(geometry) && axis == CoordinateCount(geometry) - 1;
    const auto limit = is_layers                         ? &Info::max_image_layers
                       : layout.format.is_planar()       ? &Info::max_planar_texels
                       : axis == 2                       ? &Info::max_image_3d_slices
                       : geometry == Geometry::k3d       ? &Info::max_image_3d_texels
                       : geometry == Geometry::k1dBuffer ? &Info::max_image_buffer_texels
                                                         : &Info::max_image_2d_texels;
    if (layout.extent[axis] > LeastLimit(context, limit))
      return Error(CL_INVALID_IMAGE_SIZE, "a side is longer than the device allows");
    size_bytes *= layout.extent[axis];
  }
  if (size_bytes > LeastLimit(context, &Info::max_allocation_bytes)) {
    return Error(CL_MEM_OBJECT_ALLOCATION_FAILURE,
                 "the image is larger than one allocation may be");
  }
  return absl::OkStatus();
}

// Fills in the layout's pitches, and returns whether those of the description are valid.
bool ResolveImagePitches(const cl_image_desc& description, ImageLayout& layout) {
  const uint64_t texel_bytes = layout.format.texel_bytes();
  const uint64_t width_bytes = layout.extent[0] * texel_bytes;
  const uint64_t row_pitch =
      description.image_row_pitch ? description.image_row_pitch : width_bytes;
  const bool is_1d_array = layout.geometry == Geometry::k1dArray;
  const bool has_slices = is_1d_array || program::CoordinateCount(layout.geometry) == 3;
  const uint64_t slice_bytes = SaturatingMultiply(row_pitch, is_1d_array ? 1 : layout.extent[1]);
  const uint64_t slice_pitch =
      has_slices && description.image_slice_pitch ? description.image_slice_pitch : slice_bytes;
  layout.reported_row_pitch_bytes = row_pitch;
  layout.row_pitch_bytes = is_1d_array ? slice_pitch : row_pitch;
  layout.slice_pitch_bytes = SaturatingMultiply(slice_pitch, is_1d_array ? layout.extent[1] : 1);
  return row_pitch >= width_bytes && row_pitch % texel_bytes == 0 && slice_pitch >= slice_bytes &&
         slice_pitch % row_pitch == 0 &&
         SaturatingMultiply(layout.slice_pitch_bytes, layout.extent[2]) <= kAddressSpaceBytes;
}

absl::Status CheckViewOfBuffer(const core::Memory& buffer, const ImageLayout& layout) {
  if (layout.slice_pitch_bytes > buffer.size_bytes()) {
    return Error(layout.geometry == Geometry::k2d ? CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
                                                  : CL_INVALID_IMAGE_DESCRIPTOR,
                 "the image is larger than its buffer");
  }
  for (const core::Device* device : buffer.context().devices()) {
    const hal::DeviceInfo& info = device->info();
    if (buffer.range().begin % info.view_offset_alignment_bytes != 0 ||
        (layout.geometry == Geometry::k2d &&
         layout.row_pitch_bytes % info.view_pitch_alignment_bytes != 0)) {
      return Error(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                   "the buffer's origin or the row pitch is not aligned for the device");
    }
  }
  return absl::OkStatus();
}

// The order of the channels in memory, whatever they mean.
ChannelOrder StoredOrder(ChannelOrder order) {
  using enum ChannelOrder;
  return order == kSrgba ? kRgba : order == kSbgra ? kBgra : order == kDepth ? kR : order;
}

absl::Status CheckViewOfImage(const core::Memory& image, const ImageLayout& layout) {
  const ImageLayout& viewed = *image.image();
  if (layout.geometry != Geometry::k2d || viewed.geometry != Geometry::k2d ||
      layout.extent != viewed.extent) {
    return Error(CL_INVALID_IMAGE_DESCRIPTOR, "the description differs from the viewed image's");
  }
  if (layout.format.type != viewed.format.type ||
      StoredOrder(layout.format.order) != StoredOrder(viewed.format.order)) {
    return Error(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format cannot view the other image's");
  }
  if (image.is_opaque() && layout.format != viewed.format) {
    return Error(CL_IMAGE_FORMAT_NOT_SUPPORTED,
                 "only an image made from a buffer can be viewed in another order");
  }
  return absl::OkStatus();
}

absl::Status CheckYuv(const ImageLayout& layout, cl_mem_flags flags, bool has_own_memory) {
  if (layout.format.is_packed_yuv() && layout.extent[0] % 2 != 0) {
    return Error(CL_INVALID_IMAGE_DESCRIPTOR, "a packed YUV image has an even width");
  }
  if (!layout.format.is_planar()) return absl::OkStatus();
  if (!(flags & CL_MEM_HOST_NO_ACCESS))
    return Error(CL_INVALID_VALUE, "a planar image needs CL_MEM_HOST_NO_ACCESS");
  if ((layout.extent[0] | layout.extent[1] | layout.row_pitch_bytes) % 4 != 0 || !has_own_memory) {
    return Error(
        CL_INVALID_IMAGE_DESCRIPTOR,
        "a planar image has memory of its own, and sides and a pitch that are multiples of 4");
  }
  return absl::OkStatus();
}

// The description's depth selects the plane, and its other sizes mean nothing.
absl::StatusOr<cl_mem> CreatePlane(core::Memory& planar, const core::MemoryOptions& options,
                                   ImageFormat format, size_t plane) {
  if (plane > 1) return Error(CL_INVALID_IMAGE_DESCRIPTOR, "the image has planes 0 and 1");
  if (format.order != (plane == 0 ? ChannelOrder::kR : ChannelOrder::kRg) ||
      (format.type != ChannelType::kUnorm8 && format.type != ChannelType::kUint8)) {
    return Error(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                 "plane 0 is CL_R and plane 1 is CL_RG, of CL_UNORM_INT8 or CL_UNSIGNED_INT8");
  }
  return Publish<cl_mem>(planar.CreatePlaneView(options, format, plane));
}

// The object that the image is to view, or null.
absl::StatusOr<core::Memory*> ReadParent(const core::Context& context, Geometry geometry,
                                         cl_mem handle) {
  if (!handle && geometry != Geometry::k1dBuffer) return nullptr;
  core::Memory* const parent = Find(handle);
  if (!parent || &parent->context() != &context ||
      (geometry != Geometry::k1dBuffer && geometry != Geometry::k2d)) {
    return Error(CL_INVALID_IMAGE_DESCRIPTOR, "this type of image cannot be made from that memory");
  }
  return parent;
}

// `kBadDescription` is the error for a zero size or a wrong pitch, which the older calls name
// differently.
template <cl_int kBadDescription>
absl::StatusOr<cl_mem> CreateAnyImage(cl_context handle, const cl_mem_properties* properties,
                                      cl_mem_flags flags, const cl_image_format* format,
                                      const cl_image_desc* description, void* host_pointer) {
  LOOK_UP(context, handle);
  RETURN_IF_ERROR(CheckImageFlags(flags));
  flags &= ~cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE};
  if (!format || !IsDefined(*format))
    return Error(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                 "the format is null, or its order and type do not go together");
  const auto geometry = description ? GeometryOf(description->image_type) : std::nullopt;
  if (!geometry || description->num_mip_levels != 0 || description->num_samples != 0) {
    return Error(CL_INVALID_IMAGE_DESCRIPTOR,
                 "the description is null, or has an unknown type, mipmaps or samples");
  }
  ASSIGN_OR_RETURN(core::Memory* const parent, ReadParent(context, *geometry, description->buffer));
  ASSIGN_OR_RETURN(const core::MemoryOptions options,
                   parent ? ReadChildOptions(*parent, properties, flags)
                          : ReadMemoryOptions(context, properties, flags, host_pointer));
  if (parent && host_pointer) return Error(CL_INVALID_HOST_PTR, "a view takes no host pointer");

  ImageLayout layout = {
      *geometry,
      {ChannelOrder(format->image_channel_order), ChannelType(format->image_channel_data_type)},
      ExtentOf(*geometry, *description)};
  if (parent && parent->image() && parent->image()->format.is_planar()) {
    return CreatePlane(*parent, options, layout.format, description->image_depth);
  }
  if (std::count(layout.extent.begin(), layout.extent.end(), 0) > 0)
    return Error(kBadDescription, "a side is 0");
  if (!IsSupported(context, options.flags, layout.geometry, layout.format)) {
    return Error(CL_IMAGE_FORMAT_NOT_SUPPORTED, "the format is not supported with these flags");
  }
  RETURN_IF_ERROR(CheckExtent(context, layout));
  const bool has_pitches = description->image_row_pitch || description->image_slice_pitch;
  const bool is_import = IsImport(context, options.properties);
  if (has_pitches && !parent && !host_pointer && !is_import)
    return Error(kBadDescription, "there are pitches but no host pointer");
  if (!ResolveImagePitches(*description, layout))
    return Error(kBadDescription, "a pitch is too small or not a whole multiple");
  RETURN_IF_ERROR(CheckYuv(layout, options.flags, !parent && !is_import));

  if (is_import) return PublishMemory(context, ImportImage(context, options, layout));
  if (!parent) return PublishMemory(context, core::Memory::CreateImage(context, options, layout));
  if (parent->image()) {
    RETURN_IF_ERROR(CheckViewOfImage(*parent, layout));
    const ImageFormat new_format = layout.format;
    layout = *parent->image();
    layout.format = new_format;
  } else {
    RETURN_IF_ERROR(CheckViewOfBuffer(*parent, layout));
  }
  return Publish<cl_mem>(parent->CreateView(options, layout));
}

absl::StatusOr<cl_mem> CreateImage(cl_context context, cl_mem_flags flags,
                                   const cl_image_format* format, const cl_image_desc* description,
                                   void* host_pointer) {
  return CreateAnyImage<CL_INVALID_IMAGE_DESCRIPTOR>(context, nullptr, flags, format, description,
                                                     host_pointer);
}

absl::StatusOr<cl_mem> CreateImage2d(cl_context context, cl_mem_flags flags,
                                     const cl_image_format* format, size_t width, size_t height,
                                     size_t row_pitch, void* host_pointer) {
  const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                                     .image_width = width,
                                     .image_height = height,
                                     .image_row_pitch = row_pitch};
  return CreateAnyImage<CL_INVALID_IMAGE_SIZE>(context, nullptr, flags, format, &description,
                                               host_pointer);
}

absl::StatusOr<cl_mem> CreateImage3d(cl_context context, cl_mem_flags flags,
                                     const cl_image_format* format, size_t width, size_t height,
                                     size_t depth, size_t row_pitch, size_t slice_pitch,
                                     void* host_pointer) {
  const cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE3D,
                                     .image_width = width,
                                     .image_height = height,
                                     .image_depth = depth > 1 ? depth : 0,  // This call refuses 1.
                                     .image_row_pitch = row_pitch,
                                     .image_slice_pitch = slice_pitch};
  return CreateAnyImage<CL_INVALID_IMAGE_SIZE>(context, nullptr, flags, format, &description,
                                               host_pointer);
}

absl::Status GetSupportedImageFormats(cl_context handle, cl_mem_flags flags,
                                      cl_mem_object_type type, cl_uint capacity,
                                      cl_image_format* formats, cl_uint* count) {
  LOOK_UP(context, handle);
  RETURN_IF_ERROR(CheckImageFlags(flags));
  const std::optional<Geometry> geometry = GeometryOf(type);
  if (!geometry || (formats && capacity == 0))
    return Error(CL_INVALID_VALUE, "the image type is unknown, or the list has no room");
  const hal::DeviceInfo& info = context.devices().front()->info();
  cl_uint found = 0;
  for (ImageFormat format :
       flags& CL_MEM_WRITE_ONLY ? info.writable_formats : info.readable_formats) {
    if (!IsSupported(context, flags, *geometry, format)) continue;
    if (formats && found < capacity) formats[found] = ToApi(format);
    ++found;
  }
  if (count) *count = found;
  return absl::OkStatus();
}

absl::Status GetImageInfo(cl_mem handle, cl_image_info name, size_t capacity, void* value,
                          size_t* size) {
  LOOK_UP(memory, handle);
  if (!memory.image()) return Error(CL_INVALID_MEM_OBJECT, "it is a buffer, not an image");
  const ImageLayout& image = *memory.image();
  const bool is_array = program::IsArray(image.geometry);
  const int spatial_axes = program::CoordinateCount(image.geometry) - is_array;
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_IMAGE_FORMAT:
      return answer.Value<cl_image_format>(ToApi(image.format));
    case CL_IMAGE_ELEMENT_SIZE:
      return answer.Value<size_t>(image.format.texel_bytes());
    case CL_IMAGE_ROW_PITCH:
      return answer.Value<size_t>(image.reported_row_pitch_bytes);
    case CL_IMAGE_SLICE_PITCH:
      return answer.Value<size_t>(ReportedSlicePitch(image));
    case CL_IMAGE_WIDTH:
      return answer.Value<size_t>(image.extent[0]);
    case CL_IMAGE_HEIGHT:
      return answer.Value<size_t>(spatial_axes >= 2 ? image.extent[1] : 0);
    case CL_IMAGE_DEPTH:
      return answer.Value<size_t>(spatial_axes == 3 ? image.extent[2] : 0);
    case CL_IMAGE_ARRAY_SIZE:
      return answer.Value<size_t>(is_array ? image.extent[spatial_axes] : 0);
    case CL_IMAGE_BUFFER:
      return answer.Value<cl_mem>(HandleOf<cl_mem>(memory.parent()));
    case CL_IMAGE_VA_API_PLANE_INTEL:
      if (!memory.media_plane())
        return Error(CL_INVALID_MEM_OBJECT, "it is not of a VA-API surface");
      return answer.Value<cl_uint>(memory.media_plane()->plane);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
      return answer.Value<cl_uint>(0);
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

cl_mem_object_type ImageType(Geometry geometry) {
  return std::find_if(std::begin(kImageTypes), std::end(kImageTypes),
                      [&](const auto& entry) { return entry.second == geometry; })
      ->first;
}

uint64_t ReportedSlicePitch(const ImageLayout& image) {
  if (image.geometry == Geometry::k1dArray) return image.row_pitch_bytes;
  return program::CoordinateCount(image.geometry) == 3 ? image.slice_pitch_bytes : 0;
}

void AddImageEntries(Entries& table) {
  SET_ENTRY(table, clCreateImage, CreateImage);
  SET_ENTRY(table, clCreateImageWithProperties, CreateAnyImage<CL_INVALID_IMAGE_DESCRIPTOR>);
  SET_ENTRY(table, clCreateImage2D, CreateImage2d);
  SET_ENTRY(table, clCreateImage3D, CreateImage3d);
  SET_ENTRY(table, clGetSupportedImageFormats, GetSupportedImageFormats);
  SET_ENTRY(table, clGetImageInfo, GetImageInfo);
}

}  // namespace cruller::api
