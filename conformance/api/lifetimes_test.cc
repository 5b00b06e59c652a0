// Objects that are released early, shared among threads, or made again and again.
#include <dirent.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <future>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

// Appends `kMark` to a string.
template <char kMark, typename Handle>
void Mark(Handle, void* log) {
  *static_cast<std::string*>(log) += kMark;
}

TEST(Lifetimes, DestructorCallbacksRunLastFirstAndChildFirst) {
  const cl_device_id device = TheDevice();
  std::string log;
  Context context(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr));
  Memory parent(Create(clCreateBuffer, context, 0, 64, nullptr));
  const cl_buffer_region region = {0, 8};
  Memory child(Create(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  CHECK_CL(clSetContextDestructorCallback(context, Mark<'x'>, &log));
  CHECK_CL(clSetMemObjectDestructorCallback(parent, Mark<'1'>, &log));
  CHECK_CL(clSetMemObjectDestructorCallback(parent, Mark<'2'>, &log));
  CHECK_CL(clSetMemObjectDestructorCallback(child, Mark<'c'>, &log));
  context = Context();
  parent = Memory();
  EXPECT_EQ(log, "");
  child = Memory();
  EXPECT_EQ(log, "c21x");
}

TEST(Lifetimes, CommandsKeepWhatTheyUse) {
  const Event gate = MakeUserEvent();
  std::promise<void> destroyed;
  std::future<void> destruction = destroyed.get_future();
  int result = 0;
  Event read;
  {
    const Queue queue = MakeQueue();
    const Memory data = MakeBuffer(std::vector{5});
    const auto notify = [](cl_mem, void* promise) {
      std::promise<void>(std::move(*static_cast<std::promise<void>*>(promise))).set_value();
    };
    CHECK_CL(clSetMemObjectDestructorCallback(data, notify, &destroyed));
    const Kernel add = MakeKernel(BuildProgram(kAddSource), "add");
    SetArguments(add, data, 2);
    CHECK_CL(clEnqueueTask(queue, add, 1, gate.list(), nullptr));
    CHECK_CL(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, 4, &result, 0, nullptr, read.out()));
  }
  EXPECT_EQ(destruction.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  destruction.get();
  CHECK_CL(clWaitForEvents(1, read.list()));
  EXPECT_EQ(result, 7);
}

TEST(Lifetimes, AContextThatOnlyItsQueueHoldsCanBeRetained) {
  const cl_device_id device = TheDevice();
  Queue queue(Create(clCreateCommandQueue,
                     Context(Create(clCreateContext, nullptr, 1, &device, nullptr, nullptr)),
                     device, 0));
  const auto handle = Query<cl_context>(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  CHECK_CL(clRetainContext(handle));
  const Context context(handle);
  queue = Queue();
  const Memory buffer(Create(clCreateBuffer, context, 0, 4, nullptr));
  EXPECT_EQ(Query<cl_context>(clGetMemObjectInfo, buffer, CL_MEM_CONTEXT), handle);
}

TEST(Lifetimes, EightThreadsBuildAndEnqueueInOneContext) {
  const auto work = [](int id) {
    const Queue own = MakeQueue();
    const cl_command_queue queue = id % 2 ? own.get() : TheQueue();
    const Program program = BuildProgram("kernel void step(global int* n) { *n += STEP; }",
                                         "-DSTEP=" + std::to_string(id));
    const Kernel step = MakeKernel(program, "step");
    const Memory counter = MakeBuffer(std::vector{0});
    SetArguments(step, counter);
    int total = 0;
    for (int round = 0; round < 20; ++round) {
      for (int i = 0; i < 10; ++i) CHECK_CL(clEnqueueTask(queue, step, NO_EVENTS));
      CHECK_CL(clEnqueueReadBuffer(queue, counter, round % 2, 0, 4, &total, NO_EVENTS));
      CHECK_CL(round % 3 ? clFlush(queue) : clFinish(queue));
    }
    return total;
  };
  std::vector<std::future<int>> totals;
  for (int id = 0; id < 8; ++id) totals.push_back(std::async(std::launch::async, work, id));
  for (int id = 0; id < 8; ++id) EXPECT_EQ(totals[id].get(), 200 * id);
}

int OpenFiles() {
  DIR* const folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder) != nullptr) ++count;
  closedir(folder);
  return count;
}

TEST(Lifetimes, MemoryAndFilesStayFlat) {
  const auto cycles = [](int count) {
    for (int i = 0; i < count; ++i) {
      const Memory buffer = MakeBuffer(64);
      const Event event = Store(TheQueue(), buffer, 0, i);
      if (i % 100 == 0) Store(MakeQueue(), buffer, 1, i, {event});
      if (i % 500 == 0) MakeKernel(BuildProgram(kAddSource), "add");
      if (i % 50 == 49) CHECK_CL(clFinish(TheQueue()));
    }
  };
  cycles(1000);
  const int files = OpenFiles();
  // A driver may compile or cache something once, but a leak grows in every round.
  int64_t least_growth_bytes = INT64_MAX;
  for (int round = 0; round < 3; ++round) {
    const size_t heap_bytes = mallinfo2().uordblks;
    cycles(3000);
    least_growth_bytes = std::min<int64_t>(least_growth_bytes, mallinfo2().uordblks - heap_bytes);
  }
  EXPECT_LT(least_growth_bytes, 3000 * 16);  // Half of the smallest block in each cycle.
  EXPECT_LE(OpenFiles(), files);
}

}  // namespace
}  // namespace cruller::conformance
