// Images as values of the language: queries, helper functions and half texels. Formats and
// addressing are in conformance/images.
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

struct Shape {
  cl_mem_object_type type;
  const char* name;
  Size3 extent;
  const char* axes;   // The swizzle that picks its coordinates from four.
  const char* sizes;  // Its extent, as three ints from queries.
};

void PrintTo(const Shape& shape, std::ostream* out) { *out << shape.name; }

// clang-format off
constexpr Shape kShapes[] = {
    {CL_MEM_OBJECT_IMAGE1D, "image1d_t", {9, 1, 1}, "x", "get_image_width(image), 1, 1"},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", {37, 1, 1}, "x", "get_image_width(image), 1, 1"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", {9, 3, 1}, "xy",
     "get_image_width(image), get_image_array_size(image), 1"},
    {CL_MEM_OBJECT_IMAGE2D, "image2d_t", {9, 4, 1}, "xy", "get_image_dim(image), 1"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", {9, 4, 3}, "xyzw",
     "get_image_width(image), get_image_height(image), get_image_array_size(image)"},
    {CL_MEM_OBJECT_IMAGE3D, "image3d_t", {9, 4, 2}, "xyzw",
     "get_image_dim(image).xy, get_image_depth(image) * get_image_dim(image).z / 2"},
};
// clang-format on

class ImageTest : public testing::TestWithParam<Shape> {
 protected:
  Kernel Build(const std::string& source) const {
    return MakeKernel(BuildProgram(source, absl::StrFormat(R"(-DIMAGE=%s -DAXES=%s -DSIZES="%s")",
                                                           shape_.name, shape_.axes, shape_.sizes)),
                      "run");
  }

  const Shape& shape_ = GetParam();
};

TEST_P(ImageTest, Queries) {
  const Kernel kernel = Build(R"(
    kernel void run(IMAGE image, global int* out) {
      vstore3((int3)(SIZES), 0, out);
      out[3] = get_image_channel_order(image) == CLK_RGBA;
      out[4] = get_image_channel_data_type(image) == CLK_UNSIGNED_INT8;
    })");
  const ModelImage image(shape_.type, {CL_RGBA, CL_UNSIGNED_INT8}, shape_.extent);
  const Memory out = MakeBuffer(5 * sizeof(int));
  SetArguments(kernel, image.memory, out);
  Launch(kernel, {1});
  const auto [width, height, depth] = shape_.extent;
  EXPECT_EQ(ReadBuffer<int>(out, 5), (std::vector<int>{int(width), int(height), int(depth), 1, 1}));
}

TEST_P(ImageTest, HalfTexelsThroughHelpers) {
  if (!HasExtension("cl_khr_fp16")) GTEST_SKIP() << "the device has no half";
  const Kernel kernel = Build(R"(
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    half4 Read(read_only IMAGE image, int4 at) { return read_imageh(image, at.AXES); }
    void Write(write_only IMAGE image, int4 at, half4 texel) {
      write_imageh(image, ((int4)(SIZES, 1) - 1 - at).AXES, texel);
    }
    kernel void run(read_only IMAGE in, write_only IMAGE out) {
      const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
      Write(out, at, Read(in, at).wzyx);
    })");
  const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  const ModelImage in(shape_.type, format, shape_.extent, Random().Data(4 * Volume(shape_.extent)));
  ModelImage out(shape_.type, format, shape_.extent);
  std::reverse_copy(in.model.begin(), in.model.end(), out.model.begin());
  SetArguments(kernel, in.memory, out.memory);
  Launch(kernel, {shape_.extent.begin(), shape_.extent.end()});
  EXPECT_EQ(out.Difference(), "");
}

INSTANTIATE_TEST_SUITE_P(, ImageTest, testing::ValuesIn(kShapes),
                         testing::PrintToStringParamName());

TEST(Samplers, OneHelperServesSeveralSamplersAndImages) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    uint Outside(image2d_t image, sampler_t sampler) {
      return read_imageui(image, sampler, (int2)(2, 0)).x;
    }
    kernel void run(image2d_t a, image2d_t b, sampler_t edge, global uint* out) {
      const int id = get_global_id(0);
      out[id] = id == 0 ? Outside(a, edge) : id == 1 ? Outside(a, border) : Outside(b, edge);
    })"),
                                   "run");
  const cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
  const ModelImage a(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1}, {1, 2});
  const ModelImage b(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1}, {3, 4});
  cl_int error = CL_SUCCESS;
  const Sampler edge(
      clCreateSampler(TheContext(), CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &error));
  CHECK_CL(error);
  const Memory out = MakeBuffer(3 * sizeof(int));
  SetArguments(kernel, a.memory, b.memory, edge, out);
  Launch(kernel, {3});
  EXPECT_EQ(ReadBuffer<int>(out, 3), (std::vector{2, 0, 4}));
}

TEST(Samplers, AndImagesMayBeChosenAtRunTime) {
  const cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
  const ModelImage a(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1}, {1, 2});
  const ModelImage b(CL_MEM_OBJECT_IMAGE2D, format, {3, 1, 1}, {3, 4, 5});
  cl_int error = CL_SUCCESS;
  const Sampler edge(
      clCreateSampler(TheContext(), CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &error));
  CHECK_CL(error);
  for (const char* options : {"", "-cl-opt-disable"}) {
    const Kernel kernel = MakeKernel(BuildProgram(R"(
      constant sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
      uint Describe(image2d_t image, sampler_t sampler) {
        return read_imageui(image, sampler, (int2)(7, 0)).x + 10 * get_image_width(image);
      }
      kernel void run(image2d_t a, image2d_t b, sampler_t edge, write_only image2d_t c,
                      write_only image2d_t d) {
        const int id = get_global_id(0);
        const uint text = Describe(id & 1 ? b : id < 9 ? a : b, id & 2 ? border : edge);
        write_imageui(id == 0 || id == 3 ? c : d, (int2)(id / 2, 0), text);
      })",
                                                  options),
                                     "run");
    ModelImage c(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1});
    ModelImage d(CL_MEM_OBJECT_IMAGE2D, format, {2, 1, 1});
    SetArguments(kernel, a.memory, b.memory, edge, c.memory, d.memory);
    Launch(kernel, {4});
    c.model = {22, 30};
    d.model = {35, 20};
    EXPECT_EQ(c.Difference() + d.Difference(), "") << options;
  }
}

}  // namespace
}  // namespace cruller::conformance
