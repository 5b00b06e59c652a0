// Fills of images with float, signed and unsigned colours. Each checks the untouched texels too.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "conformance/blit/shapes.h"

namespace cruller::conformance {
namespace {

// A colour component, and the bits that the specification's conversion gives for it.
struct Sample {
  uint32_t component;
  uint32_t stored;
};

Sample Real(float component, int32_t stored) {
  return {std::bit_cast<uint32_t>(component), uint32_t(stored)};
}
Sample Whole(int32_t component, int32_t stored) { return {uint32_t(component), uint32_t(stored)}; }

// Components that are in range and lie at or just past the value that is stored.
std::vector<Sample> PlainSamples(cl_channel_type type) {
  switch (type) {
    case CL_UNORM_INT8:
      return {Real(0, 0), Real(1, 255), Real(0.201f, 51), Real(0.75f, 191)};
    case CL_UNORM_INT16:
      return {Real(0, 0), Real(1, 65535), Real(0.625f, 40959), Real(0.75f, 49151)};
    case CL_SNORM_INT8:
      return {Real(0, 0), Real(1, 127), Real(-1, -127), Real(-0.75f, -95)};
    case CL_SNORM_INT16:
      return {Real(0, 0), Real(1, 32767), Real(-1, -32767), Real(0.75f, 24575)};
    case CL_HALF_FLOAT:
      return {Real(0, 0), Real(1, 0x3C00), Real(-2.5f, 0xC100), Real(65504, 0x7BFF),
              Real(0x1p-14f, 0x0400)};
    case CL_FLOAT:
      return {Real(1, 0x3F800000), Real(0, 0), Real(0.75f, 0x3F400000), Real(0x1p-9f, 0x3B000000)};
    case CL_SIGNED_INT8:
      return {Whole(-128, -128), Whole(127, 127), Whole(-5, -5), Whole(6, 6)};
    case CL_SIGNED_INT16:
      return {Whole(-32768, -32768), Whole(1234, 1234), Whole(-7, -7), Whole(32767, 32767)};
    case CL_SIGNED_INT32:
      return {Whole(INT32_MIN, INT32_MIN), Whole(INT32_MAX, INT32_MAX), Whole(-9, -9), Whole(3, 3)};
    case CL_UNSIGNED_INT8:
      return {Whole(0, 0), Whole(255, 255), Whole(77, 77), Whole(128, 128)};
    case CL_UNSIGNED_INT16:
      return {Whole(0, 0), Whole(65535, 65535), Whole(4321, 4321), Whole(32768, 32768)};
    default:
      return {Whole(0, 0), Whole(-1, -1), Whole(0x7F800001, 0x7F800001), Whole(42, 42)};
  }
}

// Components that truncating or wrapping would store wrongly.
std::vector<Sample> HardSamples(cl_channel_type type) {
  switch (type) {
    case CL_UNORM_INT8:
      return {Real(0.25f, 64), Real(7, 255), Real(-1, 0)};
    case CL_UNORM_INT16:
      return {Real(0.25f, 16384), Real(2, 65535), Real(-0.5f, 0)};
    case CL_SNORM_INT8:
      return {Real(-0.25f, -32), Real(3, 127)};
    case CL_SNORM_INT16:
      return {Real(0.25f, 8192), Real(9, 32767)};
    case CL_SIGNED_INT8:
      return {Whole(300, 127), Whole(-300, -128)};
    case CL_SIGNED_INT16:
      return {Whole(70000, 32767), Whole(-70000, -32768)};
    case CL_UNSIGNED_INT8:
      return {Whole(256, 255), Whole(-2, 255)};
    case CL_UNSIGNED_INT16:
      return {Whole(65536, 65535), Whole(-2, 65535)};
    default:
      return {};
  }
}

// The components that a texel holds, in memory order.
std::string StoredComponents(cl_channel_order order) {
  switch (order) {
    case CL_A:
      return "a";
    case CL_RG:
      return "rg";
    case CL_RA:
      return "ra";
    case CL_RGBA:
    case CL_sRGBA:
      return "rgba";
    case CL_BGRA:
    case CL_sBGRA:
      return "bgra";
    case CL_ARGB:
      return "argb";
    case CL_ABGR:
      return "abgr";
    default:
      return "r";
  }
}

void CheckRandomFill(Random& random, cl_mem_object_type type, cl_image_format format,
                     const std::vector<Sample>& plain) {
  const cl_channel_order order = format.image_channel_order;
  const std::vector<Sample> srgb = {Real(0, 0), Real(1, 255), Real(0.002f, 7), Real(0.25f, 137)};
  const size_t first = random.Below(60);
  const auto sample = [&](size_t component) {
    const auto& samples = (order == CL_sRGBA || order == CL_sBGRA) && component < 3 ? srgb : plain;
    return samples[(first + component) % samples.size()];
  };
  const uint32_t color[] = {sample(0).component, sample(1).component, sample(2).component,
                            sample(3).component};
  Bytes texel;
  for (const char name : StoredComponents(order)) {
    const uint32_t stored = sample(std::string("rgba").find(name)).stored;
    for (size_t i = 0; i < TexelBytes(format) / ChannelCount(format); ++i) {
      texel.push_back(stored >> 8 * i);
    }
  }

  const Size3 region = RandomRegion(random, AxisCount(type), texel.size());
  auto [image, origin] = PlaceInRandomImage(random, type, format, region);
  CHECK_CL(clEnqueueFillImage(TheQueue(), image.memory, color, origin.data(), region.data(), 0,
                              nullptr, nullptr));
  image.FillModel(origin, region, texel);
  EXPECT_EQ(image.Difference(), "") << Describe(format) << ": " << Describe(region) << " at "
                                    << Describe(origin) << " in " << Describe(image.extent);
}

class FillImage : public testing::TestWithParam<cl_mem_object_type> {};

TEST_P(FillImage, InEveryFormat) {
  const auto formats = SupportedFormats(GetParam(), CL_MEM_READ_WRITE);
  ASSERT_FALSE(formats.empty());
  Random random;
  for (const cl_image_format format : formats) {
    CheckRandomFill(random, GetParam(), format, PlainSamples(format.image_channel_data_type));
  }
}

TEST(FillColor, RoundsAndSaturates) {
  Random random;
  int checked = 0;
  for (const cl_image_format format : SupportedFormats(CL_MEM_OBJECT_IMAGE2D)) {
    const std::vector<Sample> samples = HardSamples(format.image_channel_data_type);
    if (samples.empty()) continue;
    CheckRandomFill(random, CL_MEM_OBJECT_IMAGE2D, format, samples);
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

INSTANTIATE_TEST_SUITE_P(Geometry, FillImage, testing::ValuesIn(kImageTypes),
                         [](const auto& info) { return TypeName(info.param); });

}  // namespace
}  // namespace cruller::conformance
