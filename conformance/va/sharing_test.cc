// cl_intel_va_api_media_sharing, and the import of tiled dma-bufs. The test is decoder and encoder.
#include <CL/cl_ext.h>
#include <CL/cl_ext_cruller.h>
#include <CL/cl_va_api_media_sharing_intel.h>
#include <drm_fourcc.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <va/va_drm.h>
#include <va/va_drmcommon.h>

#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

#define CHECK_VA(...) CHECK_CL(__VA_ARGS__)

namespace cruller::conformance {
namespace {

// Even, and no multiple of a tile.
constexpr size_t kWidth = 150, kHeight = 42;
constexpr Size3 kOrigin = {};

class Sharing : public testing::Test {
 protected:
  void SetUp() override {
    setenv("LIBVA_DRIVER_NAME", "test", 0);
    setenv("LIBVA_DRIVERS_PATH", "conformance/va", 0);
    display_ = vaGetDisplayDRM(node_);
    vaSetInfoCallback(display_, nullptr, nullptr);
    int major = 0, minor = 0;
    CHECK_VA(vaInitialize(display_, &major, &minor));
    REQUIRE_EXTENSION("cl_intel_va_api_media_sharing");
    MakeContext(/*user_sync=*/false);
  }
  ~Sharing() override {
    queue_ = {};
    context_ = {};
    vaTerminate(display_);
    close(node_);
  }

  void MakeContext(bool user_sync) {
    const cl_context_properties properties[] = {CL_CONTEXT_VA_API_DISPLAY_INTEL,
                                                reinterpret_cast<cl_context_properties>(display_),
                                                CL_CONTEXT_INTEROP_USER_SYNC, user_sync, 0};
    const cl_device_id device = TheDevice();
    context_ = Context(Create(clCreateContext, properties, 1, &device, nullptr, nullptr));
    queue_ = Queue(Create(clCreateCommandQueue, context_, device, 0));
  }

  size_t RowBytes() const { return fourcc_ == VA_FOURCC_P010 ? 2 * kWidth : kWidth; }
  size_t PictureBytes() const { return RowBytes() * kHeight * 3 / 2; }
  static Size3 ExtentOf(cl_uint plane) { return {kWidth >> plane, kHeight >> plane, 1}; }

  VASurfaceID MakeSurface(const Bytes& picture = {}) {
    VADRMFormatModifierList modifiers = {1, &modifier_};
    VASurfaceAttrib attribute = {VASurfaceAttribDRMFormatModifiers,
                                 VA_SURFACE_ATTRIB_SETTABLE,
                                 {VAGenericValueTypePointer, {.p = &modifiers}}};
    VASurfaceID surface = VA_INVALID_ID;
    CHECK_VA(vaCreateSurfaces(
        display_, fourcc_ == VA_FOURCC_P010 ? VA_RT_FORMAT_YUV420_10 : VA_RT_FORMAT_YUV420, kWidth,
        kHeight, &surface, 1, &attribute, 1));
    if (picture.empty()) return surface;
    const auto [image, bytes] = MapNewImage();
    std::ranges::copy(picture, bytes);
    CHECK_VA(vaPutImage(display_, surface, image, 0, 0, kWidth, kHeight, 0, 0, kWidth, kHeight));
    return surface;
  }

  Bytes Download(VASurfaceID surface) {
    const auto [image, bytes] = MapNewImage();
    CHECK_VA(vaGetImage(display_, surface, 0, 0, kWidth, kHeight, image));
    return {bytes, bytes + PictureBytes()};
  }

  Memory Share(VASurfaceID& surface, cl_uint plane) const {
    return Memory(Create(create_, context_, CL_MEM_READ_WRITE, &surface, plane));
  }

  // Has a kernel write each channel of one surface, subtracted from 1, to another.
  void Invert(VASurfaceID from, VASurfaceID to) {
    const Program program = MakeProgram(R"(
        kernel void invert(read_only image2d_t in, write_only image2d_t out) {
          const int2 at = (int2)(get_global_id(0), get_global_id(1));
          write_imagef(out, at, 1 - read_imagef(in, at));
        })",
                                        context_);
    CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    const Kernel kernel = MakeKernel(program, "invert");
    for (const cl_uint plane : {0, 1}) {
      const Memory in = Share(from, plane), out = Share(to, plane);
      const cl_mem both[] = {in, out};
      SetArguments(kernel, in, out);
      CHECK_CL(acquire_(queue_, 2, both, NO_EVENTS));
      CHECK_CL(clEnqueueNDRangeKernel(queue_, kernel, 2, nullptr, ExtentOf(plane).data(), nullptr,
                                      NO_EVENTS));
      CHECK_CL(release_(queue_, 2, both, NO_EVENTS));
    }
  }

  static Bytes Inverted(Bytes picture) {
    for (uint8_t& byte : picture) byte = ~byte;
    return picture;
  }

  const int node_ = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
  VADisplay display_ = nullptr;
  Context context_;
  Queue queue_;
  uint32_t fourcc_ = VA_FOURCC_NV12;
  uint64_t modifier_ = I915_FORMAT_MOD_Y_TILED;
  Random random_;
  const clCreateFromVA_APIMediaSurfaceINTEL_fn create_ =
      EXTENSION_FUNCTION(clCreateFromVA_APIMediaSurfaceINTEL);
  const clEnqueueAcquireVA_APIMediaSurfacesINTEL_fn acquire_ =
      EXTENSION_FUNCTION(clEnqueueAcquireVA_APIMediaSurfacesINTEL);
  const clEnqueueReleaseVA_APIMediaSurfacesINTEL_fn release_ =
      EXTENSION_FUNCTION(clEnqueueReleaseVA_APIMediaSurfacesINTEL);

 private:
  std::pair<VAImageID, uint8_t*> MapNewImage() {
    VAImageFormat format = {fourcc_};
    VAImage image;
    void* bytes = nullptr;
    CHECK_VA(vaCreateImage(display_, &format, kWidth, kHeight, &image));
    CHECK_VA(vaMapBuffer(display_, image.buf, &bytes));
    return {image.image_id, static_cast<uint8_t*>(bytes)};
  }
};

TEST_F(Sharing, TheDisplayPrefersItsOwnDevice) {
  cl_device_id device = nullptr;
  cl_uint count = 0;
  CHECK_CL(EXTENSION_FUNCTION(clGetDeviceIDsFromVA_APIMediaAdapterINTEL)(
      ThePlatform(), CL_VA_API_DISPLAY_INTEL, display_, CL_PREFERRED_DEVICES_FOR_VA_API_INTEL, 1,
      &device, &count));
  EXPECT_EQ(count, 1);
  EXPECT_EQ(device, TheDevice());
}

TEST_F(Sharing, ListsNv12AndP010ForBothPlanes) {
  for (const cl_uint plane : {0, 1}) {
    std::vector<VAImageFormat> formats(64);
    CHECK_CL(EXTENSION_FUNCTION(clGetSupportedVA_APIMediaSurfaceFormatsINTEL)(
        context_, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, plane, formats.size(), formats.data(),
        nullptr));
    for (const uint32_t fourcc : {VA_FOURCC_NV12, VA_FOURCC_P010})
      EXPECT_EQ(std::ranges::count(formats, fourcc, &VAImageFormat::fourcc), 1);
  }
}

TEST_F(Sharing, WithUserSyncTheProgramDoesTheWaiting) {
  MakeContext(/*user_sync=*/true);
  const Bytes picture = random_.Data(PictureBytes());
  const VASurfaceID from = MakeSurface(picture), to = MakeSurface();
  for (const Bytes& expected : {Bytes(picture.size(), 255), Inverted(picture)}) {
    Invert(from, to);
    CHECK_CL(clFinish(queue_));
    EXPECT_EQ(Download(to), expected);
    CHECK_VA(vaSyncSurface(display_, from));
  }
}

TEST_F(Sharing, RefusesWhatItCannotDo) {
  VASurfaceID surface = MakeSurface(), unknown = 12345;
  EXPECT_EQ(CreationError(create_, context_, CL_MEM_READ_WRITE, &surface, 2), CL_INVALID_VALUE);
  EXPECT_EQ(CreationError(create_, context_, CL_MEM_READ_WRITE, &unknown, 0),
            CL_INVALID_VA_API_MEDIA_SURFACE_INTEL);
  EXPECT_EQ(CreationError(create_, TheContext(), CL_MEM_READ_WRITE, &surface, 0),
            CL_INVALID_CONTEXT);
  const Memory plane = Share(surface, 0);
  EXPECT_EQ(release_(queue_, 1, plane.list(), NO_EVENTS),
            CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL);
  CHECK_CL(acquire_(queue_, 1, plane.list(), NO_EVENTS));
  EXPECT_EQ(acquire_(queue_, 1, plane.list(), NO_EVENTS),
            CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL);
  modifier_ = I915_FORMAT_MOD_Y_TILED_CCS;
  surface = MakeSurface();
  EXPECT_EQ(CreationError(create_, context_, CL_MEM_READ_WRITE, &surface, 0),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
}

// ENDURANCE=long makes it 100,000 frames.
TEST_F(Sharing, ImportingEachFrameLeaksNothing) {
  const int frames = std::getenv("ENDURANCE") ? 100'000 : 2'000;
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  VASurfaceID pool[] = {MakeSurface(), MakeSurface(), MakeSurface()};
  const auto run = [&](int count) {
    const float black[4] = {};
    const Size3 texel = {1, 1, 1};
    for (int frame = 0; frame < count; ++frame) {
      const Memory plane = Share(pool[frame % 3], frame % 2);
      CHECK_CL(acquire_(queue_, 1, plane.list(), NO_EVENTS));
      CHECK_CL(clEnqueueFillImage(queue_, plane, black, kOrigin.data(), texel.data(), NO_EVENTS));
      CHECK_CL(release_(queue_, 1, plane.list(), NO_EVENTS));
    }
  };
  run(500);
  const auto descriptors_before = descriptors();
  const size_t heap_before = mallinfo2().uordblks;
  run(frames);
  EXPECT_EQ(descriptors(), descriptors_before);
  EXPECT_LT(mallinfo2().uordblks, heap_before + 16 * size_t(frames));
}

class Layouts : public Sharing, public testing::WithParamInterface<std::tuple<uint32_t, uint64_t>> {
 protected:
  Layouts() { std::tie(fourcc_, modifier_) = GetParam(); }
};

// Neither the upload nor the kernel is waited for but by the acquisition and the release.
TEST_P(Layouts, KernelsReadAndWriteInPlace) {
  const Bytes picture = random_.Data(PictureBytes());
  const VASurfaceID to = MakeSurface();
  Invert(MakeSurface(picture), to);
  EXPECT_EQ(Download(to), Inverted(picture));
}

TEST_P(Layouts, PlanesAreCopiedFilledAndMapped) {
  Bytes picture = random_.Data(PictureBytes());
  VASurfaceID from = MakeSurface(picture), to = MakeSurface();
  for (const cl_uint plane : {0, 1}) {
    const Memory in = Share(from, plane), out = Share(to, plane);
    const cl_mem both[] = {in, out};
    const Size3 extent = ExtentOf(plane), row = {extent[0], 1, 1}, last = {0, extent[1] - 1, 0};
    uint8_t* const model = picture.data() + plane * RowBytes() * kHeight;
    CHECK_CL(acquire_(queue_, 2, both, NO_EVENTS));
    CHECK_CL(clEnqueueCopyImage(queue_, in, out, kOrigin.data(), kOrigin.data(), extent.data(),
                                NO_EVENTS));
    const float white[4] = {1, 1};
    CHECK_CL(clEnqueueFillImage(queue_, out, white, kOrigin.data(), row.data(), NO_EVENTS));
    std::fill_n(model, RowBytes(), 255);
    size_t pitch = 0;
    auto* const mapped = static_cast<uint8_t*>(Create(clEnqueueMapImage, queue_, out, CL_TRUE,
                                                      CL_MAP_READ | CL_MAP_WRITE, last.data(),
                                                      row.data(), &pitch, nullptr, NO_EVENTS));
    std::reverse(mapped, mapped + RowBytes());
    std::reverse(model + last[1] * RowBytes(), model + extent[1] * RowBytes());
    CHECK_CL(clEnqueueUnmapMemObject(queue_, out, mapped, NO_EVENTS));
    CHECK_CL(release_(queue_, 2, both, NO_EVENTS));
  }
  EXPECT_EQ(Download(to), picture);
}

TEST_P(Layouts, ADmaBufIsImportedByOffsetAndModifier) {
  REQUIRE_EXTENSION("cl_cruller_dma_buf_layout");
  const Bytes picture = random_.Data(PictureBytes());
  const VASurfaceID surface = MakeSurface(picture);
  VADRMPRIMESurfaceDescriptor exported;
  CHECK_VA(vaSyncSurface(display_, surface));
  CHECK_VA(vaExportSurfaceHandle(display_, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                                 VA_EXPORT_SURFACE_SEPARATE_LAYERS, &exported));
  const cl_image_format format = {
      CL_RG, cl_channel_type(fourcc_ == VA_FOURCC_P010 ? CL_UNORM_INT16 : CL_UNORM_INT8)};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D,      kWidth / 2, kHeight / 2, 0, 0,
                                     exported.layers[1].pitch[0]};
  cl_mem_properties properties[] = {CL_MEM_DMA_BUF_MODIFIER_CRULLER,
                                    I915_FORMAT_MOD_Yf_TILED,
                                    CL_MEM_DMA_BUF_OFFSET_CRULLER,
                                    exported.layers[1].offset[0],
                                    CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                                    cl_mem_properties(exported.objects[0].fd),
                                    0};
  EXPECT_EQ(CreationError(clCreateImageWithProperties, context_, properties, 0, &format,
                          &description, nullptr),
            CL_INVALID_PROPERTY);
  properties[1] = modifier_;
  const Memory chroma(
      Create(clCreateImageWithProperties, context_, properties, 0, &format, &description, nullptr));
  Bytes got(PictureBytes() / 3);
  CHECK_CL(clEnqueueReadImage(queue_, chroma, CL_TRUE, kOrigin.data(), ExtentOf(1).data(), 0, 0,
                              got.data(), NO_EVENTS));
  EXPECT_EQ(got, Bytes(picture.end() - got.size(), picture.end()));
}

INSTANTIATE_TEST_SUITE_P(, Layouts,
                         testing::Combine(testing::Values(VA_FOURCC_NV12, VA_FOURCC_P010),
                                          testing::Values(I915_FORMAT_MOD_Y_TILED,
                                                          I915_FORMAT_MOD_X_TILED,
                                                          DRM_FORMAT_MOD_LINEAR)),
                         [](const auto& layout) {
                           return (std::array{"Nv12Y", "Nv12X", "Nv12Linear", "P010Y", "P010X",
                                              "P010Linear"})[layout.index];
                         });

}  // namespace
}  // namespace cruller::conformance
