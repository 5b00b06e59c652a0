// Fails each of the driver's allocations in turn, on whichever thread makes it.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>
#include <numeric>

#include "conformance/api/helpers.h"

namespace {

// The allocation that takes this to 0 fails. If the shortage lasts, so do all that follow.
std::atomic<int64_t> countdown = INT64_MAX;
std::atomic<bool> shortage_lasts = false;

}  // namespace

// The driver's library uses these too.
[[gnu::visibility("default")]] void* operator new(size_t size_bytes) {
  const int64_t left = --countdown;
  if (left == 0 || (left < 0 && shortage_lasts)) throw std::bad_alloc();
  return std::malloc(size_bytes);
}
[[gnu::visibility("default")]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::visibility("default")]] void operator delete(void* block, size_t) noexcept {
  std::free(block);
}

namespace cruller::conformance {
namespace {

// The translator allocates inside LLVM, which cannot recover.
__attribute__((constructor)) void UseTheInterpreter() {
  setenv("CRULLER_SIM_ENGINE", "interpreter", 1);
}

// Returns the first error. Nothing in a scenario allocates but the driver.
#define TRY(...) \
  if (const cl_int code = (__VA_ARGS__); code != CL_SUCCESS) return code
#define TRY_CREATE(Type, name, function, ...)           \
  cl_int name##_code = CL_SUCCESS;                      \
  const Type name(function(__VA_ARGS__, &name##_code)); \
  TRY(name##_code)

constexpr cl_int kWrongResult = 1;

// Outlive a scenario, as its commands may.
struct Lasting {
  Queue queues[2] = {MakeQueue(CL_QUEUE_PROFILING_ENABLE), MakeQueue()};
  Event gate;
  std::array<int, 64> data;
  Bytes binary;
};

// Shows that no call claims a success that it did not have: each command waits for the one before.
cl_int RunCommands(Lasting& lasting) {
  auto& [queues, gate, data, binary] = lasting;
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {8, 8, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
  const cl_buffer_region region = {0, sizeof data};
  std::iota(data.begin(), data.end(), 0);
  static const Kernel original = MakeAddKernel();
  TRY_CREATE(Kernel, add, clCloneKernel, original);
  TRY_CREATE(Memory, image, clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &kFormat,
             &description, data.data());
  TRY_CREATE(Memory, whole, clCreateBuffer, TheContext(), 0, 4096, nullptr);
  TRY_CREATE(Memory, part, clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  TRY(clSetMemObjectDestructorCallback(whole, [](cl_mem, void*) {}, nullptr));
  const int amount = 100, first = -1;
  TRY(clSetKernelArg(add, 0, sizeof part, part.list()));
  TRY(clSetKernelArg(add, 1, sizeof amount, &amount));

  Event copied, filled, added, returned;
  const size_t size = data.size(), group = 16;
  TRY(clEnqueueCopyImageToBuffer(queues[0], image, part, &kOrigin[0], &kExtent[0], 0, 1,
                                 gate.list(), copied.out()));
  TRY(clEnqueueFillBuffer(queues[0], part, &first, 4, 0, 4, 1, copied.list(), filled.out()));
  TRY(clEnqueueNDRangeKernel(queues[1], add, 1, nullptr, &size, &group, 1, filled.list(),
                             added.out()));
  TRY(clSetEventCallback(added, CL_COMPLETE, [](cl_event, cl_int, void*) {}, nullptr));
  TRY(clEnqueueCopyBufferToImage(queues[1], part, image, 0, &kOrigin[0], &kExtent[0], 1,
                                 added.list(), returned.out()));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  // With no thread to be had, each queue moves only when it is waited for.
  TRY(clWaitForEvents(1, filled.list()));
  size_t pitch = 0;
  cl_int mapping = CL_SUCCESS;
  void* const texels =
      clEnqueueMapImage(queues[1], image, CL_TRUE, CL_MAP_READ, &kOrigin[0], &kExtent[0], &pitch,
                        nullptr, 1, returned.list(), nullptr, &mapping);
  TRY(mapping);
  for (int i = 0; i < 8; ++i) {
    if (static_cast<int*>(texels)[i] != (i == 0 ? first : i) + amount) return kWrongResult;
  }
  if (clEnqueueUnmapMemObject(queues[1], image, texels, NO_EVENTS) == CL_SUCCESS) return CL_SUCCESS;
  cl_uint maps = 0;
  TRY(clGetMemObjectInfo(image, CL_MEM_MAP_COUNT, sizeof maps, &maps, nullptr));
  return maps == 1 ? CL_OUT_OF_HOST_MEMORY : kWrongResult;
}

cl_int MakeObjects(Lasting& lasting) {
  static const cl_device_id device = TheDevice();
  TRY(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, nullptr, nullptr));
  TRY_CREATE(Context, context, clCreateContext, nullptr, 1, &device, nullptr, nullptr);
  TRY_CREATE(Queue, queue, clCreateCommandQueue, context, device, 0);
  TRY_CREATE(Sampler, sampler, clCreateSampler, context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
  const size_t length = lasting.binary.size();
  const unsigned char* bytes = lasting.binary.data();
  TRY_CREATE(Program, loaded, clCreateProgramWithBinary, context, 1, &device, &length, &bytes,
             nullptr);
  TRY(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));
  Kernel add;
  TRY(clCreateKernelsInProgram(loaded, 1, add.out(), nullptr));
  int value = 5;
  TRY_CREATE(Memory, buffer, clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 4, &value);
  TRY(clSetKernelArg(add, 0, sizeof buffer, buffer.list()));
  TRY(clSetKernelArg(add, 1, sizeof value, &value));
  Event added;
  TRY(clEnqueueTask(queue, add, 0, nullptr, added.out()));
  const cl_int read =
      clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, 1, added.list(), nullptr);
  clFinish(queue);
  return read == CL_SUCCESS && value != 10 ? kWrongResult : read;
}

cl_int BuildFromSource(Lasting&) {
  const char* text = "kernel void run() {}";
  TRY_CREATE(Program, program, clCreateProgramWithSource, TheContext(), 1, &text, nullptr);
  TRY(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  TRY_CREATE(Kernel, kernel, clCreateKernel, program, "run");
  return CL_SUCCESS;
}

void FailEachAllocation(cl_int (*scenario)(Lasting&)) {
  Lasting lasting;
  const Program program = BuildProgram(kAddSource);
  lasting.binary.resize(Query<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES));
  uint8_t* destination = lasting.binary.data();
  CHECK_CL(
      clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination, &destination, nullptr));

  // Returns the result, and whether the scenario got as far as the failure.
  const auto run = [&](int64_t failing) {
    lasting.gate = MakeUserEvent();
    countdown = failing;
    const cl_int result = scenario(lasting);
    const bool failed = countdown.exchange(INT64_MAX) <= 0;
    clSetUserEventStatus(lasting.gate, CL_COMPLETE);
    for (const Queue& queue : lasting.queues) clFinish(queue);
    return std::pair(result, failed);
  };
  ASSERT_EQ(run(INT64_MAX).first, CL_SUCCESS);
  for (const bool lasts : {false, true}) {
    shortage_lasts = lasts;
    int errors = 0;
    for (int64_t failing = 1;; ++failing) {
      const auto [result, failed] = run(failing);
      ASSERT_TRUE(result == CL_SUCCESS || result == CL_OUT_OF_HOST_MEMORY ||
                  result == CL_OUT_OF_RESOURCES || result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                  result == CL_BUILD_PROGRAM_FAILURE ||
                  result == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
          << "allocation " << failing << " gave " << result;
      ASSERT_EQ(run(INT64_MAX).first, CL_SUCCESS) << "after allocation " << failing;
      errors += result != CL_SUCCESS;
      if (!failed) break;
    }
    std::printf("%d failures gave an error\n", errors);
    EXPECT_GT(errors, 10);
  }
}

TEST(FailedAllocations, InCommands) { FailEachAllocation(RunCommands); }
TEST(FailedAllocations, InCreation) { FailEachAllocation(MakeObjects); }
TEST(FailedAllocations, InABuild) { FailEachAllocation(BuildFromSource); }

}  // namespace
}  // namespace cruller::conformance
