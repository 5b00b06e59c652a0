// Copies between images, buffers and host memory. Each checks the untouched bytes too.
#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "conformance/blit/shapes.h"

namespace cruller::conformance {
namespace {

void CopyImage(ModelImage& source, const Size3& from, ModelImage& destination, const Size3& to,
               const Size3& region) {
  CHECK_CL(clEnqueueCopyImage(TheQueue(), source.memory, destination.memory, from.data(), to.data(),
                              region.data(), 0, nullptr, nullptr));
  CopyBox(source.At(from), destination.At(to), source.InBytes(region));
}

void CheckRandomCopy(Random& random, cl_mem_object_type source_type,
                     cl_mem_object_type destination_type, cl_image_format format) {
  const int axes = std::min(AxisCount(source_type), AxisCount(destination_type));
  const Size3 region = RandomRegion(random, axes, TexelBytes(format));
  auto [source, from] = PlaceInRandomImage(random, source_type, format, region);
  auto [destination, to] = PlaceInRandomImage(random, destination_type, format, region);
  CopyImage(source, from, destination, to, region);
  EXPECT_EQ(destination.Difference(), "")
      << Describe(format) << ": " << Describe(region) << " from " << Describe(from) << " in "
      << Describe(source.extent) << " to " << Describe(to) << " in "
      << Describe(destination.extent);
}

using TypePair = std::tuple<cl_mem_object_type, cl_mem_object_type>;
class ImagePair : public testing::TestWithParam<TypePair> {};

TEST_P(ImagePair, CopiesEveryTexelSizeAtAnyOrigin) {
  const auto [source_type, destination_type] = GetParam();
  const auto formats = FormatsOfEachSize(source_type);
  ASSERT_FALSE(formats.empty());
  Random random;
  for (const cl_image_format format : formats) {
    for (int i = 0; i < 3; ++i) CheckRandomCopy(random, source_type, destination_type, format);
  }
}

INSTANTIATE_TEST_SUITE_P(Geometry, ImagePair,
                         testing::Combine(testing::ValuesIn(kImageTypes),
                                          testing::ValuesIn(kImageTypes)),
                         [](const testing::TestParamInfo<TypePair>& info) {
                           return TypeName(std::get<0>(info.param)) + "To" +
                                  TypeName(std::get<1>(info.param));
                         });

TEST(CopyImage, KeepsTheBitsOfEveryFormat) {
  const auto formats = SupportedFormats(CL_MEM_OBJECT_IMAGE2D);
  ASSERT_FALSE(formats.empty());
  Random random;
  for (const cl_image_format format : formats) {
    CheckRandomCopy(random, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D, format);
  }
}

TEST(CopyImage, AtEveryPairOfOriginsWithinABlockUpToTheLastTexel) {
  constexpr cl_image_format kBytes = {CL_R, CL_UNSIGNED_INT8};
  Random random;
  ModelImage source(CL_MEM_OBJECT_IMAGE2D, kBytes, {77, 1, 1}, random.Data(77));
  ModelImage destination(CL_MEM_OBJECT_IMAGE2D, kBytes, {93, 256, 1}, random.Data(93 * 256));
  for (size_t row = 0; row < 256; ++row) {
    CopyImage(source, {row / 16, 0, 0}, destination, {row % 16, row, 0}, {77 - row / 16, 1, 1});
  }
  EXPECT_EQ(destination.Difference(), "");
}

class OneImage : public testing::TestWithParam<cl_mem_object_type> {
 protected:
  void ForEachCase(auto check) {
    const auto formats = FormatsOfEachSize(GetParam());
    ASSERT_FALSE(formats.empty());
    for (const cl_image_format format : formats) {
      for (int i = 0; i < 5; ++i) {
        const Size3 region = RandomRegion(random, AxisCount(GetParam()), TexelBytes(format));
        auto [image, origin] = PlaceInRandomImage(random, GetParam(), format, region);
        SCOPED_TRACE(Describe(format) + ": " + Describe(region) + " at " + Describe(origin) +
                     " in " + Describe(image.extent));
        check(image, origin, region);
      }
    }
  }

  static HostBox Packed(uint8_t* start, const Size3& bytes) {
    return {start, bytes[0], bytes[0] * bytes[1]};
  }

  // Host memory for a region, with pitches that are sometimes padded and sometimes left as 0.
  struct HostImage {
    Bytes data;
    size_t offset, row_pitch, slice_pitch;  // As the API takes them.
    size_t row_step, slice_step;

    HostBox In(Bytes& bytes) const { return {&bytes[offset], row_step, slice_step}; }
  };
  HostImage RandomHostImage(const ModelImage& image, const Size3& region) {
    const bool padded = random.Below(3) != 0;
    const bool layers_are_rows = image.type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    HostImage host = {.offset = random.Below(2) ? random.Below(32) : 0};
    const size_t row = (region[0] + (padded ? random.Below(7) : 0)) * image.texel_bytes;
    const size_t slice = row * ((layers_are_rows ? 1 : region[1]) + (padded ? random.Below(3) : 0));
    host.row_pitch = padded ? row : 0;
    host.slice_pitch = padded && (layers_are_rows || AxisCount(image.type) == 3) ? slice : 0;
    host.row_step = layers_are_rows ? slice : row;
    host.slice_step = slice;
    host.data = random.Data(host.offset + slice * (layers_are_rows ? region[1] : region[2]));
    return host;
  }

  Random random;
};

TEST_P(OneImage, IsCopiedToABuffer) {
  ForEachCase([&](ModelImage& image, const Size3& origin, const Size3& region) {
    const Size3 bytes = image.InBytes(region);
    const size_t offset = random.Below(9) * image.texel_bytes;
    ModelBuffer buffer(random.Data(offset + Volume(bytes) + random.Below(2) * 20));
    CHECK_CL(clEnqueueCopyImageToBuffer(TheQueue(), image.memory, buffer.memory, origin.data(),
                                        region.data(), offset, 0, nullptr, nullptr));
    CopyBox(image.At(origin), Packed(&buffer.model[offset], bytes), bytes);
    EXPECT_EQ(buffer.Difference(), "") << "offset " << offset;
  });
}

TEST_P(OneImage, IsCopiedFromABuffer) {
  ForEachCase([&](ModelImage& image, const Size3& origin, const Size3& region) {
    const Size3 bytes = image.InBytes(region);
    const size_t offset = random.Below(9) * image.texel_bytes;
    ModelBuffer buffer(random.Data(offset + Volume(bytes)));
    CHECK_CL(clEnqueueCopyBufferToImage(TheQueue(), buffer.memory, image.memory, offset,
                                        origin.data(), region.data(), 0, nullptr, nullptr));
    CopyBox(Packed(&buffer.model[offset], bytes), image.At(origin), bytes);
    EXPECT_EQ(image.Difference(), "") << "offset " << offset;
  });
}

TEST_P(OneImage, IsReadWithPitches) {
  ForEachCase([&](ModelImage& image, const Size3& origin, const Size3& region) {
    HostImage host = RandomHostImage(image, region);
    Bytes want = host.data;
    CHECK_CL(clEnqueueReadImage(TheQueue(), image.memory, CL_TRUE, origin.data(), region.data(),
                                host.row_pitch, host.slice_pitch, &host.data[host.offset], 0,
                                nullptr, nullptr));
    CopyBox(image.At(origin), host.In(want), image.InBytes(region));
    EXPECT_EQ(Difference(host.data, want), "") << "host offset " << host.offset;
  });
}

TEST_P(OneImage, IsWrittenWithPitches) {
  ForEachCase([&](ModelImage& image, const Size3& origin, const Size3& region) {
    HostImage host = RandomHostImage(image, region);
    CHECK_CL(clEnqueueWriteImage(TheQueue(), image.memory, CL_TRUE, origin.data(), region.data(),
                                 host.row_pitch, host.slice_pitch, &host.data[host.offset], 0,
                                 nullptr, nullptr));
    CopyBox(host.In(host.data), image.At(origin), image.InBytes(region));
    EXPECT_EQ(image.DifferenceWhenMapped(), "") << "host offset " << host.offset;
  });
}

TEST_P(OneImage, IsCopiedWithinItself) {
  const int axes = AxisCount(GetParam());
  const Size3 extent = {101, axes > 1 ? 35u : 1u, axes > 2 ? 3u : 1u};
  ModelImage image(GetParam(), {CL_RGBA, CL_UNORM_INT8}, extent, random.Data(Volume(extent) * 4));
  CopyImage(image, {3, 0, 0}, image, {50, 0, 0}, {47, extent[1], extent[2]});
  CopyImage(image, {61, 0, 0}, image, {0, 0, 0}, {40, extent[1], extent[2]});
  EXPECT_EQ(image.Difference(), "");
}

INSTANTIATE_TEST_SUITE_P(Geometry, OneImage, testing::ValuesIn(kImageTypes),
                         [](const auto& info) { return TypeName(info.param); });

}  // namespace
}  // namespace cruller::conformance
