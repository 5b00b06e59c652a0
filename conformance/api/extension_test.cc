// cl_cruller_image_copy: copies with the caller's pitches, and between linear and sRGB.
#include <CL/cl_ext_cruller.h>
#include <gtest/gtest.h>

#include <cmath>

#include "conformance/api/helpers.h"
#include "conformance/harness/model.h"

#define FUNCTION(name) \
  reinterpret_cast<name##_fn>(clGetExtensionFunctionAddressForPlatform(ThePlatform(), #name))

namespace cruller::conformance {
namespace {

class ImageCopyExtension : public testing::Test {
  void SetUp() override {
    if (!HasExtension(CL_CRULLER_IMAGE_COPY_EXTENSION_NAME)) GTEST_SKIP() << "another driver";
  }
};

TEST_F(ImageCopyExtension, PitchesApplyToTheBuffer) {
  const auto to_buffer = FUNCTION(clEnqueueCopyImageToBufferPitchedCRULLER);
  const auto to_image = FUNCTION(clEnqueueCopyBufferToImagePitchedCRULLER);
  constexpr size_t kOffset = 3, kRow = 41, kSlice = 211;
  Random random;
  for (const cl_mem_object_type type : kImageTypes) {
    SCOPED_TRACE(TypeName(type));
    const Size3 extent = Clip({19, 11, 7}, type, 1), origin = Clip({5, 3, 2}, type, 0),
                region = Clip({9, 4, 3}, type, 1);
    const bool is_1d_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    const size_t slice = is_1d_array || AxisCount(type) == 3 ? kSlice : 0;
    ModelImage image(type, {CL_RG, CL_UNORM_INT16}, extent, random.Data(4 * Volume(extent)));
    ModelBuffer source(random.Data(1000)), destination(random.Data(1000));
    const auto box_in = [&](ModelBuffer& buffer) {
      return HostBox{&buffer.model[kOffset], is_1d_array ? kSlice : kRow, kSlice};
    };
    CHECK_CL(to_buffer(TheQueue(), image.memory, destination.memory, &origin[0], &region[0],
                       kOffset, kRow, slice, NO_EVENTS));
    CopyBox(image.At(origin), box_in(destination), image.InBytes(region));
    CHECK_CL(to_image(TheQueue(), source.memory, image.memory, kOffset, kRow, slice, &origin[0],
                      &region[0], NO_EVENTS));
    CopyBox(box_in(source), image.At(origin), image.InBytes(region));
    EXPECT_EQ(to_image(TheQueue(), source.memory, image.memory, kOffset, 35, slice, &origin[0],
                       &region[0], NO_EVENTS),
              CL_INVALID_VALUE);
    EXPECT_EQ(destination.Difference(), "");
    EXPECT_EQ(image.Difference(), "");
  }
}

uint8_t Converted(uint8_t value, bool to_srgb) {
  const double x = value / 255.0;
  const double encoded = x < 0.0031308 ? 12.92 * x : 1.055 * std::pow(x, 1 / 2.4) - 0.055;
  const double decoded = x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
  return std::lround(255 * (to_srgb ? encoded : decoded));
}

TEST_F(ImageCopyExtension, EveryValueConvertsBetweenEveryPairOfTypes) {
  const auto convert = FUNCTION(clEnqueueConvertImageCRULLER);
  const std::pair<cl_channel_order, cl_channel_order> orders[] = {
      {CL_RGBA, CL_sRGBA}, {CL_sRGBA, CL_RGBA}, {CL_BGRA, CL_sBGRA}, {CL_sBGRA, CL_BGRA}};
  Random random;
  for (size_t pair = 0; pair < 36; ++pair) {
    const cl_mem_object_type from_type = kImageTypes[pair / 6], to_type = kImageTypes[pair % 6];
    const auto [from_order, to_order] = orders[random.Below(4)];
    const Size3 region = Clip(Clip({259, 5, 2}, from_type, 1), to_type, 1);
    const Size3 from = Clip({3, 1, 0}, from_type, 0), to = Clip({1, 0, 1}, to_type, 0);
    const Size3 from_extent = Clip({263, 6, 2}, from_type, 1),
                to_extent = Clip({261, 7, 3}, to_type, 1);
    Bytes ramp(4 * Volume(from_extent));
    for (size_t i = 0; i < ramp.size(); ++i) ramp[i] = i / 4 + i % 4 * 50;
    ModelImage source(from_type, {from_order, CL_UNORM_INT8}, from_extent, ramp, CL_MEM_READ_ONLY);
    ModelImage destination(to_type, {to_order, CL_UNORM_INT8}, to_extent,
                           random.Data(4 * Volume(to_extent)), CL_MEM_READ_ONLY);
    CHECK_CL(convert(TheQueue(), source.memory, destination.memory, &from[0], &to[0], &region[0],
                     NO_EVENTS));
    for (size_t i = 0; i < ramp.size(); ++i) {
      if (i % 4 != 3)
        source.model[i] = Converted(ramp[i], to_order == CL_sRGBA || to_order == CL_sBGRA);
    }
    CopyBox(source.At(from), destination.At(to), source.InBytes(region));
    EXPECT_EQ(destination.Difference(), "") << TypeName(from_type) << " to " << TypeName(to_type);
    EXPECT_EQ(clEnqueueCopyImage(TheQueue(), source.memory, destination.memory, &from[0], &to[0],
                                 &region[0], NO_EVENTS),
              CL_IMAGE_FORMAT_MISMATCH);
  }
}

}  // namespace
}  // namespace cruller::conformance
