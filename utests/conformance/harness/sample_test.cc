// A suite for harness_test.sh to run. One of its tests always fails.
#include <gtest/gtest.h>

#include <cstdio>

#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

TEST(Sample, Draws) { std::printf("drew %lu\n", Random().Next()); }

TEST(Sample, Skips) { GTEST_SKIP(); }

TEST(Sample, FindsTwoWrongTexels) {
  Random random;
  const Size3 extent = {40, 30, 5}, wrong = {random.Below(40), random.Below(30), random.Below(4)};
  ModelImage image(CL_MEM_OBJECT_IMAGE3D, {CL_RGBA, CL_UNORM_INT8}, extent,
                   random.Data(4 * Volume(extent)));
  image.At(wrong).start[2] ^= 1;
  image.model.back() ^= 1;
  std::printf("spoiled %s\n", Describe(wrong).c_str());
  EXPECT_EQ(image.Difference(), "");
}

}  // namespace
}  // namespace cruller::conformance
