// Forks, processes that share the kernel cache, and a compiler whose application is gone.
#include <gtest/gtest.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include <latch>
#include "conformance/api/compiler_process.h"
#include "conformance/api/helpers.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

namespace fs = std::filesystem;

fs::path Folder(const char* name) {
  const fs::path folder = fs::path(testing::TempDir()) / name;
  fs::create_directories(folder);
  return folder;
}

// Runs `body` in a child, which ends as a program does that cannot wait for its threads.
pid_t Fork(const std::function<bool()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    _exit(!body());
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    _exit(2);
  }
}

int WaitStatus(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

// Builds a kernel for this amount, and runs it on enough groups for several threads.
bool Adds(int amount, cl_command_queue queue) {
  constexpr size_t kSize = 1 << 14;
  const Kernel kernel =
      MakeKernel(BuildProgram("kernel void run(global int* p) { p[get_global_id(0)] += AMOUNT; }",
                              "-DAMOUNT=" + std::to_string(amount)),
                 "run");
  std::vector<int> data(kSize, 1);
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer);
  CHECK_CL(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &kSize, nullptr, NO_EVENTS));
  CHECK_CL(clFlush(queue));
  CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, kSize * 4, data.data(), NO_EVENTS));
  return data == std::vector(kSize, 1 + amount);
}

TEST(Fork, AChildUsesItsParentsQueue) {
  for (int round = 0; round < 4; ++round) {
    ASSERT_TRUE(Adds(round, TheQueue()));
    EXPECT_EQ(WaitStatus(Fork([&] { return Adds(round + 1, TheQueue()); })), 0);
  }
}

TEST(Fork, DuringAKernelHarmsNeitherSide) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void run(global int* p) { atomic_or(p, 1); while (atomic_or(p + 1, 0) == 0); })"),
                                   "run");
  // The simulator uses this memory in place, and the kernel sees the host's stores.
  alignas(4096) static std::atomic<int> flags[1024];
  const Memory buffer(
      Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, sizeof flags, &flags));
  SetArguments(kernel, buffer);
  Launch(kernel, {256}, {16});
  CHECK_CL(clFlush(TheQueue()));
  while (flags[0] == 0) std::this_thread::yield();
  const pid_t child = Fork([] { return Adds(5, MakeQueue()); });
  flags[1] = 1;
  EXPECT_EQ(clFinish(TheQueue()), CL_SUCCESS);
  EXPECT_EQ(WaitStatus(child), 0);
}

// Each child uses the queues that other threads were using, and then one of its own.
TEST(Fork, WhileOtherThreadsLaunchKernelsNeverDeadlocks) {
  const Queue queues[] = {MakeQueue(), MakeQueue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
  const auto add = [](cl_command_queue queue, bool flushes) {
    const Kernel kernel = MakeAddKernel();
    int value = 1;
    const Memory buffer = MakeBuffer(sizeof(value), &value);
    SetArguments(kernel, buffer, 2);
    Event added;
    CHECK_CL(clEnqueueTask(queue, kernel, 0, nullptr, added.out()));
    if (flushes) CHECK_CL(clFlush(queue));
    CHECK_CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(value), &value, 1, added.list(),
                                 nullptr));
    return value == 3;
  };
  ASSERT_TRUE(add(queues[0], false));
  const auto keep_adding = [&](const std::stop_token& stop, int index) {
    while (!stop.stop_requested()) EXPECT_TRUE(add(queues[index], index));
  };
  const std::jthread first(keep_adding, 0), second(keep_adding, 1);
  for (int round = 0; round < 100; ++round) {
    const pid_t child = Fork([&] {
      alarm(60);
      return add(queues[round % 2], true) && add(MakeQueue(), false);
    });
    ASSERT_EQ(WaitStatus(child), 0) << "round " << round;
  }
}

TEST(Fork, FailsInTheChildWhatHadNotEnded) {
  const Queue queue = MakeQueue();
  const Memory buffer = MakeBuffer(4);
  const Event gate = MakeUserEvent(), stored = Store(queue, buffer, 0, 7, {gate});
  const pid_t child = Fork([&] {
    int value = 0;
    return clFinish(queue) == CL_OUT_OF_RESOURCES && StatusOf(stored) < 0 &&
           clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS) < 0;
  });
  EXPECT_EQ(WaitStatus(child), 0);
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  CHECK_CL(clFinish(queue));
  EXPECT_EQ(ReadBuffer<int>(buffer, 1)[0], 7);
}

TEST(Threads, StayFewHoweverManyQueuesAreFlushed) {
  constexpr int kQueues = 200;
  const Kernel spin = MakeKernel(
      BuildProgram("kernel void spin(global int* go) { while (atomic_add(go, 0) == 0); }"), "spin");
  alignas(4096) static std::atomic<int> go[1024];
  const Memory flag(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, sizeof go, &go[0]));
  const Memory buffer = MakeBuffer(kQueues * sizeof(int));
  SetArguments(spin, flag);
  Launch(spin, {1});
  CHECK_CL(clFlush(TheQueue()));
  const long threads_before = ProcessStatus("Threads:");
  std::latch all_ended(kQueues);
  const auto count_down = [](cl_event, cl_int, void* latch) {
    static_cast<std::latch*>(latch)->count_down();
  };
  for (int i = 0; i < kQueues; ++i) {
    CHECK_CL(
        clSetEventCallback(Store(MakeQueue(), buffer, i, 1), CL_COMPLETE, count_down, &all_ended));
  }
  // With all those stuck behind the kernel, a queue that needs no device still gets a thread.
  const Queue idle_queue = MakeQueue();
  std::latch marker_ended(1);
  Event marker;
  CHECK_CL(clEnqueueMarkerWithWaitList(idle_queue, 0, nullptr, marker.out()));
  CHECK_CL(clSetEventCallback(marker, CL_COMPLETE, count_down, &marker_ended));
  marker_ended.wait();
  EXPECT_LE(ProcessStatus("Threads:") - threads_before, 32);
  go[0] = 1;
  all_ended.wait();
  EXPECT_EQ(ReadBuffer<int>(buffer, kQueues), std::vector(kQueues, 1));
}

// LLVM would end the process if it ran out in the middle of a translation.
TEST(Translator, LeavesAKernelToTheInterpreterWhenMemoryIsShort) {
  InNewProcess({{"CRULLER_SIM_ENGINE", "translator"}}, [] {
    const Kernel add = MakeAddKernel();
    const Memory data = MakeBuffer(std::vector{1});
    SetArguments(add, data, 2);
    for (rlim_t room_kib = 62 << 10; room_kib < 512 << 10;
         room_kib += (room_kib - (61 << 10)) / 4) {
      const pid_t child = Fork([&] {
        const rlim_t most_bytes = (ProcessStatus("VmSize:") + room_kib) << 10;
        const rlimit limit = {most_bytes, most_bytes};
        setrlimit(RLIMIT_AS, &limit);
        Launch(add, {1});
        return ReadBuffer<int>(data, 1)[0] == 3;
      });
      EXPECT_EQ(WaitStatus(child), 0) << room_kib << " KiB";
    }
  });
}

TEST(KernelCache, IsSharedByEightProcessesAtOnce) {
  const fs::path home = Folder("shared_cache");
  InNewProcess({{"XDG_CACHE_HOME", home}, {"CRULLER_CACHE_MIB", "1"}}, [] {
    std::vector<pid_t> children;
    for (int id = 0; id < 8; ++id) {
      children.push_back(Fork([id] {
        return Adds(1, TheQueue()) && Adds(2 + id % 3, TheQueue()) && Adds(2, TheQueue());
      }));
    }
    for (const pid_t child : children) EXPECT_EQ(WaitStatus(child), 0);
    // Every entry is whole, so no compiler is started.
    for (int amount = 1; amount <= 4; ++amount) EXPECT_TRUE(Adds(amount, TheQueue()));
    EXPECT_EQ(CompilerProcess(), 0);
  });
}

// The compiler blocks on this header until someone opens its other end, and then until it closes.
TEST(Compiler, EndsInTheMiddleOfABuildWhenItsApplicationIsKilled) {
  const fs::path header = Folder("orphan") / (std::to_string(getpid()) + ".h");
  ASSERT_EQ(mkfifo(header.c_str(), 0600), 0);
  CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t application = Fork([&] {
    BuildProgram("#include \"" + header.string() + "\"\n");
    return false;
  });
  const std::ofstream other_end(header);
  kill(application, SIGKILL);
  WaitStatus(application);
  EXPECT_GT(wait(nullptr), 0);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace
}  // namespace cruller::conformance
