// Images for which Intel's driver builds surface state that Cruller's never does.
#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/harness/harness.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

// Writes a box of an image of bytes, and expects to read it back.
void ExpectToKeep(const cl_image_desc& description, const Size3& origin, const Size3& region) {
  constexpr cl_image_format kFormat = {CL_R, CL_UNSIGNED_INT8};
  cl_int creating_image = CL_SUCCESS;
  const Memory image(
      clCreateImage(TheContext(), 0, &kFormat, &description, nullptr, &creating_image));
  CHECK_CL(creating_image);
  const Bytes want = Random().Data(Volume(region));
  Bytes got(want.size());
  CHECK_CL(clEnqueueWriteImage(TheQueue(), image, CL_TRUE, origin.data(), region.data(), 0, 0,
                               want.data(), 0, nullptr, nullptr));
  CHECK_CL(clEnqueueReadImage(TheQueue(), image, CL_TRUE, origin.data(), region.data(), 0, 0,
                              got.data(), 0, nullptr, nullptr));
  EXPECT_EQ(Difference(got, want), "");
}

TEST(Surfaces, A1dArrayMayComeWithAHeight) {
  ExpectToKeep({.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY,
                .image_width = 100,
                .image_height = 45,
                .image_array_size = 7},
               {0, 0, 0}, {100, 7, 1});
}

TEST(Surfaces, A3dImageMayBeAsWideAsTheDeviceSays) {
  const size_t width = std::min<size_t>(DeviceValue<size_t>(CL_DEVICE_IMAGE3D_MAX_WIDTH), 8191);
  const size_t height = std::min<size_t>(DeviceValue<size_t>(CL_DEVICE_IMAGE3D_MAX_HEIGHT), 8192);
  ExpectToKeep({.image_type = CL_MEM_OBJECT_IMAGE3D,
                .image_width = width,
                .image_height = height,
                .image_depth = 2},
               {width - 50, height - 40, 0}, {50, 40, 2});
}

}  // namespace
}  // namespace cruller::conformance
