// cl_intel_planar_yuv and cl_intel_packed_yuv.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

constexpr size_t kWidth = 44, kHeight = 36;
constexpr Size3 kOrigin = {};

class Yuv : public testing::Test {
 protected:
  void SetUp() override {
    if (DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) != 0x8086)
      GTEST_SKIP() << "It is not Intel's GPU";
    REQUIRE_EXTENSION("cl_intel_planar_yuv");
    REQUIRE_EXTENSION("cl_intel_packed_yuv");
  }

  static Memory MakeImage(cl_channel_order order, cl_mem_flags flags, void* data) {
    const cl_image_format format = {order, CL_UNORM_INT8};
    const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, kWidth, kHeight};
    return Memory(Create(clCreateImage, TheContext(), flags, &format, &description, data));
  }

  static Memory MakePlane(cl_mem image, size_t plane) {
    const cl_image_format format = {cl_channel_order(plane == 0 ? CL_R : CL_RG), CL_UNORM_INT8};
    const cl_image_desc description = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_depth = plane, .mem_object = image};
    return Memory(
        Create(clCreateImage, TheContext(), CL_MEM_READ_WRITE, &format, &description, nullptr));
  }

  // V, Y, U and alpha of each texel.
  static Bytes ReadInKernel(const Memory& image) {
    const Kernel kernel = MakeKernel(BuildProgram(R"(
        kernel void run(read_only image2d_t in, global uchar4* out) {
          const int2 at = (int2)(get_global_id(0), get_global_id(1));
          out[at.y * get_image_width(in) + at.x] = convert_uchar4_rte(read_imagef(in, at) * 255);
        })"),
                                     "run");
    const Memory out = MakeBuffer(4 * kWidth * kHeight);
    SetArguments(kernel, image, out);
    Launch(kernel, {kWidth, kHeight});
    return ReadBuffer(out, 4 * kWidth * kHeight);
  }

  static constexpr cl_mem_flags kPlanarFlags =
      CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS | CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL;
  Random random_;
};

TEST_F(Yuv, PackedTexelsShareTheirChromaInPairs) {
  struct Order {
    cl_channel_order code;
    size_t y, u, v;
  };
  Bytes data = random_.Data(2 * kWidth * kHeight);
  for (const auto [code, y, u, v] : {Order{CL_YUYV_INTEL, 0, 1, 3},
                                     {CL_UYVY_INTEL, 1, 0, 2},
                                     {CL_YVYU_INTEL, 0, 3, 1},
                                     {CL_VYUY_INTEL, 1, 2, 0}}) {
    Bytes expected;
    for (size_t i = 0; i < kWidth * kHeight; ++i) {
      expected.insert(expected.end(),
                      {data[i / 2 * 4 + v], data[i * 2 + y], data[i / 2 * 4 + u], 255});
    }
    EXPECT_EQ(ReadInKernel(MakeImage(code, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, data.data())),
              expected)
        << std::hex << code;
  }
}

TEST_F(Yuv, WhatIsWrittenToThePlanesIsReadFromTheWhole) {
  const Memory whole = MakeImage(CL_NV12_INTEL, kPlanarFlags, nullptr);
  const Bytes luma = random_.Data(kWidth * kHeight), chroma = random_.Data(kWidth * kHeight / 2);
  for (const size_t plane : {0, 1}) {
    const Size3 region = {kWidth >> plane, kHeight >> plane, 1};
    CHECK_CL(clEnqueueWriteImage(TheQueue(), MakePlane(whole, plane), CL_TRUE, kOrigin.data(),
                                 region.data(), 0, 0, (plane == 0 ? luma : chroma).data(),
                                 NO_EVENTS));
  }
  Bytes expected;
  for (size_t i = 0; i < luma.size(); ++i) {
    const size_t pair = i / kWidth / 2 * kWidth + i % kWidth / 2 * 2;
    expected.insert(expected.end(), {chroma[pair + 1], luma[i], chroma[pair], 255});
  }
  EXPECT_EQ(ReadInKernel(whole), expected);
}

TEST_F(Yuv, APlaneIsFilledCopiedAndMapped) {
  Bytes data = random_.Data(kWidth * kHeight * 3 / 2);
  const Memory first = MakeImage(CL_NV12_INTEL, kPlanarFlags | CL_MEM_COPY_HOST_PTR, data.data());
  const Memory second = MakeImage(CL_NV12_INTEL, kPlanarFlags, nullptr);
  const Memory from = MakePlane(first, 1), to = MakePlane(second, 1);
  const Size3 region = {kWidth / 2, kHeight / 2, 1}, corner = {1, 1, 1};
  const float color[4] = {1, 0};
  CHECK_CL(clEnqueueFillImage(TheQueue(), from, color, kOrigin.data(), corner.data(), NO_EVENTS));
  CHECK_CL(clEnqueueCopyImage(TheQueue(), from, to, kOrigin.data(), kOrigin.data(), region.data(),
                              NO_EVENTS));
  size_t pitch = 0;
  auto* const mapped =
      static_cast<uint8_t*>(Create(clEnqueueMapImage, TheQueue(), to, CL_TRUE, CL_MAP_READ,
                                   kOrigin.data(), region.data(), &pitch, nullptr, NO_EVENTS));
  Bytes expected(data.begin() + kWidth * kHeight, data.end()), got;
  expected[0] = 255, expected[1] = 0;
  for (size_t y = 0; y < region[1]; ++y)
    got.insert(got.end(), mapped + y * pitch, mapped + y * pitch + kWidth);
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), to, mapped, NO_EVENTS));
  EXPECT_EQ(got, expected);
}

}  // namespace
}  // namespace cruller::conformance
