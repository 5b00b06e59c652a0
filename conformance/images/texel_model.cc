// Follows "Image Addressing and Filtering" and "Conversion Rules" in the OpenCL specification.
#include "conformance/images/texel_model.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <string_view>

namespace cruller::conformance {
namespace {

enum class Kind { kUnorm, kSnorm, kUnsigned, kSigned, kFloat };

Kind KindOf(cl_image_format format) {
  switch (format.image_channel_data_type) {
    case CL_UNORM_INT8:
    case CL_UNORM_INT16:
      return Kind::kUnorm;
    case CL_SNORM_INT8:
    case CL_SNORM_INT16:
      return Kind::kSnorm;
    case CL_UNSIGNED_INT8:
    case CL_UNSIGNED_INT16:
    case CL_UNSIGNED_INT32:
      return Kind::kUnsigned;
    case CL_SIGNED_INT8:
    case CL_SIGNED_INT16:
    case CL_SIGNED_INT32:
      return Kind::kSigned;
    default:
      return Kind::kFloat;
  }
}

size_t ChannelBytes(cl_image_format format) { return TexelBytes(format) / ChannelCount(format); }
double UnsignedMax(cl_image_format format) { return std::ldexp(1, 8 * ChannelBytes(format)) - 1; }
double SignedMax(cl_image_format format) { return (UnsignedMax(format) - 1) / 2; }

bool IsSrgb(cl_image_format format) {
  return format.image_channel_order == CL_sRGBA || format.image_channel_order == CL_sBGRA;
}

// For red, green, blue and alpha: the index of the stored channel, or '-' if there is none.
std::string_view SourcesOf(cl_image_format format) {
  switch (format.image_channel_order) {
    case CL_R:
    case CL_DEPTH:
      return "0---";
    case CL_A:
      return "---0";
    case CL_RG:
      return "01--";
    case CL_RA:
      return "0--1";
    case CL_BGRA:
    case CL_sBGRA:
      return "2103";
    case CL_ARGB:
      return "1230";
    case CL_ABGR:
      return "3210";
    case CL_LUMINANCE:
      return "000-";
    case CL_INTENSITY:
      return "0000";
    default:
      return "0123";
  }
}

Color Spread(cl_image_format format, const Color& stored) {
  Color color = {0, 0, 0, 1};
  for (int i = 0; i < 4; ++i) {
    if (const char source = SourcesOf(format)[i]; source != '-') color[i] = stored[source - '0'];
  }
  return color;
}

double HalfValue(uint32_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return bits >> 15 ? -magnitude : magnitude;
}

double DecodeChannel(cl_image_format format, uint32_t bits) {
  const double with_sign = bits > SignedMax(format) ? bits - UnsignedMax(format) - 1 : bits;
  switch (KindOf(format)) {
    case Kind::kUnorm:
      return bits / UnsignedMax(format);
    case Kind::kSnorm:
      return std::max(-1.0, with_sign / SignedMax(format));
    case Kind::kUnsigned:
      return bits;
    case Kind::kSigned:
      return with_sign;
    case Kind::kFloat:
      break;
  }
  return ChannelBytes(format) == 2 ? HalfValue(bits) : std::bit_cast<float>(bits);
}

double Saturate(cl_image_format format, double value) {
  switch (KindOf(format)) {
    case Kind::kUnorm:
      return std::clamp(value, 0.0, 1.0);
    case Kind::kSnorm:
      return std::clamp(value, -1.0, 1.0);
    case Kind::kUnsigned:
      return std::min(value, UnsignedMax(format));
    case Kind::kSigned:
      return std::clamp(value, -SignedMax(format) - 1, SignedMax(format));
    case Kind::kFloat:
      break;
  }
  return value;
}

int Address(cl_addressing_mode addressing, int index, int size) {
  if (addressing == CL_ADDRESS_REPEAT) return (index % size + size) % size;
  if (addressing == CL_ADDRESS_MIRRORED_REPEAT) {
    const int folded = Address(CL_ADDRESS_REPEAT, index, 2 * size);
    return folded < size ? folded : 2 * size - 1 - folded;
  }
  return addressing == CL_ADDRESS_CLAMP ? index : std::clamp(index, 0, size - 1);
}

}  // namespace

std::string SuffixOf(cl_image_format format) {
  return KindOf(format) == Kind::kUnsigned ? "ui" : KindOf(format) == Kind::kSigned ? "i" : "f";
}

Bytes RandomTexels(cl_image_format format, size_t count, Random& random) {
  Bytes data = random.Data(count * TexelBytes(format));
  if (KindOf(format) != Kind::kFloat) return data;
  const size_t size = ChannelBytes(format);
  for (size_t at = 0; at < data.size(); at += size) {
    const uint32_t bits = size == 4 ? std::bit_cast<uint32_t>(random.Real(-2, 2))
                                    : random.Below(2) << 15 | random.Between(0x2000, 0x3FFF);
    std::memcpy(&data[at], &bits, size);
  }
  return data;
}

Color DecodeTexel(cl_image_format format, const uint8_t* texel) {
  Color stored = {};
  for (size_t i = 0; i < ChannelCount(format); ++i) {
    uint32_t bits = 0;
    std::memcpy(&bits, texel + i * ChannelBytes(format), ChannelBytes(format));
    stored[i] = DecodeChannel(format, bits);
    if (IsSrgb(format) && i < 3) {
      stored[i] =
          stored[i] <= 0.04045 ? stored[i] / 12.92 : std::pow((stored[i] + 0.055) / 1.055, 2.4);
    }
  }
  return Spread(format, stored);
}

Color Written(cl_image_format format, const Color& color) {
  Color stored = {};
  for (size_t i = 0; i < ChannelCount(format); ++i) {
    stored[i] = Saturate(format, color[SourcesOf(format).find(char('0' + i))]);
  }
  return Spread(format, stored);
}

double Step(cl_image_format format, double value) {
  constexpr double kSteepestSrgbSlope = 2.28;
  if (KindOf(format) == Kind::kUnorm)
    return (IsSrgb(format) ? kSteepestSrgbSlope : 1) / UnsignedMax(format);
  if (KindOf(format) == Kind::kSnorm) return 1 / SignedMax(format);
  if (format.image_channel_data_type != CL_HALF_FLOAT) return 0;
  return std::ldexp(1, std::max(std::ilogb(value), -14) - 10);
}

int SpatialAxisCount(cl_mem_object_type type) {
  return AxisCount(type) -
         (type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY);
}

Color TexelAt(const ModelImage& image, const std::array<int, 3>& at) {
  for (int axis = 0; axis < 3; ++axis) {
    if (at[axis] < 0 || size_t(at[axis]) >= image.extent[axis]) return Spread(image.format, {});
  }
  const size_t index = (at[2] * image.extent[1] + at[1]) * image.extent[0] + at[0];
  return DecodeTexel(image.format, &image.model[index * image.texel_bytes]);
}

Color Sample(const ModelImage& image, const SamplerModel& sampler, const std::array<float, 4>& at) {
  const int axes = SpatialAxisCount(image.type);
  const bool linear = sampler.filter == CL_FILTER_LINEAR;
  Color sum = {};
  for (int corner = 0; corner < (linear ? 1 << axes : 1); ++corner) {
    std::array<int, 3> texel = {};
    double weight = 1;
    for (int axis = 0; axis < axes; ++axis) {
      const int size = image.extent[axis], upper = corner >> axis & 1;
      const double u = double(at[axis]) * (sampler.normalized ? size : 1) - (linear ? 0.5 : 0);
      texel[axis] = Address(sampler.addressing, int(std::floor(u)) + upper, size);
      if (linear) weight *= upper ? u - std::floor(u) : 1 - (u - std::floor(u));
    }
    if (axes < AxisCount(image.type)) {
      texel[axes] = std::clamp<int>(std::nearbyint(at[axes]), 0, image.extent[axes] - 1);
    }
    const Color color = TexelAt(image, texel);
    for (int i = 0; i < 4; ++i) sum[i] += weight * color[i];
  }
  return sum;
}

}  // namespace cruller::conformance
