// cl_khr_external_memory_dma_buf. The test is the other user of the GPU, through its render node.
#include <CL/cl_ext.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <xf86drm.h>

#include <cstdlib>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

// The driver reads the variable before any test starts.
const int kOnTheRenderNode = setenv("CRULLER_DEVICES", "i915", 1);

constexpr cl_mem_properties kDmaBuffer = CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR;
constexpr size_t kBytes = 1 << 16;
constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
constexpr Size3 kOrigin = {};

using Integers = std::vector<int>;

// Its integers count from 0.
class DmaBuffer : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(HasExtension("cl_khr_external_memory_dma_buf"));
    drm_i915_gem_create create = {.size = kBytes};
    ASSERT_EQ(drmIoctl(node_, DRM_IOCTL_I915_GEM_CREATE, &create), 0);
    handle_ = create.handle;
    drm_i915_gem_mmap map = {.handle = handle_, .size = kBytes, .flags = I915_MMAP_WC};
    ASSERT_EQ(drmIoctl(node_, DRM_IOCTL_I915_GEM_MMAP, &map), 0);
    data_ = reinterpret_cast<int*>(map.addr_ptr);
    for (size_t i = 0; i < kBytes / sizeof(int); ++i) data_[i] = i;
  }
  ~DmaBuffer() override {
    munmap(data_, kBytes);
    close(node_);
  }

  cl_mem_properties Export() const {
    int descriptor = -1;
    EXPECT_EQ(drmPrimeHandleToFD(node_, handle_, DRM_CLOEXEC | DRM_RDWR, &descriptor), 0);
    return descriptor;
  }

  static Memory ImportBuffer(cl_mem_properties descriptor, size_t size_bytes = kBytes) {
    const cl_mem_properties properties[] = {kDmaBuffer, descriptor, 0};
    return Memory(
        Create(clCreateBufferWithProperties, TheContext(), properties, 0, size_bytes, nullptr));
  }

  Memory ImportImage(const cl_image_desc& description) const {
    const cl_mem_properties properties[] = {kDmaBuffer, Export(), 0};
    return Memory(Create(clCreateImageWithProperties, TheContext(), properties, 0, &kFormat,
                         &description, nullptr));
  }

  void Acquire(const Memory& memory) const {
    CHECK_CL(acquire_(TheQueue(), 1, memory.list(), NO_EVENTS));
  }
  void Release(const Memory& memory) const {
    Event released;
    CHECK_CL(release_(TheQueue(), 1, memory.list(), 0, nullptr, released.out()));
    CHECK_CL(clWaitForEvents(1, released.list()));
    EXPECT_EQ(Query<cl_command_type>(clGetEventInfo, released, CL_EVENT_COMMAND_TYPE),
              CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR);
  }

  static void Add(const Memory& buffer, int amount, size_t count) {
    const Kernel add = MakeAddKernel();
    SetArguments(add, buffer, amount);
    Launch(add, {count});
  }

  const clEnqueueAcquireExternalMemObjectsKHR_fn acquire_ =
      EXTENSION_FUNCTION(clEnqueueAcquireExternalMemObjectsKHR);
  const clEnqueueReleaseExternalMemObjectsKHR_fn release_ =
      EXTENSION_FUNCTION(clEnqueueReleaseExternalMemObjectsKHR);
  const int node_ = open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC);
  uint32_t handle_ = 0;
  int* data_ = nullptr;
};

TEST_F(DmaBuffer, IsTheOneTypeOfHandle) {
  EXPECT_EQ(DeviceValue<cl_uint>(CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR), kDmaBuffer);
  EXPECT_EQ(Query<cl_uint>(clGetPlatformInfo, ThePlatform(),
                           CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR),
            kDmaBuffer);
}

TEST_F(DmaBuffer, TheGpuIsKnownByItsPlaceOnTheBus) {
  drmDevicePtr device = nullptr;
  ASSERT_EQ(drmGetDevice2(node_, DRM_DEVICE_GET_PCI_REVISION, &device), 0);
  const drmPciBusInfo bus = *device->businfo.pci;
  const drmPciDeviceInfo part = *device->deviceinfo.pci;
  drmFreeDevice(&device);
  EXPECT_EQ((DeviceValue<std::array<cl_uint, 4>>(CL_DEVICE_PCI_BUS_INFO_KHR)),
            (std::array<cl_uint, 4>{bus.domain, bus.bus, bus.dev, bus.func}));
  EXPECT_EQ((DeviceValue<std::array<uint16_t, 8>>(CL_DEVICE_UUID_KHR)),
            (std::array<uint16_t, 8>{part.vendor_id, part.device_id, part.revision_id, bus.domain,
                                     uint16_t(bus.bus | bus.dev << 8), bus.func}));
}

TEST_F(DmaBuffer, ABufferIsTheExportersMemory) {
  const cl_mem_properties descriptor = Export();
  const Memory buffer = ImportBuffer(descriptor, 1000);
  EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);  // The import took it.
  EXPECT_EQ(
      (Query<std::array<cl_mem_properties, 3>>(clGetMemObjectInfo, buffer, CL_MEM_PROPERTIES)),
      (std::array<cl_mem_properties, 3>{kDmaBuffer, descriptor, 0}));
  for (const int start : {7, 70}) {
    data_[0] = start;
    Acquire(buffer);
    Add(buffer, 100, 1);
    EXPECT_EQ(ReadBuffer<int>(buffer, 2), (Integers{start + 100, 1}));
    void* const mapped =
        Create(clEnqueueMapBuffer, TheQueue(), buffer, CL_TRUE, CL_MAP_WRITE, 8, 4, NO_EVENTS);
    *static_cast<int*>(mapped) = -start;
    CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer, mapped, NO_EVENTS));
    Release(buffer);
    EXPECT_EQ(Integers(data_, data_ + 4), (Integers{start + 100, 1, -start, 3}));
  }
}

TEST_F(DmaBuffer, ImportsOfOneBufferShareACommandAndOutliveEachOther) {
  Memory first = ImportBuffer(Export());
  const Memory second = ImportBuffer(Export());
  Acquire(first);
  Acquire(second);
  CHECK_CL(clEnqueueCopyBuffer(TheQueue(), first, second, 40, 0, 4, NO_EVENTS));
  Release(first);
  first = Memory();
  ASSERT_EQ(drmCloseBufferHandle(node_, handle_), 0);
  Add(second, 100, 1);
  Release(second);
  EXPECT_EQ(data_[0], 110);
}

TEST_F(DmaBuffer, AKernelSamplesAndWritesAPitchedImage) {
  const Memory image = ImportImage({CL_MEM_OBJECT_IMAGE2D, 5, 3, 0, 0, /*image_row_pitch=*/256});
  const Program program = BuildProgram(R"(
      kernel void get(image2d_t image, global int* out) {
        *out = read_imagei(image, CLK_ADDRESS_CLAMP_TO_EDGE, (int2)(9, 2)).x;
      }
      kernel void put(write_only image2d_t image) { write_imagei(image, (int2)(4, 1), -1); })");
  const Kernel get = MakeKernel(program, "get"), put = MakeKernel(program, "put");
  const Memory out = MakeBuffer(sizeof(int));
  SetArguments(get, image, out);
  SetArguments(put, image);
  Acquire(image);
  Launch(get, {1});
  Launch(put, {1});
  Release(image);
  EXPECT_EQ(ReadBuffer<int>(out, 1)[0], 2 * 64 + 4);
  EXPECT_EQ(Integers(data_ + 67, data_ + 70), (Integers{67, -1, 69}));
}

TEST_F(DmaBuffer, EveryTypeOfImageIsLinear) {
  struct Case {
    cl_image_desc description;
    Size3 texel;
    int index;
  };
  const Case cases[] = {
      {{CL_MEM_OBJECT_IMAGE1D, 9}, {8, 0, 0}, 8},
      {{CL_MEM_OBJECT_IMAGE1D_ARRAY, 9, 0, 0, 3, 40, 80}, {1, 2, 0}, 41},
      {{CL_MEM_OBJECT_IMAGE2D, 7, 3}, {1, 2, 0}, 15},
      {{CL_MEM_OBJECT_IMAGE2D_ARRAY, 7, 3, 0, 2}, {1, 2, 1}, 36},
      {{CL_MEM_OBJECT_IMAGE3D, 7, 3, 2, 0, 40, 400}, {1, 2, 1}, 121},
  };
  constexpr Size3 kOne = {1, 1, 1};
  for (const auto& [description, texel, index] : cases) {
    const Memory image = ImportImage(description);
    Integers expected(data_, data_ + 300);
    int value = 0;
    Acquire(image);
    CHECK_CL(clEnqueueReadImage(TheQueue(), image, CL_TRUE, texel.data(), kOne.data(), 0, 0, &value,
                                NO_EVENTS));
    EXPECT_EQ(value, index);
    const cl_int4 color = {{expected[0] = -index}};
    CHECK_CL(clEnqueueFillImage(TheQueue(), image, &color, kOrigin.data(), kOne.data(), NO_EVENTS));
    Release(image);
    EXPECT_EQ(Integers(data_, data_ + 300), expected);
  }
}

TEST_F(DmaBuffer, ATiledOneIsABufferButNoImage) {
  drm_i915_gem_set_tiling tiling = {.handle = handle_, .tiling_mode = I915_TILING_Y, .stride = 128};
  ASSERT_EQ(drmIoctl(node_, DRM_IOCTL_I915_GEM_SET_TILING, &tiling), 0);
  const cl_mem_properties properties[] = {kDmaBuffer, Export(), 0};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 32, 32};
  EXPECT_EQ(CreationError(clCreateImageWithProperties, TheContext(), properties, 0, &kFormat,
                          &description, nullptr),
            CL_INVALID_PROPERTY);
  const Memory buffer = ImportBuffer(properties[1]);
  Acquire(buffer);
  EXPECT_EQ(ReadBuffer<int>(buffer, 3), (Integers{0, 1, 2}));
  Release(buffer);
}

TEST_F(DmaBuffer, ARefusedImportLeavesTheDescriptorOpen) {
  const cl_mem_properties good = Export(), device = cl_mem_properties(TheDevice());
  const auto code = [](std::vector<cl_mem_properties> list, size_t size_bytes = kBytes,
                       cl_mem_flags flags = 0) {
    return CreationError(clCreateBufferWithProperties, TheContext(), list.data(), flags, size_bytes,
                         nullptr);
  };
  EXPECT_EQ(code({kDmaBuffer, good, 0}, kBytes + 1), CL_INVALID_BUFFER_SIZE);
  EXPECT_EQ(code({kDmaBuffer, good, 0}, kBytes, CL_MEM_ALLOC_HOST_PTR), CL_INVALID_VALUE);
  EXPECT_EQ(code({kDmaBuffer, good, kDmaBuffer, good, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(code({kDmaBuffer, STDERR_FILENO, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(code({kDmaBuffer, 999'999, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(code({kDmaBuffer, cl_mem_properties(-1), 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(code({kDeviceListProperty, device, 0, 0}), CL_INVALID_PROPERTY);
  EXPECT_EQ(code({kDmaBuffer, good, kDeviceListProperty, device + 1, 0, 0}), CL_INVALID_DEVICE);
  const cl_mem_properties listed[] = {kDeviceListProperty, device, 0, kDmaBuffer, good, 0};
  const cl_image_desc too_tall = {CL_MEM_OBJECT_IMAGE2D, 128, 129};
  EXPECT_EQ(CreationError(clCreateImageWithProperties, TheContext(), listed, 0, &kFormat, &too_tall,
                          nullptr),
            CL_INVALID_IMAGE_SIZE);
  const Memory buffer(Create(clCreateBufferWithProperties, TheContext(), listed, 0, 8, nullptr));
  EXPECT_EQ(acquire_(TheQueue(), 1, MakeBuffer(8).list(), NO_EVENTS), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(acquire_(TheQueue(), 0, buffer.list(), NO_EVENTS), CL_INVALID_VALUE);
  EXPECT_EQ(release_(TheQueue(), 0, nullptr, NO_EVENTS), CL_SUCCESS);
}

}  // namespace
}  // namespace cruller::conformance
