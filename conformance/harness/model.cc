#include "conformance/harness/model.h"

#include <CL/cl_gl.h>
#include <algorithm>
#include <cstdio>
#include <cstring>

namespace cruller::conformance {
namespace {

constexpr Size3 kZero = {};

// 0 for the packed types.
size_t ChannelBytes(cl_channel_type type) {
  switch (type) {
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
      return 1;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
      return 2;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
      return 4;
    default:
      return 0;
  }
}

std::string Hex(const uint8_t* bytes, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    char digits[3];
    std::snprintf(digits, sizeof(digits), "%02x", bytes[i]);
    text += digits;
  }
  return text;
}

}  // namespace

std::string TypeName(cl_mem_object_type type) {
  constexpr const char* kNames[] = {"1D", "1DBuffer", "1DArray", "2D", "2DArray", "3D"};
  return kNames[std::ranges::find(kImageTypes, type) - kImageTypes];
}

int AxisCount(cl_mem_object_type type) {
  if (type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE1D_BUFFER) return 1;
  return type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D ? 2 : 3;
}

size_t ChannelCount(cl_image_format format) {
  switch (format.image_channel_order) {
    case CL_RG:
    case CL_RA:
      return 2;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_sRGBA:
    case CL_sBGRA:
      return 4;
    default:
      return 1;
  }
}

size_t TexelBytes(cl_image_format format) {
  return ChannelCount(format) * ChannelBytes(format.image_channel_data_type);
}

std::vector<cl_image_format> SupportedFormats(cl_mem_object_type type, cl_mem_flags flags) {
  cl_uint count = 0;
  CHECK_CL(clGetSupportedImageFormats(TheContext(), flags, type, 0, nullptr, &count));
  std::vector<cl_image_format> formats(count);
  CHECK_CL(clGetSupportedImageFormats(TheContext(), flags, type, count, formats.data(), nullptr));
  // Orders that extensions add have rules of their own.
  std::erase_if(formats, [](cl_image_format format) {
    return TexelBytes(format) == 0 || format.image_channel_order > CL_ABGR ||
           format.image_channel_order == CL_DEPTH_STENCIL;
  });
  return formats;
}

std::string Describe(cl_image_format format) {
  char text[40];
  std::snprintf(text, sizeof(text), "order %#x, type %#x", format.image_channel_order,
                format.image_channel_data_type);
  return text;
}

std::string Describe(const Size3& size) {
  return "(" + std::to_string(size[0]) + ", " + std::to_string(size[1]) + ", " +
         std::to_string(size[2]) + ")";
}

void CopyBox(const HostBox& from, const HostBox& to, const Size3& region) {
  for (size_t z = 0; z < region[2]; ++z) {
    for (size_t y = 0; y < region[1]; ++y) {
      std::memcpy(to.start + z * to.slice_pitch_bytes + y * to.row_pitch_bytes,
                  from.start + z * from.slice_pitch_bytes + y * from.row_pitch_bytes, region[0]);
    }
  }
}

std::string Difference(const Bytes& got, const Bytes& want) {
  if (got == want) return "";
  if (got.size() != want.size()) return "the sizes differ";
  const size_t at = std::ranges::mismatch(got, want).in1 - got.begin();
  return "byte " + std::to_string(at) + " is " + Hex(&got[at], 1) + ", not " + Hex(&want[at], 1);
}

std::string ModelBuffer::Difference() const {
  return conformance::Difference(ReadBuffer(memory, model.size()), model);
}

ModelImage::ModelImage(cl_mem_object_type type, cl_image_format format, const Size3& extent,
                       Bytes data, cl_mem_flags flags)
    : type(type),
      format(format),
      extent(extent),
      texel_bytes(TexelBytes(format)),
      model(std::move(data)) {
  void* initial = model.empty() ? nullptr : model.data();
  model.resize(Volume(extent) * texel_bytes);
  cl_image_desc description = {.image_type = type, .image_width = extent[0]};
  if (type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
    buffer = MakeBuffer(model.size(), std::exchange(initial, nullptr));
    description.buffer = buffer;
  } else if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
    description.image_array_size = extent[1];
  } else if (type != CL_MEM_OBJECT_IMAGE1D) {
    description.image_height = extent[1];
  }
  if (type == CL_MEM_OBJECT_IMAGE2D_ARRAY) description.image_array_size = extent[2];
  if (type == CL_MEM_OBJECT_IMAGE3D) description.image_depth = extent[2];
  cl_int creating_image = CL_SUCCESS;
  memory = Memory(clCreateImage(TheContext(), flags | (initial ? CL_MEM_COPY_HOST_PTR : 0), &format,
                                &description, initial, &creating_image));
  CHECK_CL(creating_image);
}

HostBox ModelImage::At(const Size3& origin) {
  const size_t row_bytes = extent[0] * texel_bytes;
  const size_t row = origin[2] * extent[1] + origin[1];
  return {&model[row * row_bytes + origin[0] * texel_bytes], row_bytes, row_bytes * extent[1]};
}

Size3 ModelImage::InBytes(const Size3& region) const {
  return {region[0] * texel_bytes, region[1], region[2]};
}

void ModelImage::FillModel(const Size3& origin, const Size3& region, const Bytes& texel) {
  Bytes row;
  for (size_t x = 0; x < region[0]; ++x) row.insert(row.end(), texel.begin(), texel.end());
  CopyBox({row.data(), 0, 0}, At(origin), InBytes(region));
}

std::string ModelImage::Difference(const HostBox& got) const {
  const size_t row_bytes = extent[0] * texel_bytes;
  const uint8_t* want = model.data();
  for (size_t z = 0; z < extent[2]; ++z) {
    for (size_t y = 0; y < extent[1]; ++y, want += row_bytes) {
      const uint8_t* row = got.start + z * got.slice_pitch_bytes + y * got.row_pitch_bytes;
      if (std::memcmp(row, want, row_bytes) == 0) continue;
      const size_t x = (std::mismatch(row, row + row_bytes, want).first - row) / texel_bytes;
      return "texel " + Describe(Size3{x, y, z}) + " is " +
             Hex(row + x * texel_bytes, texel_bytes) + ", not " +
             Hex(want + x * texel_bytes, texel_bytes);
    }
  }
  return "";
}

std::string ModelImage::Difference() const {
  Bytes got(model.size());
  CHECK_CL(clEnqueueReadImage(TheQueue(), memory, CL_TRUE, kZero.data(), extent.data(), 0, 0,
                              got.data(), 0, nullptr, nullptr));
  return Difference({got.data(), extent[0] * texel_bytes, extent[0] * extent[1] * texel_bytes});
}

std::string ModelImage::DifferenceWhenMapped() const {
  HostBox box = {};
  cl_int mapping_image = CL_SUCCESS;
  box.start = static_cast<uint8_t*>(clEnqueueMapImage(
      TheQueue(), memory, CL_TRUE, CL_MAP_READ, kZero.data(), extent.data(), &box.row_pitch_bytes,
      &box.slice_pitch_bytes, 0, nullptr, nullptr, &mapping_image));
  CHECK_CL(mapping_image);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY) box.row_pitch_bytes = box.slice_pitch_bytes;
  const std::string difference = Difference(box);
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), memory, box.start, 0, nullptr, nullptr));
  CHECK_CL(clFinish(TheQueue()));
  return difference;
}

}  // namespace cruller::conformance
