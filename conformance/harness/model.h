// Buffers and images on the device, each beside the host's model of what it should hold.
#pragma once

#include <string>
#include <vector>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

inline constexpr cl_mem_object_type kImageTypes[] = {
    CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,  CL_MEM_OBJECT_IMAGE3D};

std::string TypeName(cl_mem_object_type type);
// How many of an image's coordinates may be other than 0. Layers follow the last spatial axis.
int AxisCount(cl_mem_object_type type);
size_t ChannelCount(cl_image_format format);
size_t TexelBytes(cl_image_format format);
// The formats with one channel size that the device offers.
std::vector<cl_image_format> SupportedFormats(cl_mem_object_type type,
                                              cl_mem_flags flags = CL_MEM_READ_WRITE);
std::string Describe(cl_image_format format);
std::string Describe(const Size3& size);

inline size_t Volume(const Size3& size) { return size[0] * size[1] * size[2]; }

// A box in host memory.
struct HostBox {
  uint8_t* start;
  size_t row_pitch_bytes;
  size_t slice_pitch_bytes;
};

// `region` is bytes, rows and slices.
void CopyBox(const HostBox& from, const HostBox& to, const Size3& region);

// Says where two runs of bytes first differ; empty if they do not.
std::string Difference(const Bytes& got, const Bytes& want);

struct ModelBuffer {
  explicit ModelBuffer(Bytes data) : model(std::move(data)), memory(MakeBuffer(model)) {}
  // Reads all of the buffer and compares it with the model.
  std::string Difference() const;

  Bytes model;
  Memory memory;
};

struct ModelImage {
  // `data` is tightly packed. If it is empty, the image is not initialised and the model is zeros.
  ModelImage(cl_mem_object_type type, cl_image_format format, const Size3& extent, Bytes data = {},
             cl_mem_flags flags = CL_MEM_READ_WRITE);

  HostBox At(const Size3& origin);
  Size3 InBytes(const Size3& region) const;
  void FillModel(const Size3& origin, const Size3& region, const Bytes& texel);
  // Names the first texel of `got` that differs from the model; empty if none does.
  std::string Difference(const HostBox& got) const;
  // The same, for all of the image as clEnqueueReadImage or clEnqueueMapImage gives it.
  std::string Difference() const;
  std::string DifferenceWhenMapped() const;

  cl_mem_object_type type;
  cl_image_format format;
  Size3 extent;
  size_t texel_bytes;
  Bytes model;
  Memory buffer;  // Under a 1D buffer image.
  Memory memory;
};

}  // namespace cruller::conformance
