// Released handles, and requests that no device could meet.
#include <gtest/gtest.h>

#include <atomic>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

TEST(Handles, OfEveryTypeAreRefusedOnceReleased) {
  const cl_device_id device = TheDevice();
  const cl_context context =
      Context(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr)).get();
  const cl_command_queue queue = MakeQueue().get();
  const cl_event event = MakeUserEvent().get();
  const cl_program program = MakeProgram(kAddSource).get();
  const cl_kernel kernel = MakeAddKernel().get();
  const cl_sampler sampler =
      Sampler(Create(clCreateSampler, TheContext(), CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST))
          .get();
  const cl_mem buffer = MakeBuffer(4).get();

  EXPECT_EQ(clReleaseContext(context), CL_INVALID_CONTEXT);
  EXPECT_EQ(CreationError(clCreateBuffer, context, 0, 4, nullptr), CL_INVALID_CONTEXT);
  EXPECT_EQ(clReleaseCommandQueue(queue), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(clEnqueueBarrier(queue), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(clReleaseEvent(event), CL_INVALID_EVENT);
  EXPECT_EQ(clWaitForEvents(1, &event), CL_INVALID_EVENT);
  EXPECT_EQ(clEnqueueMarkerWithWaitList(TheQueue(), 1, &event, nullptr),
            CL_INVALID_EVENT_WAIT_LIST);
  EXPECT_EQ(clReleaseProgram(program), CL_INVALID_PROGRAM);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_INVALID_PROGRAM);
  EXPECT_EQ(clReleaseKernel(kernel), CL_INVALID_KERNEL);
  EXPECT_EQ(clEnqueueTask(TheQueue(), kernel, NO_EVENTS), CL_INVALID_KERNEL);
  EXPECT_EQ(clReleaseSampler(sampler), CL_INVALID_SAMPLER);
  EXPECT_EQ(clSetKernelArg(MakeAddKernel(), 0, sizeof buffer, &buffer), CL_INVALID_MEM_OBJECT);
}

TEST(Handles, AnArgumentThatWasReleasedFailsTheLaunch) {
  const Kernel add = MakeAddKernel();
  SetArguments(add, MakeBuffer(4), 1);
  EXPECT_EQ(clEnqueueTask(TheQueue(), add, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
}

TEST(Handles, ACallbackMayReleaseItsEventBeforeItsRegistrationReturns) {
  constexpr int kEvents = 2000;
  const Memory buffer = MakeBuffer(4);
  static std::atomic<int> released;
  const auto release = [](cl_event event, cl_int, void*) {
    released += clReleaseEvent(event) == CL_SUCCESS;
    released.notify_one();
  };
  for (int i = 0; i < kEvents; ++i) {
    cl_event event;
    CHECK_CL(clEnqueueFillBuffer(TheQueue(), buffer, &i, 4, 0, 4, 0, nullptr, &event));
    CHECK_CL(clFlush(TheQueue()));
    CHECK_CL(clSetEventCallback(event, CL_COMPLETE, release, nullptr));
  }
  for (int seen; (seen = released) < kEvents;) released.wait(seen);
  EXPECT_EQ(ReadBuffer<int>(buffer, 1)[0], kEvents - 1);
}

TEST(Limits, ARangeOfMoreWorkItemsThanASizeCountsIsRefused) {
  const Kernel add = MakeAddKernel();
  const Memory buffer = MakeBuffer(4);
  SetArguments(add, buffer, 1);
  const Size3 size = {size_t{1} << 30, size_t{1} << 30, 16};
  EXPECT_EQ(clEnqueueNDRangeKernel(TheQueue(), add, 3, nullptr, &size[0], nullptr, NO_EVENTS),
            CL_INVALID_GLOBAL_WORK_SIZE);
}

TEST(Limits, BuffersRunOutNearTheDevicesMemory) {
  const size_t size = DeviceValue<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  const size_t too_many = 2 * DeviceValue<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE) / size;
  std::vector<Memory> buffers;
  cl_int code = CL_SUCCESS;
  while (code == CL_SUCCESS && buffers.size() < too_many) {
    buffers.emplace_back(clCreateBuffer(TheContext(), 0, size, nullptr, &code));
  }
  EXPECT_EQ(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  buffers.clear();
  EXPECT_EQ(ReadBuffer<int>(MakeBuffer(size), 1)[0], 0);
}

TEST(Source, ThatStopsTheCompilerFailsWithItsCauseAndTheNextBuildWorks) {
  const std::pair<const char*, const char*> cases[] = {
      {"#pragma clang __debug llvm_fatal_error\n", "the compiler stopped"},
      {"#pragma clang __debug crash\n", "signal"},
      {"constant int a[] = {[1000000000] = 1};", "more than 4 GiB"},
      {"constant char a[4294967000] = \"x\"; kernel void f(global int* p) { *p = a[*p]; }",
       "more than 4 GiB"},
      {"#include __FILE__\n", "error"},
      {"kernel void f(global int* p) { int a[1L << 30] = {1}; *p = a[*p]; }", "private"},
      {"kernel void f() { __asm__(\"nop\"); }", "assembly"},
  };
  for (const auto& [source, cause] : cases) {
    const Program program = MakeProgram(source);
    EXPECT_EQ(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_BUILD_PROGRAM_FAILURE);
    EXPECT_NE(BuildLog(program).find(cause), std::string::npos) << source << BuildLog(program);
  }
  BuildProgram(kAddSource, "-DNOT_CACHED=" + std::to_string(Random().Next()));
}

}  // namespace
}  // namespace cruller::conformance
