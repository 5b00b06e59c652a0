// Kernels start without a flush, as programs written for NVIDIA's OpenCL expect.
#include <CL/cl_ext.h>

#include <atomic>
#include <chrono>

#include "conformance/api/helpers.h"
#include "conformance/nvidia/nvidia.h"

namespace cruller::conformance {
namespace {

TEST_F(Nvidia, TheEndOfABurstRunsWithoutAFlush) {
  auto* const counter = static_cast<int*>(
      Create(EXTENSION_FUNCTION(clHostMemAllocINTEL), TheContext(), nullptr, sizeof(int), 0));
  const Kernel add = MakeAddKernel();
  const int one = 1;
  CHECK_CL(EXTENSION_FUNCTION(clSetKernelArgMemPointerINTEL)(add, 0, counter));
  CHECK_CL(clSetKernelArg(add, 1, sizeof(one), &one));
  const std::atomic_ref<int> seen(*counter);
  for (int length = 1; length < 60; ++length) {
    seen = 0;
    for (int i = 0; i < length; ++i) CHECK_CL(clEnqueueTask(TheQueue(), add, NO_EVENTS));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    while (seen != length && std::chrono::steady_clock::now() < deadline) {
    }
    ASSERT_EQ(seen, length);
    CHECK_CL(clFinish(TheQueue()));
  }
  CHECK_CL(EXTENSION_FUNCTION(clMemBlockingFreeINTEL)(TheContext(), counter));
}

}  // namespace
}  // namespace cruller::conformance
