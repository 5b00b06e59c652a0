// Images of 256 MiB, with every texel checked.
#include <gtest/gtest.h>

#include "conformance/harness/model.h"
#include "conformance/stress/painting.h"

namespace cruller::conformance {
namespace {

constexpr Size3 kOrigin = {};
constexpr cl_image_format kWords = {CL_RGBA, CL_UNSIGNED_INT32};

TEST(LargeImage, IsPaintedByAKernel) {
  ModelImage image(CL_MEM_OBJECT_IMAGE2D, kWords, {4096, 4096, 1});
  const cl_uint salt = Random().Next();
  const Kernel kernel = MakeKernel(BuildProgram(kPaintSource), "paint");
  SetArguments(kernel, image.memory, salt);
  Launch(kernel, {4096, 4096});
  PaintModel(image, salt);
  EXPECT_EQ(image.Difference(), "");
  EXPECT_EQ(image.DifferenceWhenMapped(), "");
}

TEST(LargeImage, IsFilled) {
  ModelImage image(CL_MEM_OBJECT_IMAGE2D, kWords, {4096, 4096, 1});
  const Bytes color = Random().Data(image.texel_bytes);
  CHECK_CL(clEnqueueFillImage(TheQueue(), image.memory, color.data(), kOrigin.data(),
                              image.extent.data(), 0, nullptr, nullptr));
  image.FillModel(kOrigin, image.extent, color);
  EXPECT_EQ(image.Difference(), "");
  EXPECT_EQ(image.DifferenceWhenMapped(), "");
}

// Its rows are wider in bytes than any surface may be in texels, and end within a block.
TEST(LargeImage, OfOddWidthIsWrittenReadAndCopiedThroughABuffer) {
  ModelImage image(CL_MEM_OBJECT_IMAGE2D, {CL_RGBA, CL_UNORM_INT8}, {8191, 8192, 1});
  const size_t size_bytes = image.model.size();
  Random random;
  image.model = random.Data(size_bytes);
  CHECK_CL(clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, kOrigin.data(),
                               image.extent.data(), 0, 0, image.model.data(), 0, nullptr, nullptr));
  EXPECT_EQ(image.Difference(), "");

  ModelBuffer buffer(random.Data(size_bytes));
  const Memory copy = MakeBuffer(size_bytes);
  CHECK_CL(clEnqueueCopyImageToBuffer(TheQueue(), image.memory, copy, kOrigin.data(),
                                      image.extent.data(), 0, 0, nullptr, nullptr));
  CHECK_CL(clEnqueueCopyBufferToImage(TheQueue(), buffer.memory, image.memory, 0, kOrigin.data(),
                                      image.extent.data(), 0, nullptr, nullptr));
  EXPECT_EQ(Difference(ReadBuffer(copy, size_bytes), image.model), "");
  image.model = std::move(buffer.model);
  EXPECT_EQ(image.Difference(), "");
}

TEST(LargeImage, OfTheGreatestWidthHeightAndLayerCountIsCopied) {
  const size_t width = DeviceValue<size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH);
  const size_t height = DeviceValue<size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT);
  const size_t layers = DeviceValue<size_t>(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
  Random random;
  for (const cl_image_format format : {kWords, cl_image_format{CL_R, CL_UNSIGNED_INT8}}) {
    for (const Size3& extent : {Size3{width, 3, 2}, Size3{3, height, 2}, Size3{5, 3, layers}}) {
      const size_t size_bytes = Volume(extent) * TexelBytes(format);
      ModelImage source(CL_MEM_OBJECT_IMAGE2D_ARRAY, format, extent, random.Data(size_bytes));
      ModelImage destination(CL_MEM_OBJECT_IMAGE2D_ARRAY, format, extent, random.Data(size_bytes));
      const Size3 to = {1, 1, 1}, region = {extent[0] - 1, extent[1] - 1, extent[2] - 1};
      CHECK_CL(clEnqueueCopyImage(TheQueue(), source.memory, destination.memory, kOrigin.data(),
                                  to.data(), region.data(), 0, nullptr, nullptr));
      CopyBox(source.At(kOrigin), destination.At(to), source.InBytes(region));
      EXPECT_EQ(destination.Difference(), "") << Describe(format) << ": " << Describe(extent);
    }
  }
}

}  // namespace
}  // namespace cruller::conformance
