// Kernels read, sample and write images of every format and geometry, against the host's model.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "conformance/images/texel_model.h"

namespace cruller::conformance {
namespace {

using Words = std::array<uint32_t, 4>;
using Position = std::array<int, 4>;
using Point = std::array<float, 4>;

// IMAGE is the image's type, AXES the part of a vector that makes its coordinate, and T and F the
// texel's type and the functions' suffix. Colours travel as bits.
constexpr char kSource[] = R"(
  #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
  #define JOIN2(a, b) a##b
  #define JOIN(a, b) JOIN2(a, b)
  #define I get_global_id(0)
  #define READ(...) as_uint4((T)JOIN(read_image, F)(__VA_ARGS__))
  #define WRITE(image, at, bits) JOIN(write_image, F)(image, at, JOIN(as_, T)(bits) CHANNELS)

  kernel void load(read_only IMAGE image, global int4* at, global uint4* out) {
    out[I] = READ(image, at[I].AXES);
  }
  kernel void store(write_only IMAGE image, global int4* at, global uint4* in) {
    WRITE(image, at[I].AXES, in[I]);
  }
  #ifdef SAMPLED
  kernel void sample(read_only IMAGE image, global float4* at, global uint4* out, sampler_t s) {
    out[I] = READ(image, s, at[I].AXES);
  }
  kernel void sample_int(read_only IMAGE image, global int4* at, global uint4* out, sampler_t s) {
    out[I] = READ(image, s, at[I].AXES);
  }
  constant sampler_t kLiteral = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
  kernel void literal(read_only IMAGE image, global float4* at, global uint4* out) {
    out[I] = READ(image, kLiteral, at[I].AXES);
  }
  kernel void literal_int(read_only IMAGE image, global int4* at, global uint4* out) {
    out[I] = READ(image, kLiteral, at[I].AXES);
  }
  kernel void normalized_int(read_only IMAGE image, global int4* at, global uint4* out) {
    out[I] = READ(image, CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, at[I].AXES);
  }
  kernel void repeating_int(read_only IMAGE image, global int4* at, global uint4* out) {
    out[I] = READ(image, CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST, at[I].AXES);
  }
  #endif
  #ifdef __opencl_c_read_write_images
  // Exchanges a texel with a colour, and then reads the texel again.
  kernel void exchange(read_write IMAGE image, global int4* at, global uint4* colors) {
    uint4 old = READ(image, at[I].AXES);
    WRITE(image, at[I].AXES, colors[I]);
    atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
    colors[I] = old;
    colors[I + get_global_size(0)] = READ(image, at[I].AXES);
  }
  #endif)";

struct Geometry {
  std::string stem;
  std::string axes;
  Size3 extent;
};

// Each crosses a Y tile, and none is a multiple of anything.
const std::map<cl_mem_object_type, Geometry> kGeometries = {
    {CL_MEM_OBJECT_IMAGE1D, {"image1d", "x", {131, 1, 1}}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {"image1d_buffer", "x", {131, 1, 1}}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {"image1d_array", "xy", {67, 3, 1}}},
    {CL_MEM_OBJECT_IMAGE2D, {"image2d", "xy", {11, 35, 1}}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {"image2d_array", "xyzw", {9, 13, 3}}},
    {CL_MEM_OBJECT_IMAGE3D, {"image3d", "xyzw", {9, 5, 7}}},
};

bool IsDepth(cl_image_format format) { return format.image_channel_order == CL_DEPTH; }

Kernel KernelFor(cl_mem_object_type type, cl_image_format format, const std::string& name) {
  static auto* const programs = new std::map<std::string, Program>;
  const Geometry& geometry = kGeometries.at(type);
  const std::string suffix = SuffixOf(format);
  const std::string options = "-cl-std=CL3.0 -DIMAGE=" + geometry.stem +
                              (IsDepth(format) ? "_depth_t" : "_t") +
                              " -DCHANNELS=" + (IsDepth(format) ? ".x" : ".xyzw") +
                              " -DAXES=" + geometry.axes + " -DF=" + suffix + " -DT=" +
                              (suffix == "f"   ? "float4"
                               : suffix == "i" ? "int4"
                                               : "uint4") +
                              (type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? "" : " -DSAMPLED");
  if (!programs->contains(options)) programs->emplace(options, BuildProgram(kSource, options));
  return MakeKernel(programs->at(options), name);
}

Color ColorOf(cl_image_format format, const Words& bits) {
  const std::string suffix = SuffixOf(format);
  Color color;
  for (int i = 0; i < 4; ++i) {
    color[i] = suffix == "f"   ? double(std::bit_cast<float>(bits[i]))
               : suffix == "i" ? double(int32_t(bits[i]))
                               : double(bits[i]);
  }
  return color;
}

// Some lie outside the format's range.
std::vector<Words> RandomColors(cl_image_format format, size_t count, Random& random) {
  const bool is_float = SuffixOf(format) == "f", is_signed = SuffixOf(format) == "i";
  std::vector<Words> colors(count);
  for (Words& color : colors) {
    for (uint32_t& bits : color) {
      const uint32_t integer = random.Next(), shift = random.Below(32);
      bits = is_float    ? std::bit_cast<uint32_t>(random.Real(-1.25, 1.25))
             : is_signed ? uint32_t(int32_t(integer) >> shift)
                         : integer >> shift;
    }
  }
  return colors;
}

std::vector<Position> AllPositions(const Size3& extent) {
  std::vector<Position> positions;
  for (size_t i = 0; i < Volume(extent); ++i) {
    positions.push_back(
        {int(i % extent[0]), int(i / extent[0] % extent[1]), int(i / extent[0] / extent[1])});
  }
  return positions;
}

// How far a colour may be from the model: so many of the format's steps, and so much more.
struct Tolerance {
  double steps = 0;
  double absolute = 0;
};

Tolerance ReadTolerance(cl_image_format format) {
  const bool is_srgb =
      format.image_channel_order == CL_sRGBA || format.image_channel_order == CL_sBGRA;
  const bool is_normalized = format.image_channel_data_type <= CL_UNORM_INT16;
  return {is_srgb ? 0.5 : 0, is_normalized ? 2e-7 : 0};
}

// A half may be rounded towards zero. Normalised integers must be within 0.6 of a step.
Tolerance WriteTolerance(cl_image_format format) {
  return {format.image_channel_data_type == CL_HALF_FLOAT ? 1 : 0.6,
          ReadTolerance(format).absolute};
}

template <typename Coordinate>
testing::AssertionResult Near(cl_image_format format, const Coordinate& at, const Color& got,
                              const Color& want, Tolerance tolerance) {
  for (int i = 0; i < (IsDepth(format) ? 1 : 4); ++i) {
    if (std::abs(got[i] - want[i]) <= tolerance.steps * Step(format, want[i]) + tolerance.absolute)
      continue;
    return testing::AssertionFailure()
           << Describe(format) << " at (" << at[0] << ", " << at[1] << ", " << at[2]
           << "): channel " << i << " is " << got[i] << ", not " << want[i];
  }
  return testing::AssertionSuccess();
}

template <typename Coordinate, typename... Rest>
std::vector<Words> RunReads(const ModelImage& image, const std::string& name,
                            const std::vector<Coordinate>& coordinates, const Rest&... rest) {
  const Kernel kernel = KernelFor(image.type, image.format, name);
  const Memory at = MakeBuffer(coordinates), out = MakeBuffer(coordinates.size() * sizeof(Words));
  SetArguments(kernel, image.memory, at, out, rest...);
  Launch(kernel, {coordinates.size()});
  return ReadBuffer<Words>(out, coordinates.size());
}

// Points from a quarter of the image before it to a quarter after, or further where it repeats.
// They avoid the edges of texels, where the specification lets rounding decide.
std::vector<Point> RandomPoints(const ModelImage& image, const SamplerModel& sampler,
                                Random& random) {
  const bool inside = sampler.addressing == CL_ADDRESS_NONE;
  const bool repeats = sampler.addressing >= CL_ADDRESS_REPEAT;
  std::vector<Point> points(96);
  for (Point& point : points) {
    for (int axis = 0; axis < AxisCount(image.type); ++axis) {
      const int size = image.extent[axis];
      if (axis == SpatialAxisCount(image.type)) {  // Layers round to even and are clamped.
        point[axis] = int(random.Below(4 * size + 16)) * 0.25f - 2;
        continue;
      }
      const int margin = inside ? -1 : repeats ? 2 * size : size / 4 + 2;
      const int texel = int(random.Below(size + 2 * margin)) - margin;
      point[axis] = (texel + random.Between(1, 15) / 16.0f) / (sampler.normalized ? size : 1);
    }
  }
  return points;
}

std::vector<SamplerModel> AllSamplers(bool can_filter) {
  std::vector<SamplerModel> samplers;
  for (const bool normalized : {false, true}) {
    const cl_addressing_mode last = normalized ? CL_ADDRESS_MIRRORED_REPEAT : CL_ADDRESS_CLAMP;
    for (cl_addressing_mode addressing = CL_ADDRESS_NONE; addressing <= last; ++addressing) {
      samplers.push_back({normalized, addressing, CL_FILTER_NEAREST});
      if (can_filter) samplers.push_back({normalized, addressing, CL_FILTER_LINEAR});
    }
  }
  return samplers;
}

Sampler MakeSampler(const SamplerModel& model) {
  cl_int creating_sampler = CL_SUCCESS;
  Sampler sampler(clCreateSampler(TheContext(), model.normalized, model.addressing, model.filter,
                                  &creating_sampler));
  CHECK_CL(creating_sampler);
  return sampler;
}

void CheckSamples(const ModelImage& image, const SamplerModel& sampler,
                  const std::vector<Point>& points, const std::vector<Words>& got) {
  // Hardware filters with weights of 8 bits. Texels differ by at most 4, along three axes.
  constexpr Tolerance kFiltered = {1, 4 * 3 / 256.0};
  const Tolerance tolerance =
      sampler.filter == CL_FILTER_LINEAR ? kFiltered : ReadTolerance(image.format);
  for (size_t i = 0; i < points.size(); ++i) {
    ASSERT_TRUE(Near(image.format, points[i], ColorOf(image.format, got[i]),
                     Sample(image, sampler, points[i]), tolerance))
        << "normalized " << sampler.normalized << std::hex << ", addressing 0x"
        << sampler.addressing << ", filter 0x" << sampler.filter;
  }
}

void CheckLoads(const ModelImage& image) {
  const std::vector<Position> all = AllPositions(image.extent);
  const std::vector<Words> got = RunReads(image, "load", all);
  for (size_t i = 0; i < all.size(); ++i) {
    ASSERT_TRUE(Near(image.format, all[i], ColorOf(image.format, got[i]),
                     TexelAt(image, {all[i][0], all[i][1], all[i][2]}),
                     ReadTolerance(image.format)));
  }
}

// Writes every second texel, and checks the others too.
void CheckStores(const ModelImage& image, Random& random) {
  const std::vector<Position> all = AllPositions(image.extent);
  std::vector<Position> chosen;
  for (size_t i = 0; i < all.size(); i += 2) chosen.push_back(all[i]);
  const std::vector<Words> colors = RandomColors(image.format, chosen.size(), random);
  const Kernel kernel = KernelFor(image.type, image.format, "store");
  const Memory at = MakeBuffer(chosen), in = MakeBuffer(colors);
  SetArguments(kernel, image.memory, at, in);
  Launch(kernel, {chosen.size()});

  Bytes got(image.model.size());
  const Size3 origin = {};
  CHECK_CL(clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, origin.data(), image.extent.data(),
                              0, 0, got.data(), 0, nullptr, nullptr));
  for (size_t i = 0; i < all.size(); ++i) {
    const bool written = i % 2 == 0;
    const Color want = written ? Written(image.format, ColorOf(image.format, colors[i / 2]))
                               : DecodeTexel(image.format, &image.model[i * image.texel_bytes]);
    ASSERT_TRUE(Near(image.format, all[i], DecodeTexel(image.format, &got[i * image.texel_bytes]),
                     want, written ? WriteTolerance(image.format) : Tolerance{}));
  }
}

class Images : public testing::TestWithParam<cl_mem_object_type> {
 protected:
  ModelImage MakeImage(cl_image_format format, cl_mem_flags flags) {
    const Size3& extent = kGeometries.at(GetParam()).extent;
    return {GetParam(), format, extent, RandomTexels(format, Volume(extent), random_), flags};
  }

  Random random_;
};

class SampledImages : public Images {};

std::string NameOf(const testing::TestParamInfo<cl_mem_object_type>& test) {
  return kGeometries.at(test.param).stem;
}

INSTANTIATE_TEST_SUITE_P(, Images, testing::ValuesIn(kImageTypes), NameOf);
INSTANTIATE_TEST_SUITE_P(, SampledImages,
                         testing::Values(CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                         CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,
                                         CL_MEM_OBJECT_IMAGE3D),
                         NameOf);

TEST_P(Images, ReadWithoutASampler) {
  for (const cl_image_format format : SupportedFormats(GetParam(), CL_MEM_READ_ONLY)) {
    CheckLoads(MakeImage(format, CL_MEM_READ_ONLY));
  }
}

TEST_P(Images, WriteWithSaturation) {
  for (const cl_image_format format : SupportedFormats(GetParam(), CL_MEM_WRITE_ONLY)) {
    CheckStores(MakeImage(format, CL_MEM_WRITE_ONLY), random_);
  }
}

TEST_P(Images, ReadWhatTheSameKernelWrote) {
  const std::vector<cl_image_format> formats =
      SupportedFormats(GetParam(), CL_MEM_KERNEL_READ_AND_WRITE);
  if (formats.empty()) GTEST_SKIP() << "the device has no read-write images";
  for (const cl_image_format format : formats) {
    const ModelImage image = MakeImage(format, CL_MEM_READ_WRITE);
    const std::vector<Position> all = AllPositions(image.extent);
    const std::vector<Words> colors = RandomColors(format, 2 * all.size(), random_);
    const Kernel kernel = KernelFor(image.type, format, "exchange");
    const Memory at = MakeBuffer(all), exchanged = MakeBuffer(colors);
    SetArguments(kernel, image.memory, at, exchanged);
    Launch(kernel, {all.size()});
    const std::vector<Words> got = ReadBuffer<Words>(exchanged, colors.size());
    for (size_t i = 0; i < all.size(); ++i) {
      ASSERT_TRUE(Near(format, all[i], ColorOf(format, got[i]),
                       TexelAt(image, {all[i][0], all[i][1], all[i][2]}), ReadTolerance(format)));
      ASSERT_TRUE(Near(format, all[i], ColorOf(format, got[all.size() + i]),
                       Written(format, ColorOf(format, colors[i])), WriteTolerance(format)));
    }
  }
}

TEST_P(SampledImages, SampleInEveryMode) {
  for (const cl_image_format format : SupportedFormats(GetParam(), CL_MEM_READ_ONLY)) {
    const ModelImage image = MakeImage(format, CL_MEM_READ_ONLY);
    for (const SamplerModel& sampler : AllSamplers(SuffixOf(format) == "f")) {
      const std::vector<Point> points = RandomPoints(image, sampler, random_);
      CheckSamples(image, sampler, points, RunReads(image, "sample", points, MakeSampler(sampler)));
    }
  }
}

TEST_P(SampledImages, SampleAtIntegersAndWithALiteralSampler) {
  constexpr SamplerModel kClamp = {false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
  constexpr SamplerModel kEdge = {false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST};
  for (const cl_image_format format : SupportedFormats(GetParam(), CL_MEM_READ_ONLY)) {
    const ModelImage image = MakeImage(format, CL_MEM_READ_ONLY);
    std::vector<Point> points = RandomPoints(image, kClamp, random_);
    points[0] = {-1e-6f, 0, 0};  // Only just in the border.
    CheckSamples(image, kClamp, points, RunReads(image, "literal", points));

    std::vector<Position> positions;
    for (Point& point : points) {
      for (float& coordinate : point) coordinate = std::floor(coordinate);
      positions.push_back({int(point[0]), int(point[1]), int(point[2])});
    }
    CheckSamples(image, kClamp, points, RunReads(image, "literal_int", positions));
    for (const SamplerModel& sampler : {kClamp, kEdge}) {
      CheckSamples(image, sampler, points,
                   RunReads(image, "sample_int", positions, MakeSampler(sampler)));
    }
  }
}

// The standard leaves this undefined, and programs that were written for Intel's driver rely on it.
TEST_P(SampledImages, IntegersNameTheirTexelThroughAnySampler) {
  for (const cl_image_format format :
       {cl_image_format{CL_RGBA, CL_UNSIGNED_INT8}, cl_image_format{CL_RGBA, CL_FLOAT}}) {
    const ModelImage image = MakeImage(format, CL_MEM_READ_ONLY);
    const std::vector<Position> all = AllPositions(image.extent);
    const std::vector<Words> texels = RunReads(image, "load", all);
    EXPECT_EQ(RunReads(image, "normalized_int", all), texels);
    EXPECT_EQ(RunReads(image, "repeating_int", all), texels);
    for (const SamplerModel& sampler : AllSamplers(SuffixOf(format) == "f")) {
      const std::vector<Words> got = RunReads(image, "sample_int", all, MakeSampler(sampler));
      for (size_t i = 0; i < all.size(); ++i) {
        ASSERT_TRUE(Near(format, all[i], ColorOf(format, got[i]), ColorOf(format, texels[i]),
                         {0, sampler.filter == CL_FILTER_LINEAR ? 1e-4 : 0}))
            << "normalized " << sampler.normalized << std::hex << ", addressing 0x"
            << sampler.addressing << ", filter 0x" << sampler.filter;
      }
    }
  }
}

TEST(ImageOfABuffer, IsReadSampledAndWrittenThroughItsPitch) {
  const size_t alignment_texels = DeviceValue<cl_uint>(CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
  if (alignment_texels == 0) GTEST_SKIP() << "the device has no 2D images of buffers";
  Random random;
  const Size3 extent = {11, 6, 1};
  for (const cl_image_format format : SupportedFormats(CL_MEM_OBJECT_IMAGE2D)) {
    if (IsDepth(format)) continue;
    ModelImage image(CL_MEM_OBJECT_IMAGE2D, format, extent,
                     RandomTexels(format, Volume(extent), random));
    const size_t pitch_bytes =
        (extent[0] / alignment_texels + 1) * alignment_texels * image.texel_bytes;
    Bytes rows(pitch_bytes * extent[1]);
    CopyBox(image.At({}), {rows.data(), pitch_bytes, 0}, image.InBytes(extent));
    image.buffer = MakeBuffer(rows);
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, extent[0], extent[1], 0, 0, pitch_bytes};
    description.buffer = image.buffer;
    cl_int creating_image = CL_SUCCESS;
    image.memory =
        Memory(clCreateImage(TheContext(), 0, &format, &description, nullptr, &creating_image));
    CHECK_CL(creating_image);

    CheckLoads(image);
    for (const SamplerModel& sampler : AllSamplers(SuffixOf(format) == "f")) {
      const std::vector<Point> points = RandomPoints(image, sampler, random);
      CheckSamples(image, sampler, points, RunReads(image, "sample", points, MakeSampler(sampler)));
    }
    CheckStores(image, random);
  }
}

}  // namespace
}  // namespace cruller::conformance
