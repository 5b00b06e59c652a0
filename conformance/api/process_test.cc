// Cruller as a guest in a process: its compiler, exit, fork, and a simulated device that fails.
#include <CL/cl_icd.h>
#include <gtest/gtest.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <future>

#include <poll.h>
#include <sys/syscall.h>
#include "conformance/api/compiler_process.h"
#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

// These tests need each build to reach the compiler.
const bool kCacheIsOff = setenv("CRULLER_CACHE_MIB", "0", 1) == 0;

// Runs `body` in a new process, whose simulator stages these failures.
void ExpectCleanExit(const std::function<void()>& body, const char* injection = "") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  setenv("CRULLER_SIM_INJECT", injection, 1);
  EXPECT_EXIT((body(), std::exit(testing::Test::HasFailure())), testing::ExitedWithCode(0), "^$");
}

// Returns once every thread of the process has ended, whether or not it has been reaped.
void AwaitExit(pid_t process) {
  const int descriptor = syscall(SYS_pidfd_open, process, 0);
  if (descriptor < 0) return;
  pollfd ended = {.fd = descriptor, .events = POLLIN};
  poll(&ended, 1, -1);
  close(descriptor);
}

TEST(Process, TheCompilerIsKeptAndReplacedIfItDies) {
  CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
  ASSERT_EQ(CompilerProcess(), 0);
  BuildProgram(kAddSource);
  const pid_t first = CompilerProcess();
  ASSERT_NE(first, 0);
  BuildProgram(kAddSource);
  EXPECT_EQ(CompilerProcess(), first);
  kill(first, SIGKILL);
  AwaitExit(first);
  BuildProgram(kAddSource);
  EXPECT_NE(CompilerProcess(), first);
}

TEST(Process, ACompilerKilledInABuildFailsItWithALog) {
  // The compiler blocks on this header until someone opens its other end.
  const std::string header = testing::TempDir() + "cruller_" + std::to_string(getpid()) + ".h";
  ASSERT_EQ(mkfifo(header.c_str(), 0600), 0);
  const Program program = MakeProgram("#include \"" + header + "\"\n");
  auto build = std::async(std::launch::async, [&] {
    return clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  });
  const std::ofstream other_end(header);
  unlink(header.c_str());
  const pid_t compiler = CompilerProcess();
  ASSERT_NE(compiler, 0);
  kill(compiler, SIGTERM);
  EXPECT_EQ(build.get(), CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(BuildLog(program).find("signal"), std::string::npos) << BuildLog(program);
  BuildProgram(kAddSource);
}

TEST(Process, AForkedChildHasItsOwnCompiler) {
  BuildProgram(kAddSource);
  const pid_t compiler = CompilerProcess();
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const cl_int code = clBuildProgram(MakeProgram(kAddSource), 0, nullptr, "", nullptr, nullptr);
    std::exit(code != CL_SUCCESS || CompilerProcess() == 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  BuildProgram(kAddSource);
  EXPECT_EQ(CompilerProcess(), compiler);
}

TEST(Process, ExitWithWorkQueuedLeavesNothingBehind) {
  CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // An orphan would become a child of this process.
  ExpectCleanExit([] {
    // Static destructors release these.
    static const Memory buffer = MakeBuffer(4 << 20);
    static const Queue queue = MakeQueue();
    static const Kernel add = MakeAddKernel();
    SetArguments(add, buffer, 1);
    const size_t size = 1 << 20;
    for (int i = 0; i < 200; ++i) {
      CHECK_CL(clEnqueueNDRangeKernel(queue, add, 1, nullptr, &size, nullptr, NO_EVENTS));
    }
    CHECK_CL(clFlush(queue));
  });
  // Its helpers have ended, or end by themselves.
  while (wait(nullptr) > 0) continue;
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST(Process, AHangFailsItsCommandAndTheQueueGoesOn) {
  const auto body = [] {
    const cl_device_id device = TheDevice();
    std::string reason;
    const auto notify = [](const char* text, const void*, size_t, void* data) {
      *static_cast<std::string*>(data) = text;
    };
    const Context context(Create(clCreateContext, nullptr, 1, &device, +notify, &reason));
    const Queue queue(Create(clCreateCommandQueue, context, device, 0));
    const Memory buffer(Create(clCreateBuffer, context, 0, 4, nullptr));
    const Event hung = Store(queue, buffer, 0, 1);
    EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
    EXPECT_LT(StatusOf(hung), 0);
    EXPECT_NE(reason, "");
    Store(queue, buffer, 0, 2);
    int value = 0;
    CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS));
    EXPECT_EQ(value, 2);
  };
  ExpectCleanExit(body, "hang=1");
}

// The loader jumps through a slot without checking it. Only those of Direct3D are out of its reach.
TEST(Process, EveryEntryPointIsInTheLoadersTable) {
  const auto slots = *reinterpret_cast<void* const* const*>(ThePlatform());
#define SLOT(name) (offsetof(cl_icd_dispatch, name) / sizeof(void*))
  for (size_t slot = 0; slot <= SLOT(clSetContextDestructorCallback); ++slot) {
    if (slot == SLOT(clGetDeviceIDsFromD3D10KHR)) slot = SLOT(clSetEventCallback);
    if (slot == SLOT(clGetDeviceIDsFromD3D11KHR)) slot = SLOT(clCreateFromEGLImageKHR);
    EXPECT_NE(slots[slot], nullptr) << "slot " << slot;
  }
#undef SLOT
}

// The device cannot end its kernel until the last call has returned, or the watchdog gives up.
TEST(Process, NoEnqueueWaitsForABusyDevice) {
  alignas(4096) static std::atomic<int> go[1024];
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {2, 2, 1};
  const Memory flag(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, sizeof go, &go[0]));
  const Memory buffer = MakeBuffer(16);
  const ModelImage image(CL_MEM_OBJECT_IMAGE2D, kFormat, kExtent);
  const Kernel add = MakeAddKernel();
  const Kernel spin = MakeKernel(
      BuildProgram("kernel void spin(global int* go) { while (atomic_add(go, 0) == 0); }"), "spin");
  SetArguments(add, buffer, 10);
  SetArguments(spin, flag);
  std::promise<void> enqueued;
  std::future<bool> in_time = std::async(std::launch::async, [done = enqueued.get_future()] {
    const auto status = done.wait_for(std::chrono::minutes(1));
    go[0] = 1;
    return status == std::future_status::ready;
  });

  const cl_command_queue queue = TheQueue();
  const std::vector<int> data = {1, 2, 3, 4};
  std::vector<int> got(4);
  Launch(spin, {1});
  CHECK_CL(clFlush(queue));
  CHECK_CL(clEnqueueWriteImage(queue, image.memory, CL_FALSE, &kOrigin[0], &kExtent[0], 0, 0,
                               &data[0], NO_EVENTS));
  CHECK_CL(clEnqueueCopyImageToBuffer(queue, image.memory, buffer, &kOrigin[0], &kExtent[0], 0,
                                      NO_EVENTS));
  CHECK_CL(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &data[3], NO_EVENTS));
  Store(queue, buffer, 1, 7);
  for (int i = 0; i < 200; ++i) Launch(add, {4});
  void* const mapped =
      Create(clEnqueueMapBuffer, queue, buffer, CL_FALSE, CL_MAP_READ, 0, 16, NO_EVENTS);
  CHECK_CL(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 16, &got[0], NO_EVENTS));
  CHECK_CL(clFlush(queue));
  enqueued.set_value();
  EXPECT_TRUE(in_time.get());
  CHECK_CL(clFinish(queue));
  EXPECT_EQ(got, (std::vector{2004, 2007, 2003, 2004}));
}

// Creates and uses each kind of object that needs the device's memory.
void UseEverything() {
  constexpr cl_image_format kFormat = {CL_R, CL_SIGNED_INT32};
  constexpr Size3 kOrigin = {}, kExtent = {2, 2, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 2, 2};
  std::vector<int> data = {1, 2, 3, 4};
  const Queue queue = MakeQueue();
  const Memory image(
      Create(clCreateImage, TheContext(), CL_MEM_COPY_HOST_PTR, &kFormat, &description, &data[0]));
  const Memory buffer = MakeBuffer(16);
  const Kernel add = MakeAddKernel();
  SetArguments(add, buffer, 10);
  Event copied, added;
  CHECK_CL(clEnqueueCopyImageToBuffer(queue, image, buffer, &kOrigin[0], &kExtent[0], 0, 0, nullptr,
                                      copied.out()));
  CHECK_CL(clEnqueueTask(queue, add, 1, copied.list(), added.out()));
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, &data[0], 1, added.list(), nullptr));
  EXPECT_EQ(data, (std::vector{11, 2, 3, 4}));
}

TEST(Process, EachFailedAllocationGivesAnErrorAndLeavesTheContextUsable) {
  // The first call is for the image, and later ones may be in a submission. Both are tried again.
  for (int call = 1; call <= 16; ++call) {
    const auto fails_at_most_once = [call] {
      int failures = 0;
      for (int round = 0; round < 8; ++round) {
        try {
          UseEverything();
        } catch (const std::runtime_error&) {
          ++failures;
        }
      }
      EXPECT_LE(failures, 1);
      if (call <= 4) EXPECT_EQ(failures, call == 1 ? 0 : 1);
    };
    SCOPED_TRACE(call);
    ExpectCleanExit(fails_at_most_once, ("enomem=" + std::to_string(call)).c_str());
  }
}

}  // namespace
}  // namespace cruller::conformance
