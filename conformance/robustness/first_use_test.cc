// Fails each allocation of a process's first calls, which find the devices and load the built-in
// kernels. Each failure has a process of its own.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "conformance/harness/harness.h"
#include "conformance/robustness/shortage.h"

namespace cruller::conformance {
namespace {

// The ICD loader would find the devices itself, so the first calls go round it.
cl_int FillABuffer(decltype(&clGetPlatformIDs) get_platforms) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  TRY(get_platforms(1, &platform, nullptr));
  const cl_icd_dispatch& driver = **reinterpret_cast<cl_icd_dispatch**>(platform);
  TRY(driver.clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, nullptr));
  TRY_CREATE(Context, context, driver.clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  TRY_CREATE(Queue, queue, clCreateCommandQueue, context, device, 0);
  TRY_CREATE(Memory, buffer, clCreateBuffer, context, 0, 4, nullptr);
  const int want = 7;
  int got = 0;
  Event filled;
  TRY(clEnqueueFillBuffer(queue, buffer, &want, 4, 0, 4, 0, nullptr, filled.out()));
  const cl_int read =
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &got, 1, filled.list(), nullptr);
  clFinish(queue);
  return read == CL_SUCCESS && got != want ? kWrongResult : read;
}

enum Outcome { kNothingFailed = 10, kRecovered, kWrongError, kUnusable };

TEST(FailedAllocations, InTheFirstCalls) {
  setenv("CRULLER_DEVICES", "sim", 1);
  void* const driver = dlopen("driver/libcruller.so", RTLD_NOW);
  ASSERT_NE(driver, nullptr) << dlerror();
  const auto get_platforms =
      reinterpret_cast<decltype(&clGetPlatformIDs)>(dlsym(driver, "clIcdGetPlatformIDsKHR"));
  const auto attempt = [&](int64_t failing) {
    BeginShortage(failing, /*lasts=*/true);
    const cl_int result = FillABuffer(get_platforms);
    if (!EndShortage()) return result == CL_SUCCESS ? kNothingFailed : kWrongError;
    if (result != CL_SUCCESS && !IsLackOfMemory(result)) return kWrongError;
    return FillABuffer(get_platforms) == CL_SUCCESS ? kRecovered : kUnusable;
  };
  int64_t failing = 1;
  for (;; ++failing) {
    const pid_t child = fork();
    if (child == 0) _exit(attempt(failing));
    int status = 0;
    waitpid(child, &status, 0);
    if (status == W_EXITCODE(kNothingFailed, 0)) break;
    ASSERT_EQ(status, W_EXITCODE(kRecovered, 0)) << "allocation " << failing;
  }
  std::printf("%ld allocations\n", failing - 1);
  EXPECT_GT(failing, 100);
}

}  // namespace
}  // namespace cruller::conformance
