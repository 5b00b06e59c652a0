// One context over two simulated devices, which each have their own copy of a memory object.
#include <CL/cl_ext.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

// The driver reads the variable before any test starts.
const int two_devices = setenv("CRULLER_DEVICES", "sim,sim", 1);

class TwoDevices : public testing::Test {
 protected:
  TwoDevices() {
    CHECK_CL(clGetDeviceIDs(ThePlatform(), CL_DEVICE_TYPE_GPU, 2, devices_, nullptr));
    context_ = Context(Create(clCreateContext, nullptr, 2, devices_, nullptr, nullptr));
    for (int i : {0, 1}) queues_[i] = Queue(Create(clCreateCommandQueue, context_, devices_[i], 0));
  }

  std::vector<int> Read(int device, cl_mem buffer, size_t count) {
    std::vector<int> data(count);
    CHECK_CL(
        clEnqueueReadBuffer(queues_[device], buffer, CL_TRUE, 0, 4 * count, &data[0], NO_EVENTS));
    return data;
  }

  cl_device_id devices_[2] = {};
  Context context_;
  Queue queues_[2];
};

TEST_F(TwoDevices, AKernelRefusesABufferThatOneOfThemCannotHave) {
  const Context narrow(Create(clCreateContext, nullptr, 1, devices_, nullptr, nullptr));
  const Memory buffer(Create(clCreateBuffer, narrow, 0, 4, nullptr));
  const Program program = MakeProgram(kAddSource, context_);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  EXPECT_EQ(clSetKernelArg(MakeKernel(program, "add"), 0, sizeof(cl_mem), buffer.list()),
            CL_INVALID_CONTEXT);
}

TEST_F(TwoDevices, ABufferFollowsItsKernels) {
  const Program program = MakeProgram(kAddSource, context_);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  const Kernel add = MakeKernel(program, "add");
  for (const cl_mem_flags flags : {CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR}) {
    alignas(4096) int start = 1;
    const Memory buffer(Create(clCreateBuffer, context_, flags, 4, &start));
    SetArguments(add, buffer, 10);
    Event last;
    for (int i = 0; i < 9; ++i) {
      const Event before = std::exchange(last, Event());
      CHECK_CL(clEnqueueTask(queues_[1 - i % 2], add, i > 0, i > 0 ? before.list() : nullptr,
                             last.out()));
    }
    CHECK_CL(clWaitForEvents(1, last.list()));
    EXPECT_EQ(Read(0, buffer, 1)[0], 91);
  }
}

TEST_F(TwoDevices, EachWritesItsOwnSubBufferAtOnce) {
  const size_t half = DeviceValue<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  const Memory parent(Create(clCreateBuffer, context_, 0, 2 * half, nullptr));
  std::vector<int> expected(half / 2);
  for (int i : {0, 1}) {
    const cl_buffer_region region = {i * half, half};
    const Memory part(Create(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
    Store(queues_[i], part, 1, expected[i * half / 4 + 1] = 5 + i);
  }
  for (const Queue& queue : queues_) CHECK_CL(clFinish(queue));
  for (int i : {0, 1}) EXPECT_EQ(Read(i, parent, expected.size()), expected);
}

TEST_F(TwoDevices, AMapMayEndOnTheOtherDevice) {
  const Memory buffer(Create(clCreateBuffer, context_, 0, 8, nullptr));
  Store(queues_[1], buffer, 0, 3);
  CHECK_CL(clFinish(queues_[1]));
  void* const mapped = Create(clEnqueueMapBuffer, queues_[0], buffer, CL_TRUE,
                              CL_MAP_WRITE_INVALIDATE_REGION, 4, 4, NO_EVENTS);
  *static_cast<int*>(mapped) = 4;
  CHECK_CL(clEnqueueUnmapMemObject(queues_[1], buffer, mapped, NO_EVENTS));
  for (int i : {1, 0}) EXPECT_EQ(Read(i, buffer, 2), (std::vector{3, 4}));
}

TEST_F(TwoDevices, AnImageMigrates) {
  constexpr cl_image_format kFormat = {CL_R, CL_UNSIGNED_INT8};
  constexpr Size3 kOrigin = {}, kExtent = {13, 5, 3};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D, 13, 5, 3};
  Bytes data = Random().Data(13 * 5 * 3), got(data.size());
  const Memory image(
      Create(clCreateImage, context_, CL_MEM_COPY_HOST_PTR, &kFormat, &description, &data[0]));
  CHECK_CL(clEnqueueMigrateMemObjects(queues_[1], 1, image.list(), 0, NO_EVENTS));
  CHECK_CL(clEnqueueReadImage(queues_[1], image, CL_TRUE, &kOrigin[0], &kExtent[0], 0, 0, &got[0],
                              NO_EVENTS));
  EXPECT_EQ(got, data);
}

TEST_F(TwoDevices, HaveTheirOwnUuids) {
  using Uuid = std::array<cl_uchar, CL_UUID_SIZE_KHR>;
  EXPECT_NE(Query<Uuid>(clGetDeviceInfo, devices_[0], CL_DEVICE_UUID_KHR),
            Query<Uuid>(clGetDeviceInfo, devices_[1], CL_DEVICE_UUID_KHR));
}

TEST_F(TwoDevices, BothUseSharedVirtualMemoryInPlace) {
  if (!HasSharedMemory()) GTEST_SKIP();
  auto* const shared = static_cast<int*>(clSVMAlloc(context_, 0, 8, 0));
  const Memory buffer(Create(clCreateBuffer, context_, CL_MEM_USE_HOST_PTR, 8, shared));
  const Event stored = Store(queues_[0], buffer, 0, 6);
  CHECK_CL(
      clEnqueueSVMMemcpy(queues_[1], CL_TRUE, shared + 1, shared, 4, 1, stored.list(), nullptr));
  for (int i : {0, 1}) EXPECT_EQ(Read(i, buffer, 2), (std::vector{6, 6}));
}

TEST_F(TwoDevices, AnImportIsOnlyForTheListedOnes) {
  // The simulator takes this for a dma-buf.
  const int file = memfd_create("", MFD_ALLOW_SEALING);
  ASSERT_EQ(ftruncate(file, 4096) | fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK), 0);
  const cl_mem_properties list[] = {CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                                    cl_mem_properties(dup(file)),
                                    kDeviceListProperty,
                                    cl_mem_properties(devices_[1]),
                                    0,
                                    0};
  const Memory buffer(Create(clCreateBufferWithProperties, context_, list, 0, 8, nullptr));
  const auto acquire = EXTENSION_FUNCTION(clEnqueueAcquireExternalMemObjectsKHR);
  EXPECT_EQ(acquire(queues_[0], 1, buffer.list(), NO_EVENTS), CL_INVALID_COMMAND_QUEUE);
  EXPECT_THROW(Read(0, buffer, 1), std::runtime_error);
  CHECK_CL(acquire(queues_[1], 1, buffer.list(), NO_EVENTS));
  Store(queues_[1], buffer, 1, 9);
  CHECK_CL(clFinish(queues_[1]));
  int value = 0;
  EXPECT_EQ(pread(file, &value, 4, 4), 4);
  EXPECT_EQ(value, 9);
  close(file);
}

TEST_F(TwoDevices, AKernelRunsOnlyWhereItWasBuilt) {
  const Program program = MakeProgram("kernel void nothing() {}", context_);
  CHECK_CL(clBuildProgram(program, 1, &devices_[1], "", nullptr, nullptr));
  const Kernel kernel = MakeKernel(program, "nothing");
  EXPECT_EQ(clEnqueueTask(queues_[0], kernel, NO_EVENTS), CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_EQ(clEnqueueTask(queues_[1], kernel, NO_EVENTS), CL_SUCCESS);
  CHECK_CL(clFinish(queues_[1]));
}

}  // namespace
}  // namespace cruller::conformance
