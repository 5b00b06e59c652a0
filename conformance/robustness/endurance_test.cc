// Memory, mappings and descriptors stay flat while objects come and go.
#include <gtest/gtest.h>
#include <malloc.h>

#include <climits>
#include <filesystem>

#include "conformance/api/helpers.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

// Creates, uses and releases one object of each type. Every 16th time, in a context of its own.
void Cycle(int number) {
  const cl_device_id device = TheDevice();
  const bool is_apart = number % 16 == 0;
  const Context own(is_apart ? Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr)
                             : nullptr);
  const cl_context context = is_apart ? own.get() : TheContext();
  const Queue own_queue(is_apart ? Create(clCreateCommandQueue, context, device, 0) : nullptr);
  const cl_command_queue queue = is_apart ? own_queue.get() : TheQueue();

  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {1, 1, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
  const cl_buffer_region region = {0, 4};
  const Memory image(Create(clCreateImage, context, 0, &kFormat, &description, nullptr));
  const Memory buffer(Create(clCreateBuffer, context, 0, 64 + number % 9000, nullptr));
  const Memory part(Create(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  const Sampler sampler(
      Create(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
  const Event gate(Create(clCreateUserEvent, context));
  const Event stored = Store(queue, part, 0, number, {gate});
  CHECK_CL(clSetEventCallback(stored, CL_COMPLETE, [](cl_event, cl_int, void*) {}, nullptr));
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  if (!is_apart) {
    const Kernel add = MakeAddKernel();
    SetArguments(add, buffer, 1);
    CHECK_CL(clEnqueueTask(queue, add, NO_EVENTS));
  }
  CHECK_CL(
      clEnqueueCopyBufferToImage(queue, buffer, image, 0, &kOrigin[0], &kExtent[0], NO_EVENTS));
  size_t pitch = 0;
  void* const texel = Create(clEnqueueMapImage, queue, image, CL_TRUE, CL_MAP_READ, &kOrigin[0],
                             &kExtent[0], &pitch, nullptr, NO_EVENTS);
  ASSERT_EQ(*static_cast<int*>(texel), number + !is_apart);
  CHECK_CL(clEnqueueUnmapMemObject(queue, image, texel, NO_EVENTS));
  CHECK_CL(clFinish(queue));
}

// Builds, runs and releases the program for this number. Every 10th build fails first.
void Build(int number) {
  if (number % 10 == 0) EXPECT_THROW(BuildProgram("?"), std::runtime_error);
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void run(global int* p) { *p = N; }", "-DN=" + std::to_string(number)),
      "run");
  const Memory out = MakeBuffer(4);
  SetArguments(kernel, out);
  Launch(kernel, {1});
  ASSERT_EQ(ReadBuffer<int>(out, 1)[0], number);
}

struct Usage {
  long heap_bytes = mallinfo2().uordblks;
  long mapped_kib = ProcessStatus("VmData:");
  long descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
};

// After `warm_up` steps have filled the caches, runs `count` more in four rounds. A thread or a
// translation may add to one round, but a leak adds to them all.
void ExpectFlat(void (*step)(int), int warm_up, int count) {
  constexpr int kRounds = 4;
  int number = 0;
  while (number < warm_up) step(number++);
  const Usage first;
  long heap_bytes = LONG_MAX, mapped_kib = LONG_MAX;
  for (int round = 0; round < kRounds; ++round) {
    const Usage before;
    for (int i = 0; i < count / kRounds; ++i) ASSERT_NO_FATAL_FAILURE(step(number++));
    const Usage after;
    std::printf("%d steps: heap %+ld bytes, mappings %+ld KiB\n", count / kRounds,
                after.heap_bytes - before.heap_bytes, after.mapped_kib - before.mapped_kib);
    heap_bytes = std::min(heap_bytes, after.heap_bytes - before.heap_bytes);
    mapped_kib = std::min(mapped_kib, after.mapped_kib - before.mapped_kib);
  }
  const Usage last;
  EXPECT_LT(heap_bytes, count / kRounds * 16);  // Half of the smallest block in each step.
  // A sanitizer has a heap of its own, which holds freed blocks back.
  if (first.heap_bytes != 0) EXPECT_LT(mapped_kib, count / kRounds * 2);  // Half of a page.
  EXPECT_LE(last.descriptors, first.descriptors);
}

// ENDURANCE=long asks for the long runs.
bool IsLong() { return std::getenv("ENDURANCE") != nullptr; }

TEST(Endurance, Cycles) { ExpectFlat(Cycle, 400, IsLong() ? 100'000 : 2000); }

TEST(Endurance, Builds) {
  // The simulator keeps the last 256 kernels, so a short run has a few over and over.
  const auto build_few = [](int number) { Build(number % 4); };
  IsLong() ? ExpectFlat(Build, 300, 1000) : ExpectFlat(build_few, 8, 32);
}

}  // namespace
}  // namespace cruller::conformance
