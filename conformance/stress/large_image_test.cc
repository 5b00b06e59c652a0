// Images of 256 MiB with every texel checked, and the corners of the largest.
#include <gtest/gtest.h>

#include <algorithm>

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

TEST(LargeImage, OfThreeDimensionsMayBeAsWideAsOneOfTwo) {
  const size_t width = DeviceValue<size_t>(CL_DEVICE_IMAGE3D_MAX_WIDTH);
  const size_t height = DeviceValue<size_t>(CL_DEVICE_IMAGE3D_MAX_HEIGHT);
  ASSERT_GE(std::min(width, height), 16384);
  const Kernel paint = MakeKernel(BuildProgram(R"(
      #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
      kernel void paint(read_only image3d_t in, write_only image3d_t out) {
        const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(out, at, 255 - read_imageui(in, at));
      })"),
                                  "paint");
  constexpr cl_image_format kByte = {CL_R, CL_UNSIGNED_INT8};
  Random random;
  for (const Size3& extent : {Size3{8191, 8192, 2}, Size3{width, 3, 3}, Size3{3, height, 3}}) {
    SCOPED_TRACE(Describe(extent));
    ModelImage first(CL_MEM_OBJECT_IMAGE3D, kByte, extent, random.Data(Volume(extent)));
    ModelImage second(CL_MEM_OBJECT_IMAGE3D, kByte, extent);
    SetArguments(paint, first.memory, second.memory);
    Launch(paint, {extent.begin(), extent.end()});
    std::ranges::transform(first.model, second.model.begin(), std::bit_not<uint8_t>());

    const Size3 to = {1, 1, 1}, region = {extent[0] - 1, extent[1] - 1, 1};
    CHECK_CL(clEnqueueCopyImage(TheQueue(), first.memory, second.memory, kOrigin.data(), to.data(),
                                region.data(), 0, nullptr, nullptr));
    CopyBox(first.At(kOrigin), second.At(to), region);
    const cl_uint color[4] = {77};
    CHECK_CL(clEnqueueFillImage(TheQueue(), first.memory, color, to.data(), region.data(), 0,
                                nullptr, nullptr));
    first.FillModel(to, region, {77});
    EXPECT_EQ(first.Difference(), "");
    EXPECT_EQ(second.DifferenceWhenMapped(), "");
  }
}

// Only the corners are touched, so a device that maps pages lazily needs little memory.
void CheckCorners(cl_mem_object_type type, const Size3& extent) {
  if (Volume(extent) * TexelBytes(kWords) > DeviceValue<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
    GTEST_SKIP() << "too little memory";
  }
  const bool has_layers = type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const cl_image_desc description = {type, extent[0], extent[1], 0, has_layers ? extent[2] : 0};
  cl_int creating_image = CL_SUCCESS;
  const Memory image(
      clCreateImage(TheContext(), 0, &kWords, &description, nullptr, &creating_image));
  CHECK_CL(creating_image);
  const Program program =
      BuildProgram(R"(
        kernel void take(read_only IMAGE image, int4 at, global uint4* texel) {
          *texel = read_imageui(image, AT);
        }
        kernel void put(write_only IMAGE image, int4 at, global uint4* texel) {
          write_imageui(image, AT, ~*texel);
        })",
                   has_layers ? "-DIMAGE=image2d_array_t -DAT=at" : "-DIMAGE=image2d_t -DAT=at.xy");

  // Each corner gets a patch of its own before any is read, which shows offsets that wrap round.
  constexpr Size3 kPatch = {9, 35, 1}, kInside = {8, 34, 0};
  Random random;
  std::vector<std::pair<Size3, ModelImage>> corners;
  for (size_t corner = 0; corner < (has_layers ? 8 : 4); ++corner) {
    Size3 origin;
    for (int axis = 0; axis < 3; ++axis) {
      origin[axis] = (corner >> axis & 1) * (extent[axis] - kPatch[axis]);
    }
    ModelImage patch(CL_MEM_OBJECT_IMAGE2D, kWords, kPatch,
                     random.Data(Volume(kPatch) * TexelBytes(kWords)));
    CHECK_CL(clEnqueueCopyImage(TheQueue(), patch.memory, image, kOrigin.data(), origin.data(),
                                kPatch.data(), 0, nullptr, nullptr));
    const cl_int4 at = {{int(origin[0] + kInside[0]), int(origin[1] + kInside[1]), int(origin[2])}};
    const Memory texel = MakeBuffer(patch.texel_bytes);
    for (const char* name : {"take", "put"}) {
      const Kernel kernel = MakeKernel(program, name);
      SetArguments(kernel, image, at, texel);
      Launch(kernel, {1});
    }
    for (uint8_t& byte : std::span(patch.At(kInside).start, patch.texel_bytes)) byte = ~byte;
    corners.emplace_back(origin, std::move(patch));
  }
  for (const auto& [origin, patch] : corners) {
    Bytes got(patch.model.size());
    CHECK_CL(clEnqueueReadImage(TheQueue(), image, CL_TRUE, origin.data(), kPatch.data(), 0, 0,
                                got.data(), 0, nullptr, nullptr));
    EXPECT_EQ(patch.Difference({got.data(), patch.InBytes(kPatch)[0], 0}), "")
        << "from " << Describe(origin);
  }
}

TEST(LargeImage, OfTheGreatestAreaIsReachedAtItsCorners) {
  const auto side = [](cl_device_info name) {
    return std::min<size_t>(DeviceValue<size_t>(name), 16384);
  };
  CheckCorners(CL_MEM_OBJECT_IMAGE2D,
               {side(CL_DEVICE_IMAGE2D_MAX_WIDTH), side(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 1});
}

TEST(LargeImage, OfFiveGibibytesIsReachedAtItsCorners) {
  CheckCorners(CL_MEM_OBJECT_IMAGE2D_ARRAY, {512, 320, 2048});
}

}  // namespace
}  // namespace cruller::conformance
