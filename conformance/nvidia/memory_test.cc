// All of a GPU's memory, local and global, and contexts of more than one GPU.
#include <cstdlib>

#include "conformance/api/helpers.h"
#include "conformance/nvidia/nvidia.h"

namespace cruller::conformance {
namespace {

TEST_F(Nvidia, AKernelMayDeclareAllOfTheLocalMemory) {
  const size_t count = DeviceValue<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE) / sizeof(cl_uint);
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void reverse(global uint* out) {
        local uint all[COUNT];
        for (uint i = get_local_id(0); i < COUNT; i += 64) all[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = get_local_id(0); i < COUNT; i += 64) out[i] = all[COUNT - 1 - i];
      })",
                                                "-DCOUNT=" + std::to_string(count)),
                                   "reverse");
  const Memory out = MakeBuffer(count * sizeof(cl_uint));
  SetArguments(kernel, out);
  Launch(kernel, {64}, {64});
  const std::vector<cl_uint> got = ReadBuffer<cl_uint>(out, count);
  for (size_t i = 0; i < count; ++i) ASSERT_EQ(got[i], count - 1 - i);
}

// Together they are many times the GPU's memory, and nothing waits for their commands.
TEST_F(Nvidia, ReleasedBuffersMakeRoomForNewOnes) {
  const size_t memory_bytes = DeviceValue<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  std::vector<size_t> shares(30, 20);
  shares.insert(shares.end(), {2, 3, 2});
  const Memory results = MakeBuffer(shares.size() * sizeof(int));
  std::vector<int> expected;
  for (const size_t share : shares) {
    const size_t last = memory_bytes / share / sizeof(int), index = expected.size();
    const Memory temporary = MakeBuffer((last + 1) * sizeof(int));
    Store(TheQueue(), temporary, last, expected.emplace_back(index + 1));
    CHECK_CL(clEnqueueCopyBuffer(TheQueue(), temporary, results, last * sizeof(int),
                                 index * sizeof(int), sizeof(int), NO_EVENTS));
  }
  EXPECT_EQ(ReadBuffer<int>(results, expected.size()), expected);
}

void ShareBetweenTwoDevicesAndExit() {
  cl_device_id devices[2] = {};
  CHECK_CL(clGetDeviceIDs(ThePlatform(), CL_DEVICE_TYPE_GPU, 2, devices, nullptr));
  const Context context(Create(clCreateContext, nullptr, 2, devices, nullptr, nullptr));
  const Program program = MakeProgram(kAddSource, context);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  const Kernel add = MakeKernel(program, "add");
  const Memory buffer(Create(clCreateBuffer, context, 0, sizeof(int), nullptr));
  auto* const shared = static_cast<int*>(clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof(int), 0));
  for (int turn = 1; turn <= 4; ++turn) {
    const Queue queue(Create(clCreateCommandQueue, context, devices[turn % 2], 0));
    SetArguments(add, buffer, 10);
    CHECK_CL(clEnqueueTask(queue, add, NO_EVENTS));
    CHECK_CL(clSetKernelArgSVMPointer(add, 0, shared));
    CHECK_CL(clEnqueueTask(queue, add, NO_EVENTS));
    int values[2] = {};
    CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(int), &values[0], NO_EVENTS));
    CHECK_CL(clEnqueueSVMMemcpy(queue, CL_TRUE, &values[1], shared, sizeof(int), NO_EVENTS));
    EXPECT_EQ(values[0], 10 * turn);
    EXPECT_EQ(values[1], 10 * turn);
  }
  std::exit(testing::Test::HasFailure());
}

// In a process of its own, which lists each GPU twice.
TEST_F(Nvidia, MemoryFollowsKernelsFromOneGpuToAnother) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("CRULLER_DEVICES", "cuda,cuda", 1);
  EXPECT_EXIT(ShareBetweenTwoDevicesAndExit(), testing::ExitedWithCode(0), "");
  setenv("CRULLER_DEVICES", "cuda", 1);
}

}  // namespace
}  // namespace cruller::conformance
