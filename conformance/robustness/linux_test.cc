// The driver under the limits of Linux's i915, which the shim models on a clock that only kernels
// move. Each test has a process, and so a GPU, of its own.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>
#include <vector>

#include "conformance/api/helpers.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr size_t kHardwareThreads = 72;  // Of the smallest part, which these tests use.
constexpr double kTenMinutes = 600;
constexpr int kForEver = -1;

constexpr char kSource[] = R"(
    kernel void count(global int* data) { ++data[get_global_id(0)]; }
    kernel void spin(volatile global int* data, int rounds) {
      for (int i = 0; i != rounds; i += rounds > 0) data[get_global_id(0)];
      ++data[get_global_id(0)];
    }
    kernel void paint(write_only image2d_t image) { write_imagei(image, (int2)(0), (int4)(7)); }
    kernel void look(read_only image2d_t image, global int* data) {
      *data = read_imagei(image, (int2)(0)).x;
    })";

void OnLinux(const char* instruction_seconds, const std::function<void()>& body,
             Variables more = {}) {
  for (const auto& [name, value] : more) setenv(name, value.c_str(), 1);
  // The shim prints what Linux would log.
  InNewProcess({{"LD_PRELOAD", "./simulator/libi915_shim.so"},
                {"CRULLER_DEVICES", "i915"},
                {"CRULLER_SIM_STRICT", "1"},
                {"CRULLER_SIM_PCI_ID", "0x3185"},
                {"CRULLER_SIM_INSTRUCTION_TIME", instruction_seconds}},
               body, "^(i915 shim: fault: [a-z]+-timeout[^\n]*\n)*$");
  for (const auto& [name, value] : more) unsetenv(name);
}

Kernel KernelNamed(const char* name) { return MakeKernel(BuildProgram(kSource), name); }

// Each work-item is a group, and so a hardware thread, of its own.
Event Start(cl_kernel kernel, size_t items, cl_command_queue queue = TheQueue(),
            const std::vector<cl_event>& after = {}) {
  const size_t one = 1;
  Event event;
  CHECK_CL(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &one, after.size(),
                                  after.empty() ? nullptr : after.data(), event.out()));
  return event;
}

double SecondsForOneItem(cl_kernel kernel) {
  const Queue queue = MakeQueue(CL_QUEUE_PROFILING_ENABLE);
  const Event event = Start(kernel, 1, queue);
  CHECK_CL(clFinish(queue));
  return 1e-9 * (Query<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END) -
                 Query<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START));
}

int RoundsFor(double seconds) {
  constexpr int kSample = 100;
  const Kernel spin = KernelNamed("spin");
  const Memory data = MakeBuffer(4);
  SetArguments(spin, data, kSample);
  return seconds / SecondsForOneItem(spin) * kSample;
}

// Runs `count` often enough in each of `queue_count` queues to take ten minutes in all.
void RunForTenMinutes(size_t queue_count, bool as_one_range) {
  const Kernel count = KernelNamed("count");
  const Memory sample = MakeBuffer(4);
  SetArguments(count, sample);
  const size_t times = kTenMinutes / SecondsForOneItem(count) / queue_count + 1;
  const size_t items = as_one_range ? times * kHardwareThreads : 1;
  const int launches = as_one_range ? 1 : times;

  std::vector<Queue> queues;
  std::vector<Memory> buffers;
  for (size_t i = 0; i < queue_count; ++i) {
    const cl_command_queue queue = queues.emplace_back(MakeQueue());
    SetArguments(count, buffers.emplace_back(MakeBuffer(std::vector<int>(items))));
    for (int launch = 0; launch < launches; ++launch) Start(count, items, queue);
  }
  for (const Queue& queue : queues) CHECK_CL(clFlush(queue));
  for (const Queue& queue : queues) CHECK_CL(clFinish(queue));
  for (const Memory& buffer : buffers)
    EXPECT_TRUE(ReadBuffer<int>(buffer, items) == std::vector(items, launches));
}

TEST(Watchdog, SparesOneLongRange) {
  OnLinux("0.01", [] { RunForTenMinutes(1, /*as_one_range=*/true); });
}

TEST(Watchdog, SparesManyLaunches) {
  OnLinux("0.01", [] { RunForTenMinutes(1, /*as_one_range=*/false); });
}

TEST(Watchdog, SparesManyQueues) {
  OnLinux("0.01", [] { RunForTenMinutes(100, /*as_one_range=*/false); });
}

TEST(Watchdog, SparesAKernelThatWasWarmedUpOnLittleWork) {
  OnLinux("0.0001", [] {
    const int rounds = RoundsFor(0.5);
    const Kernel spin = KernelNamed("spin");
    const Memory data = MakeBuffer(std::vector{0});
    for (const int length : {0, rounds}) {
      SetArguments(spin, data, length);
      for (int i = 0; i < 200; ++i) Start(spin, 1);
      CHECK_CL(clFinish(TheQueue()));
    }
    EXPECT_EQ(ReadBuffer<int>(data, 1)[0], 400);
  });
}

TEST(Preemption, ALongGroupFailsWithTheNameOfTheSetting) {
  OnLinux("0.001", [] {
    const cl_device_id device = TheDevice();
    std::string reasons;
    const auto notify = [](const char* text, const void*, size_t, void* data) {
      *static_cast<std::string*>(data) += text;
    };
    const Context context(Create(clCreateContext, nullptr, 1, &device, +notify, &reasons));
    const Queue queue(Create(clCreateCommandQueue, context, device, 0));
    const Memory data(Create(clCreateBuffer, context, 0, 4, nullptr));
    const Program program = MakeProgram(kSource, context);
    CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    const Kernel spin = MakeKernel(program, "spin");
    SetArguments(spin, data, 1000);
    Start(spin, 1, queue);
    EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT_THAT(reasons, AllOf(HasSubstr("kernel 'spin'"), HasSubstr("640 ms"),
                               HasSubstr("/sys/class/drm/card0/engine/rcs0/preempt_timeout_ms")));
  });
}

TEST(Preemption, RaisingTheSettingLetsLongGroupsRun) {
  OnLinux("0.001",
          [] {
            const Kernel spin = KernelNamed("spin");
            const Memory data = MakeBuffer(std::vector{0});
            SetArguments(spin, data, RoundsFor(5));
            for (int i = 0; i < 30; ++i) Start(spin, 1);
            CHECK_CL(clFinish(TheQueue()));
            EXPECT_EQ(ReadBuffer<int>(data, 1)[0], 30);
          },
          {{"CRULLER_SIM_PREEMPT_TIMEOUT_MS", "6000"}});
}

Memory MakePaintedImage() {
  const cl_image_format format = {CL_R, CL_SIGNED_INT32};
  const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
  Memory image(Create(clCreateImage, TheContext(), 0, &format, &shape, nullptr));
  const Kernel paint = KernelNamed("paint");
  SetArguments(paint, image);
  Start(paint, 1);
  CHECK_CL(clFinish(TheQueue()));
  return image;
}

void SurviveManyHangs() {
  const Kernel spin = KernelNamed("spin"), count = KernelNamed("count"), look = KernelNamed("look");
  const Memory image = MakePaintedImage();
  const Memory kept = MakeBuffer(std::vector{0}), lost = MakeBuffer(4), seen = MakeBuffer(4);
  SetArguments(spin, lost, kForEver);
  SetArguments(count, kept);
  SetArguments(look, image, seen);
  for (int hang = 1; hang <= 20; ++hang) {
    Start(spin, 1);
    ASSERT_EQ(clFinish(TheQueue()), CL_OUT_OF_RESOURCES);
    Start(count, 1);
    Start(look, 1);
    ASSERT_EQ(clFinish(TheQueue()), CL_SUCCESS) << "after hang " << hang;
    EXPECT_EQ(ReadBuffer<int>(kept, 1)[0], hang);
    EXPECT_EQ(ReadBuffer<int>(seen, 1)[0], 7);
  }
}

TEST(Hangs, NoNumberOfThemEndsTheDevice) { OnLinux("0.001", SurviveManyHangs); }

TEST(Hangs, NorDoTheyWithoutUserptr) {
  OnLinux("0.001", SurviveManyHangs, {{"CRULLER_SIM_INJECT", "no-userptr"}});
}

// 0 if `body` passes in a forked child.
int InChild(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) _exit(!body());
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(Fork, AChildWorksOnItsOwnCopyOfABuffer) {
  OnLinux("0", [] {
    const Kernel count = KernelNamed("count");
    Memory data = MakeBuffer(std::vector{10, 20});
    SetArguments(count, data);
    Start(count, 2);
    int* const mapped = static_cast<int*>(
        Create(clEnqueueMapBuffer, TheQueue(), data, CL_TRUE, CL_MAP_WRITE, 0, 8, NO_EVENTS));
    const auto unmap_and_count = [&] {
      CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), data, mapped, NO_EVENTS));
      Start(count, 2);
      return ReadBuffer<int>(data, 2);
    };
    EXPECT_EQ(InChild([&] {
                mapped[1] = 50;
                const bool is_right = unmap_and_count() == std::vector{12, 51};
                data = Memory();
                return is_right;
              }),
              0);
    EXPECT_EQ(unmap_and_count(), (std::vector{12, 22}));
  });
}

TEST(Fork, AChildIsRefusedItsParentsImageAndMakesItsOwn) {
  OnLinux("0", [] {
    const Kernel look = KernelNamed("look");
    const auto sees_paint = [&](cl_mem image) {
      const Memory seen = MakeBuffer(std::vector{0});
      SetArguments(look, image, seen);
      Start(look, 1);
      return clFinish(TheQueue()) == CL_SUCCESS && ReadBuffer<int>(seen, 1)[0] == 7;
    };
    Memory image = MakePaintedImage();
    EXPECT_EQ(InChild([&] {
                const bool is_refused = !sees_paint(image);
                image = MakePaintedImage();
                return is_refused && sees_paint(image);
              }),
              0);
    EXPECT_TRUE(sees_paint(image));
  });
}

TEST(Fork, WithoutUserptrAChildStillCannotWriteToItsParent) {
  OnLinux("0",
          [] {
            const Memory data = MakeBuffer(std::vector{10});
            int* const mapped = static_cast<int*>(Create(clEnqueueMapBuffer, TheQueue(), data,
                                                         CL_TRUE, CL_MAP_WRITE, 0, 4, NO_EVENTS));
            // A system call reports a missing page, where a store would crash.
            InChild([&] { return getentropy(mapped, sizeof(int)) == 0; });
            EXPECT_EQ(*mapped, 10);
          },
          {{"CRULLER_SIM_INJECT", "no-userptr"}});
}

// Linux allows a process about 65,000.
TEST(Mappings, SmallBuffersDoNotTakeOneEach) {
  OnLinux("0", [] {
    const auto count_mappings = [] {
      std::ifstream maps("/proc/self/maps");
      return std::count(std::istreambuf_iterator(maps), {}, '\n');
    };
    MakeBuffer(std::vector{0});
    const auto before = count_mappings();
    std::vector<Memory> buffers;
    for (int i = 0; i < 4000; ++i) buffers.push_back(MakeBuffer(std::vector{i}));
    for (size_t i = 0; i < buffers.size(); i += 2) buffers[i] = Memory();
    EXPECT_LT(count_mappings() - before, 200);
  });
}

}  // namespace
}  // namespace cruller::conformance
