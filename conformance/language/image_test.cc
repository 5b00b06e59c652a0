// Reads, writes and queries of images in kernels, against the specification's addressing rules.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

using Texel = std::array<float, 4>;

struct Shape {
  cl_mem_object_type type;
  const char* name;
  Size3 extent;
  int spatial_axes;
  const char* coordinates;  // The swizzle that picks them from four.
};

void PrintTo(const Shape& shape, std::ostream* out) { *out << shape.name; }

// Sampled extents are powers of two, so that normalised coordinates are exact.
constexpr Shape kSampledShapes[] = {
    {CL_MEM_OBJECT_IMAGE1D, "image1d_t", {8, 1, 1}, 1, "x"},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", {8, 3, 1}, 1, "xy"},
    {CL_MEM_OBJECT_IMAGE2D, "image2d_t", {8, 4, 1}, 2, "xy"},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", {8, 4, 3}, 2, "xyzw"},
    {CL_MEM_OBJECT_IMAGE3D, "image3d_t", {8, 4, 2}, 3, "xyzw"},
};
constexpr Shape kBufferShape = {
    CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", {37, 1, 1}, 1, "x"};

std::string Macros(const Shape& shape) {
  return absl::StrFormat("-DIMAGE=%s -DAXES=%s", shape.name, shape.coordinates);
}

struct Mode {
  bool normalized;
  cl_addressing_mode addressing;
  bool linear;

  std::string Literal() const {
    constexpr const char* kNames[] = {"NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT",
                                      "MIRRORED_REPEAT"};
    return absl::StrFormat("CLK_NORMALIZED_COORDS_%s|CLK_ADDRESS_%s|CLK_FILTER_%s",
                           normalized ? "TRUE" : "FALSE", kNames[addressing - CL_ADDRESS_NONE],
                           linear ? "LINEAR" : "NEAREST");
  }
};

// An RGBA image of floats, and what sampling it gives.
class SampledImage {
 public:
  SampledImage(const Shape& shape, Random& random)
      : shape_(shape), image_(shape.type, {CL_RGBA, CL_FLOAT}, shape.extent, Data(shape, random)) {}

  cl_mem memory() const { return image_.memory; }

  // `at` is in texels.
  Texel Sample(const Mode& mode, const Texel& at) const {
    Texel sum = {};
    for (int corner = 0; corner < (mode.linear ? 1 << shape_.spatial_axes : 1); ++corner) {
      float weight = 1;
      size_t index = 0;
      for (int axis = 2; axis >= 0; --axis) {
        const int size = shape_.extent[axis];
        int texel = std::clamp<int>(std::rint(at[axis]), 0, size - 1);
        if (axis < shape_.spatial_axes) {
          const float u = mode.linear ? at[axis] - 0.5f : at[axis];
          const int step = corner >> axis & 1;
          if (mode.linear) weight *= step ? u - std::floor(u) : 1 - (u - std::floor(u));
          texel = Wrap(int(std::floor(u)) + step, size, mode.addressing);
        }
        if (texel < 0) weight = 0;  // The border is transparent black.
        index = index * size + std::max(texel, 0);
      }
      Texel texel;
      std::memcpy(&texel, &image_.model[index * sizeof(Texel)], sizeof(Texel));
      for (size_t channel = 0; channel < 4; ++channel) sum[channel] += weight * texel[channel];
    }
    return sum;
  }

 private:
  static Bytes Data(const Shape& shape, Random& random) {
    Bytes data(Volume(shape.extent) * sizeof(Texel));
    for (size_t at = 0; at < data.size(); at += sizeof(float)) {
      const float value = random.Real(1, 2);
      std::memcpy(&data[at], &value, sizeof(value));
    }
    return data;
  }

  // -1 for the border.
  static int Wrap(int texel, int size, cl_addressing_mode addressing) {
    const int in_period = (texel % (2 * size) + 2 * size) % (2 * size);
    if (addressing == CL_ADDRESS_REPEAT) return in_period % size;
    if (addressing == CL_ADDRESS_MIRRORED_REPEAT)
      return std::min(in_period, 2 * size - 1 - in_period);
    if (addressing == CL_ADDRESS_CLAMP) return texel >= 0 && texel < size ? texel : -1;
    return std::clamp(texel, 0, size - 1);
  }

  const Shape& shape_;
  ModelImage image_;
};

class SamplerTest : public testing::TestWithParam<Shape> {
 protected:
  static constexpr size_t kCount = 256;

  Kernel Build(const std::string& convert, const std::string& sampler) const {
    return MakeKernel(
        BuildProgram(R"(
      float4 Read(IMAGE image, sampler_t sampler, float4 at) {
        return read_imagef(image, sampler, CONVERT(at).AXES);
      }
      kernel void run(IMAGE image, sampler_t given, global float4* data) {
        const sampler_t sampler = SAMPLER;
        data[get_global_id(0)] = Read(image, sampler, data[get_global_id(0)]);
      })",
                     Macros(shape_) + " -DCONVERT=" + convert + " -DSAMPLER=" + sampler),
        "run");
  }

  // Coordinates reach a few texels past each edge, and stay clear of the edges between texels.
  void Expect(const Kernel& kernel, const Mode& mode, bool whole_coordinates) {
    SCOPED_TRACE(mode.Literal());
    const int margin = mode.addressing == CL_ADDRESS_NONE ? 0 : 5;
    std::vector<Texel> points(kCount), data(kCount);
    for (size_t i = 0; i < kCount; ++i) {
      for (int axis = 0; axis < AxisCount(shape_.type); ++axis) {
        const size_t size = shape_.extent[axis];
        const int reach = i % 2 == 0 ? margin : std::min(margin, 1);
        points[i][axis] = float(random_.Below(size + 2 * reach)) - reach +
                          (whole_coordinates ? 0 : (2 * random_.Below(4) + 1) / 8.0f);
        data[i][axis] =
            points[i][axis] / (mode.normalized && axis < shape_.spatial_axes ? size : 1);
      }
    }
    cl_int error = CL_SUCCESS;
    const Sampler sampler(clCreateSampler(TheContext(), mode.normalized, mode.addressing,
                                          mode.linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST,
                                          &error));
    CHECK_CL(error);
    const Memory buffer = MakeBuffer(data);
    SetArguments(kernel, image_.memory(), sampler, buffer);
    Launch(kernel, {kCount});
    const std::vector<Texel> got = ReadBuffer<Texel>(buffer, kCount);
    for (size_t i = 0; i < kCount; ++i) {
      const Texel want = image_.Sample(mode, points[i]);
      for (size_t channel = 0; channel < 4; ++channel) {
        ASSERT_NEAR(got[i][channel], want[channel], mode.linear ? 0.02 : 0)
            << "at " << testing::PrintToString(points[i]);
      }
    }
  }

  const Shape& shape_ = GetParam();
  Random random_;
  SampledImage image_{shape_, random_};
};

TEST_P(SamplerTest, FloatCoordinatesInEveryMode) {
  const Kernel kernel = Build("", "given");
  Expect(kernel, {false, CL_ADDRESS_NONE, false}, false);
  for (const bool linear : {false, true}) {
    for (cl_addressing_mode addressing = CL_ADDRESS_CLAMP_TO_EDGE;
         addressing <= CL_ADDRESS_MIRRORED_REPEAT; ++addressing) {
      Expect(kernel, {true, addressing, linear}, false);
      if (addressing <= CL_ADDRESS_CLAMP) Expect(kernel, {false, addressing, linear}, false);
    }
  }
}

TEST_P(SamplerTest, IntegerCoordinatesInEveryMode) {
  const Kernel kernel = Build("convert_int4", "given");
  for (cl_addressing_mode addressing = CL_ADDRESS_NONE; addressing <= CL_ADDRESS_CLAMP;
       ++addressing) {
    const Mode mode = {false, addressing, false};
    Expect(kernel, mode, true);
    Expect(Build("convert_int4", mode.Literal()), mode, true);
  }
}

TEST_P(SamplerTest, ALiteralSampler) {
  const Mode mode = {true, CL_ADDRESS_MIRRORED_REPEAT, true};
  Expect(Build("", mode.Literal()), mode, false);
}

INSTANTIATE_TEST_SUITE_P(, SamplerTest, testing::ValuesIn(kSampledShapes),
                         testing::PrintToStringParamName());

class TexelTest : public testing::TestWithParam<Shape> {};

// Each function copies its class of formats without loss, turned end to end.
TEST_P(TexelTest, SamplerlessReadsAndWrites) {
  const Shape& shape = GetParam();
  const std::pair<const char*, cl_image_format> classes[] = {{"f", {CL_BGRA, CL_UNORM_INT8}},
                                                             {"h", {CL_RGBA, CL_UNORM_INT8}},
                                                             {"i", {CL_RGBA, CL_SIGNED_INT16}},
                                                             {"ui", {CL_R, CL_UNSIGNED_INT32}}};
  Random random;
  for (const auto& [suffix, format] : classes) {
    if (suffix[0] == 'h' && !HasExtension("cl_khr_fp16")) continue;
    const Kernel kernel = MakeKernel(BuildProgram(absl::StrFormat(R"(
          #pragma OPENCL EXTENSION cl_khr_fp16 : enable
          #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
          kernel void run(read_only IMAGE in, write_only IMAGE out) {
            const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            const int4 last = (int4)(get_global_size(0), get_global_size(1), get_global_size(2), 1) - 1;
            write_image%s(out, (last - at).AXES, read_image%s(in, at.AXES));
          })",
                                                                  suffix, suffix),
                                                  Macros(shape)),
                                     "run");
    const size_t count = Volume(shape.extent), texel_bytes = TexelBytes(format);
    const ModelImage in(shape.type, format, shape.extent, random.Data(count * texel_bytes));
    ModelImage out(shape.type, format, shape.extent);
    for (size_t i = 0; i < count; ++i) {
      std::copy_n(&in.model[i * texel_bytes], texel_bytes,
                  &out.model[(count - 1 - i) * texel_bytes]);
    }
    SetArguments(kernel, in.memory, out.memory);
    Launch(kernel, {shape.extent.begin(), shape.extent.end()});
    EXPECT_EQ(out.Difference(), "") << "with read_image" << suffix;
  }
}

TEST_P(TexelTest, QueriesAndReadWriteAccess) {
  const Shape& shape = GetParam();
  const int axes = AxisCount(shape.type);
  const Kernel kernel = MakeKernel(
      BuildProgram(R"(
        kernel void run(read_write IMAGE image, global int* out) {
          *out++ = get_image_channel_order(image) == CLK_RGBA;
          *out++ = get_image_channel_data_type(image) == CLK_UNSIGNED_INT8;
          write_imageui(image, ((int4)0).AXES, (uint4)(1, 300, 3, 4));
          atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
          *out++ = read_imageui(image, ((int4)0).AXES).y;
          *out++ = get_image_width(image);
          #if SPATIAL > 1
            *out++ = get_image_dim(image).y == get_image_height(image) ? get_image_height(image) : 0;
          #endif
          #if SPATIAL > 2
            *out++ = get_image_depth(image);
          #elif ARRAY
            *out++ = get_image_array_size(image);
          #endif
        })",
                   absl::StrFormat("-cl-std=CL3.0 %s -DSPATIAL=%d -DARRAY=%d", Macros(shape),
                                   shape.spatial_axes, axes > shape.spatial_axes)),
      "run");
  const ModelImage image(shape.type, {CL_RGBA, CL_UNSIGNED_INT8}, shape.extent);
  std::vector<int> want = {1, 1, 255};
  want.insert(want.end(), shape.extent.begin(), shape.extent.begin() + axes);
  const Memory out = MakeBuffer(want.size() * sizeof(int));
  SetArguments(kernel, image.memory, out);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(out, want.size()), want);
}

INSTANTIATE_TEST_SUITE_P(Sampled, TexelTest, testing::ValuesIn(kSampledShapes),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Buffer, TexelTest, testing::Values(kBufferShape),
                         testing::PrintToStringParamName());

TEST(Images, TheBorderIsOpaqueOnlyWithoutAnAlphaChannel) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    kernel void run(image2d_t red, image2d_t all, image2d_t unorm, global int4* out) {
      out[0] = read_imagei(red, border, (int2)(-1, 0));
      out[1] = read_imagei(all, border, (int2)(0, 2));
      out[2] = convert_int4(read_imagef(unorm, border, (int2)(2, -1)));
    })"),
                                   "run");
  const auto image = [](cl_image_format format) {
    return ModelImage(CL_MEM_OBJECT_IMAGE2D, format, {2, 2, 1},
                      Bytes(4 * TexelBytes(format), 0xFF));
  };
  const ModelImage red = image({CL_R, CL_SIGNED_INT32}), all = image({CL_RGBA, CL_SIGNED_INT8}),
                   unorm = image({CL_R, CL_UNORM_INT8});
  const Memory out = MakeBuffer(12 * sizeof(int));
  SetArguments(kernel, red.memory, all.memory, unorm.memory, out);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(out, 12), (std::vector{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1}));
}

TEST(Images, DepthHasOneChannel) {
  if (!HasExtension("cl_khr_depth_images")) GTEST_SKIP() << "the device has no depth images";
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void run(read_only image2d_depth_t in, write_only image2d_depth_t out) {
      const int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(out, at, 1 - read_imagef(in, at));
    })",
                                                "-cl-std=CL3.0"),
                                   "run");
  const cl_image_format format = {CL_DEPTH, CL_UNORM_INT16};
  const ModelImage in(CL_MEM_OBJECT_IMAGE2D, format, {5, 3, 1}, Random().Data(30));
  ModelImage out(CL_MEM_OBJECT_IMAGE2D, format, {5, 3, 1});
  std::transform(in.model.begin(), in.model.end(), out.model.begin(), std::bit_not());
  SetArguments(kernel, in.memory, out.memory);
  Launch(kernel, {5, 3});
  EXPECT_EQ(out.Difference(), "");
}

}  // namespace
}  // namespace cruller::conformance
