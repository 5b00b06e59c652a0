// The formats and sizes that a device must offer. The other tests try whatever it lists, and so
// would not notice one that went missing.
#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/harness/features.h"
#include "conformance/harness/model.h"

namespace cruller::conformance {
namespace {

constexpr cl_mem_flags kAccesses[] = {CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE};

void ExpectOffered(cl_mem_object_type type, cl_mem_flags flags,
                   const std::vector<cl_channel_order>& orders,
                   const std::vector<cl_channel_type>& channel_types) {
  const std::vector<cl_image_format> offered = SupportedFormats(type, flags);
  for (const cl_channel_order order : orders) {
    for (const cl_channel_type channel_type : channel_types) {
      const auto is_it = [&](cl_image_format format) {
        return format.image_channel_order == order &&
               format.image_channel_data_type == channel_type;
      };
      EXPECT_TRUE(std::ranges::any_of(offered, is_it))
          << TypeName(type) << " with flags " << flags << " lacks "
          << Describe(cl_image_format{order, channel_type});
    }
  }
}

// All but the signed normalised ones.
const std::vector<cl_channel_type> kRequiredTypes = {
    CL_UNORM_INT8,    CL_UNORM_INT16,    CL_SIGNED_INT8,    CL_SIGNED_INT16, CL_SIGNED_INT32,
    CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32, CL_HALF_FLOAT,   CL_FLOAT};

TEST(Offer, HasTheFormatsThatOpenCl3Requires) {
  for (const cl_mem_object_type type : kImageTypes) {
    for (const cl_mem_flags flags : kAccesses) {
      ExpectOffered(type, flags, {CL_RGBA}, kRequiredTypes);
      ExpectOffered(type, flags, {CL_BGRA}, {CL_UNORM_INT8});
    }
  }
}

TEST(Offer, OfCrullerHasTheOptionalFormats) {
  if (!IsCruller()) GTEST_SKIP() << "another driver";
  for (const cl_mem_object_type type : kImageTypes) {
    for (const cl_mem_flags flags :
         {kAccesses[0], kAccesses[1], kAccesses[2], cl_mem_flags{CL_MEM_KERNEL_READ_AND_WRITE}}) {
      ExpectOffered(type, flags, {CL_R, CL_RG, CL_RGBA}, kRequiredTypes);
      ExpectOffered(type, flags, {CL_R, CL_RG, CL_RGBA}, {CL_SNORM_INT8, CL_SNORM_INT16});
      if (type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY) {
        ExpectOffered(type, flags, {CL_DEPTH}, {CL_UNORM_INT16, CL_FLOAT});
      }
    }
    ExpectOffered(type, CL_MEM_READ_ONLY, {CL_A, CL_INTENSITY, CL_LUMINANCE},
                  {CL_UNORM_INT8, CL_UNORM_INT16, CL_HALF_FLOAT, CL_FLOAT});
    ExpectOffered(type, CL_MEM_READ_ONLY, {CL_sRGBA, CL_sBGRA}, {CL_UNORM_INT8});
  }
}

TEST(Offer, OfCrullerHasTheOptionalFeaturesAndLargeSizes) {
  if (!IsCruller()) GTEST_SKIP() << "another driver";
  for (const char* name : {"cl_khr_3d_image_writes", "cl_khr_depth_images",
                           "cl_khr_image2d_from_buffer", "cl_cruller_image_copy"}) {
    EXPECT_TRUE(HasExtension(name)) << name;
  }
  EXPECT_GE(DeviceValue<cl_uint>(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS), 64u);
  EXPECT_GT(DeviceValue<cl_uint>(CL_DEVICE_IMAGE_PITCH_ALIGNMENT), 0u);
  EXPECT_GE(DeviceValue<size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH), 16384u);
  EXPECT_GE(DeviceValue<size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT), 16384u);
  EXPECT_GE(DeviceValue<size_t>(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE), 2048u);
}

}  // namespace
}  // namespace cruller::conformance
