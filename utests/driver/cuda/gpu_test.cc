// What only a real NVIDIA GPU shows, through the OpenCL API. Other devices skip it.
#include <cstdlib>
#include <numeric>
#include <vector>

#include "conformance/harness/harness.h"
#include "gtest/gtest.h"

namespace cruller::conformance {
namespace {

class GpuTest : public testing::Test {
 protected:
  void SetUp() override {
    constexpr cl_uint kNvidia = 0x10DE;
    if (DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) != kNvidia) GTEST_SKIP() << "not an NVIDIA GPU";
  }
};

TEST_F(GpuTest, RunsMoreGroupsThanAGridHolds) {
  constexpr size_t kCount = 3 * 65536 + 5;
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void count(global uint* out) {
      size_t i = get_global_id(1) + get_global_id(2);
      out[i] += get_group_id(1) + get_group_id(2);
    })"),
                                   "count");
  std::vector<cl_uint> expected(kCount);
  std::iota(expected.begin(), expected.end(), 0);
  for (const auto& size : {std::vector<size_t>{1, kCount, 1}, {1, 1, kCount}}) {
    const Memory out = MakeBuffer(kCount * sizeof(cl_uint));
    SetArguments(kernel, out);
    Launch(kernel, size, {1, 1, 1});
    EXPECT_EQ(ReadBuffer<cl_uint>(out, kCount), expected);
  }
}

TEST_F(GpuTest, LocalMemoryIsNeverNull) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void pick(global int* out, local int* shared) {
      local int* volatile pointer = get_local_id(0) ? shared : NULL;
      if (pointer) *pointer = 7;
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_local_id(0)] = pointer ? *shared : -1;
    })"),
                                   "pick");
  const Memory out = MakeBuffer(2 * sizeof(cl_int));
  SetArguments(kernel, out, LocalMemory{sizeof(cl_int)});
  Launch(kernel, {2}, {2});
  EXPECT_EQ(ReadBuffer<cl_int>(out, 2), (std::vector<cl_int>{-1, 7}));
}

void FaultAndExit() {
  {
    const Kernel kernel =
        MakeKernel(BuildProgram("kernel void stray(global int* p) { p[1ul << 44] = 1; }"), "stray");
    const Memory buffer = MakeBuffer(sizeof(cl_int));
    SetArguments(kernel, buffer);
    Event event;
    const size_t size = 1;
    CHECK_CL(clEnqueueNDRangeKernel(TheQueue(), kernel, 1, nullptr, &size, nullptr, 0, nullptr,
                                    event.out()));
    EXPECT_EQ(clWaitForEvents(1, event.list()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    cl_int value = 0;
    CHECK_CL(
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(value), &value, nullptr));
    EXPECT_LT(value, 0);
    EXPECT_NE(clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, 0, sizeof(value), &value, 0, nullptr,
                                  nullptr),
              CL_SUCCESS);
  }
  std::exit(testing::Test::HasFailure());
}

// In a process of its own, since the GPU is lost to the process that faults.
TEST_F(GpuTest, AFaultFailsItsEventAndLaterCommandsButNotTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(FaultAndExit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cruller::conformance
