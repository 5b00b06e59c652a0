// Entry points that read, write, copy, fill and map images, with those of cl_cruller_image_copy.
#include <optional>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/memory/memory.h"
#include "driver/api/queue/enqueue.h"
#include "driver/api/queue/recordable.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Direction;
using core::Memory;
using core::Position;

// A box that lies inside an image.
struct ImageArea {
  Memory& image;
  Position position;
  blit::Region region;
};

absl::StatusOr<ImageArea> ReadArea(Memory& image, const size_t* origin, const size_t* size) {
  if (!origin || !size) return Error(CL_INVALID_VALUE, "the origin or the region is null");
  // An axis that the image lacks has an extent of 1, which leaves only the origin 0 and the size 1.
  for (int axis = 0; axis < 3; ++axis) {
    if (size[axis] == 0 || SaturatingAdd(origin[axis], size[axis]) > image.image()->extent[axis]) {
      return Error(CL_INVALID_VALUE, "the region is empty or outside the image");
    }
  }
  const program::ImageFormat format = image.image()->format;
  if (format.is_planar())
    return Error(CL_IMAGE_FORMAT_NOT_SUPPORTED,
                 "commands take the planes of a planar image, one at a time");
  if (format.is_packed_yuv() && (origin[0] | size[0]) % 2 != 0)
    return Error(CL_INVALID_VALUE, "the region splits a pair of YUV texels");
  return ImageArea{image,
                   {{origin[0], origin[1], origin[2]}},
                   {size[0] * image.image()->format.texel_bytes(), size[1], size[2]}};
}

absl::StatusOr<ImageArea> ReadArea(const core::Queue& queue, cl_mem handle, const size_t* origin,
                                   const size_t* size) {
  ASSIGN_OR_RETURN(Memory* const image, ImageFor(queue, handle));
  return ReadArea(*image, origin, size);
}

// Where the area's texels lie in linear memory, given pitches as clEnqueueReadImage takes them.
absl::StatusOr<Position> ReadLinearSide(const ImageArea& area, size_t offset_bytes,
                                        size_t row_pitch_bytes, size_t slice_pitch_bytes) {
  const program::Geometry geometry = area.image.image()->geometry;
  if (geometry == program::Geometry::k1dArray && slice_pitch_bytes != 0) {
    if (slice_pitch_bytes < row_pitch_bytes ||
        (row_pitch_bytes != 0 && row_pitch_bytes < area.region.width_bytes)) {
      return Error(CL_INVALID_VALUE, "a pitch does not fit the region");
    }
    return ResolvePitches({offset_bytes}, area.region, slice_pitch_bytes, 0);
  }
  if (program::CoordinateCount(geometry) < 3 && slice_pitch_bytes != 0) {
    return Error(CL_INVALID_VALUE, "this type of image takes no slice pitch");
  }
  return ResolvePitches({offset_bytes}, area.region, row_pitch_bytes, slice_pitch_bytes);
}

// `Pointer` is void* for a read, and const void* for a write.
template <cl_command_type kType, Direction kDirection, typename Pointer>
absl::Status EnqueueImageTransfer(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                                  const size_t* origin, const size_t* size, size_t row_pitch,
                                  size_t slice_pitch, Pointer pointer, cl_uint wait_count,
                                  const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(const ImageArea area, ReadArea(queue, handle, origin, size));
  ASSIGN_OR_RETURN(const Position on_host, ReadLinearSide(area, 0, row_pitch, slice_pitch));
  ASSIGN_OR_RETURN(const core::HostBox host, LocateOnHost(pointer, on_host, area.region));
  return EnqueueTransfer(queue, kType, kDirection, area.image, area.position, host, area.region,
                         {wait_count, wait_list, event}, blocking);
}

WorkOrError FillImage(core::Queue& queue, cl_mem handle, const void* color, const size_t* origin,
                      const size_t* size) {
  ASSIGN_OR_RETURN(const ImageArea area, ReadArea(queue, handle, origin, size));
  if (!color) return Error(CL_INVALID_VALUE, "the colour is null");
  if (area.image.image()->format.is_packed_yuv())
    return Error(CL_IMAGE_FORMAT_NOT_SUPPORTED, "a packed YUV image cannot be filled");
  return core::FillImageWork(area.image, area.position, area.region, color);
}

// How a copy between different formats converts them, if any can.
std::optional<blit::Conversion> FindConversion(program::ImageFormat from, program::ImageFormat to) {
  using enum program::ChannelOrder;
  if (from.type != to.type) return std::nullopt;
  for (const auto& [linear, srgb] : {std::pair(kRgba, kSrgba), std::pair(kBgra, kSbgra)}) {
    if (from.order == linear && to.order == srgb) return blit::Conversion::kLinearToSrgb;
    if (from.order == srgb && to.order == linear) return blit::Conversion::kSrgbToLinear;
  }
  return std::nullopt;
}

template <bool kMayConvert>
WorkOrError CopyImage(core::Queue& queue, cl_mem source_handle, cl_mem destination_handle,
                      const size_t* source_origin, const size_t* destination_origin,
                      const size_t* size) {
  ASSIGN_OR_RETURN(Memory* const source, ImageFor(queue, source_handle));
  ASSIGN_OR_RETURN(Memory* const destination, ImageFor(queue, destination_handle));
  const auto conversion = FindConversion(source->image()->format, destination->image()->format);
  if (source->image()->format != destination->image()->format && !(kMayConvert && conversion)) {
    return Error(CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
  }
  ASSIGN_OR_RETURN(const ImageArea from, ReadArea(*source, source_origin, size));
  ASSIGN_OR_RETURN(const ImageArea to, ReadArea(*destination, destination_origin, size));
  RETURN_IF_ERROR(CheckNoOverlap(*source, from.position, *destination, to.position, from.region));
  return core::CopyWork(*source, from.position, *destination, to.position, from.region, conversion);
}

// The buffer's side of a copy to or from an image.
struct BufferSide {
  cl_mem handle;
  size_t offset_bytes;
  size_t row_pitch_bytes = 0;
  size_t slice_pitch_bytes = 0;
};

WorkOrError BufferCopyWork(bool to_buffer, core::Queue& queue, cl_mem image, const size_t* origin,
                           const size_t* size, const BufferSide& side) {
  ASSIGN_OR_RETURN(Memory* const buffer, BufferFor(queue, side.handle));
  ASSIGN_OR_RETURN(const ImageArea area, ReadArea(queue, image, origin, size));
  if (area.image.image()->geometry == program::Geometry::k1dBuffer &&
      area.image.parent() == buffer) {
    return Error(CL_INVALID_MEM_OBJECT, "the image is made from that buffer");
  }
  ASSIGN_OR_RETURN(
      const Position linear,
      ReadLinearSide(area, side.offset_bytes, side.row_pitch_bytes, side.slice_pitch_bytes));
  RETURN_IF_ERROR(CheckInBuffer(*buffer, linear, area.region));
  RETURN_IF_ERROR(CheckNoOverlap(area.image, area.position, *buffer, linear, area.region));
  return to_buffer ? core::CopyWork(area.image, area.position, *buffer, linear, area.region)
                   : core::CopyWork(*buffer, linear, area.image, area.position, area.region);
}

WorkOrError CopyImageToBuffer(core::Queue& queue, cl_mem image, cl_mem buffer, const size_t* origin,
                              const size_t* size, size_t offset_bytes) {
  return BufferCopyWork(/*to_buffer=*/true, queue, image, origin, size, {buffer, offset_bytes});
}

WorkOrError CopyBufferToImage(core::Queue& queue, cl_mem buffer, cl_mem image, size_t offset_bytes,
                              const size_t* origin, const size_t* size) {
  return BufferCopyWork(/*to_buffer=*/false, queue, image, origin, size, {buffer, offset_bytes});
}

WorkOrError CopyImageToBufferPitched(core::Queue& queue, cl_mem image, cl_mem buffer,
                                     const size_t* origin, const size_t* size, size_t offset_bytes,
                                     size_t row_pitch, size_t slice_pitch) {
  return BufferCopyWork(/*to_buffer=*/true, queue, image, origin, size,
                        {buffer, offset_bytes, row_pitch, slice_pitch});
}

WorkOrError CopyBufferToImagePitched(core::Queue& queue, cl_mem buffer, cl_mem image,
                                     size_t offset_bytes, size_t row_pitch, size_t slice_pitch,
                                     const size_t* origin, const size_t* size) {
  return BufferCopyWork(/*to_buffer=*/false, queue, image, origin, size,
                        {buffer, offset_bytes, row_pitch, slice_pitch});
}

absl::StatusOr<void*> EnqueueMapImage(cl_command_queue queue_handle, cl_mem handle,
                                      cl_bool blocking, cl_map_flags flags, const size_t* origin,
                                      const size_t* size, size_t* row_pitch, size_t* slice_pitch,
                                      cl_uint wait_count, const cl_event* wait_list,
                                      cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(const ImageArea area, ReadArea(queue, handle, origin, size));
  const core::ImageLayout& layout = *area.image.image();
  if (!row_pitch || (!slice_pitch && ReportedSlicePitch(layout) != 0)) {
    return Error(CL_INVALID_VALUE, "a pitch's pointer is null");
  }
  ASSIGN_OR_RETURN(const core::HostBox host,
                   EnqueueMap(queue, CL_COMMAND_MAP_IMAGE, area.image, flags, area.position,
                              area.region, {wait_count, wait_list, event}, blocking));
  *row_pitch = layout.reported_row_pitch_bytes;
  if (slice_pitch) *slice_pitch = ReportedSlicePitch(layout);
  return host.start;
}

}  // namespace

void AddImageCommandEntries(Entries& table) {
  using enum Direction;
  SET_ENTRY(table, clEnqueueReadImage, EnqueueImageTransfer<CL_COMMAND_READ_IMAGE, kToHost, void*>);
  SET_ENTRY(table, clEnqueueWriteImage,
            EnqueueImageTransfer<CL_COMMAND_WRITE_IMAGE, kToDevice, const void*>);
  SET_RECORDABLE(table, FillImage, CL_COMMAND_FILL_IMAGE, FillImage);
  SET_RECORDABLE(table, CopyImage, CL_COMMAND_COPY_IMAGE, CopyImage</*kMayConvert=*/false>);
  SET_RECORDABLE(table, CopyImageToBuffer, CL_COMMAND_COPY_IMAGE_TO_BUFFER, CopyImageToBuffer);
  SET_RECORDABLE(table, CopyBufferToImage, CL_COMMAND_COPY_BUFFER_TO_IMAGE, CopyBufferToImage);
  SET_ENTRY(table, clEnqueueMapImage, EnqueueMapImage);
  SET_EXTENSION(table, clEnqueueCopyImageToBufferPitchedCRULLER,
                Recordable<CopyImageToBufferPitched>::ToQueue<CL_COMMAND_COPY_IMAGE_TO_BUFFER>);
  SET_EXTENSION(table, clEnqueueCopyBufferToImagePitchedCRULLER,
                Recordable<CopyBufferToImagePitched>::ToQueue<CL_COMMAND_COPY_BUFFER_TO_IMAGE>);
  SET_EXTENSION(table, clEnqueueConvertImageCRULLER,
                Recordable<CopyImage</*kMayConvert=*/true>>::ToQueue<CL_COMMAND_COPY_IMAGE>);
}

}  // namespace cruller::api
