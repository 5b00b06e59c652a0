// The smaller additions: hints for queues, Intel's attributes, and what OpenCL 3.1 relaxes.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

TEST(Hints, QueuesOfEveryLevelFinishTheirWork) {
  REQUIRE_EXTENSION("cl_khr_priority_hints");
  REQUIRE_EXTENSION("cl_khr_throttle_hints");
  const Memory data = MakeBuffer(std::vector{0, 0, 0});
  std::vector<Queue> queues;
  for (const cl_queue_properties level :
       {CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_PRIORITY_MED_KHR, CL_QUEUE_PRIORITY_HIGH_KHR}) {
    const cl_queue_properties properties[] = {CL_QUEUE_PRIORITY_KHR, level, CL_QUEUE_THROTTLE_KHR,
                                              level, 0};
    queues.emplace_back(
        Create(clCreateCommandQueueWithProperties, TheContext(), TheDevice(), properties));
    for (int value = 1; value <= 200; ++value) Store(queues.back(), data, queues.size() - 1, value);
  }
  for (const Queue& queue : queues) CHECK_CL(clFinish(queue));
  EXPECT_EQ(ReadBuffer<int>(data, 3), (std::vector{200, 200, 200}));
}

TEST(Hints, HaveOneLevel) {
  REQUIRE_EXTENSION("cl_khr_priority_hints");
  const cl_queue_properties properties[] = {
      CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR | CL_QUEUE_PRIORITY_HIGH_KHR, 0};
  EXPECT_EQ(
      CreationError(clCreateCommandQueueWithProperties, TheContext(), TheDevice(), properties),
      CL_INVALID_VALUE);
}

TEST(IntelAttributes, NameTheGenerationAsOneDnnReadsIt) {
  if (DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) != 0x8086) GTEST_SKIP() << "It is not Intel's GPU";
  REQUIRE_EXTENSION("cl_intel_device_attribute_query");
  const cl_uint generation = IsOneOf({"Broadwell", "Cherry View"}) ? 8 : HasDoubles() ? 9 : 11;
  EXPECT_EQ(DeviceValue<cl_uint>(CL_DEVICE_IP_VERSION_INTEL) >> 22, generation);
  EXPECT_GE(DeviceValue<cl_uint>(CL_DEVICE_NUM_SLICES_INTEL) *
                DeviceValue<cl_uint>(CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL) *
                DeviceValue<cl_uint>(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL),
            DeviceValue<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
}

TEST(LocalArguments, MayBeEmpty) {
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void run(local int* none, global int* out) { *out = 7; }"), "run");
  const Memory out = MakeBuffer(sizeof(int));
  SetArguments(kernel, LocalMemory{0}, out);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(out, 1)[0], 7);
}

TEST(Programs, CountTheirKernelsAsReferences) {
  const Program program = BuildProgram(kAddSource);
  const auto count = [&] {
    return Query<cl_uint>(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT);
  };
  Kernel kernel = MakeKernel(program, "add");
  EXPECT_EQ(count(), 2);
  kernel = {};
  EXPECT_EQ(count(), 1);
}

}  // namespace
}  // namespace cruller::conformance
