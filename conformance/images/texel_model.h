// What the OpenCL specification says that image reads and writes give, worked out on the host.
#pragma once

#include <array>
#include <string>

#include "conformance/harness/model.h"

namespace cruller::conformance {

// Red, green, blue and alpha. A double holds every float and 32-bit integer exactly.
using Color = std::array<double, 4>;

// "f", "i" or "ui": the functions that read and write a format end in it.
std::string SuffixOf(cl_image_format format);

// Random texels whose floats are normal and of moderate size.
Bytes RandomTexels(cl_image_format format, size_t count, Random& random);
Color DecodeTexel(cl_image_format format, const uint8_t* texel);
// What reading back a written colour gives, but for the format's rounding.
Color Written(cl_image_format format, const Color& color);
// The distance between neighbouring values of the format near `value`; 0 where writes are exact.
double Step(cl_image_format format, double value);

// How many of an image's axes are filtered. The layer of an array is the next coordinate.
int SpatialAxisCount(cl_mem_object_type type);

struct SamplerModel {
  bool normalized;
  cl_addressing_mode addressing;
  cl_filter_mode filter;
};

// Outside the image, the border colour.
Color TexelAt(const ModelImage& image, const std::array<int, 3>& at);
Color Sample(const ModelImage& image, const SamplerModel& sampler, const std::array<float, 4>& at);

}  // namespace cruller::conformance
