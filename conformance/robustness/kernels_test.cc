// Kernels that stray, never end or print without end, on each of the simulator's engines.
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

using Engine = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(Each, Engine, testing::Values("interpreter", "translator"),
                         [](const auto& info) { return info.param; });

TEST_P(Engine, KeepsStrayAccessesFromTheApplicationsMemory) {
  InNewProcess({{"CRULLER_DEVICES", "sim"}, {"CRULLER_SIM_ENGINE", GetParam()}}, [] {
    const Program program = BuildProgram(R"(
        kernel void run(global uchar* own, global int* seen, ulong address) {
          const int i = (int)get_global_id(0) - 4096;
          if ((i < 0 || i >= 100) && own[i] != 0) *seen = 1;
          own[i] = 1;
          ((global uint4*)own)[i >> 4] = 0x01010101;
          if (i / 8 < 0 || i / 8 >= 25) atomic_xchg((global int*)own + i / 8, 1);
          *(global uchar*)(address + i) = 1;
        })");
    alignas(4096) static uint8_t pages[3 * 4096];
    std::ranges::fill(pages, 0xAA);
    uint8_t* const own = pages + 4096 + 256;
    const Memory buffer(Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, 100, own));
    const Memory seen = MakeBuffer(4);
    const Kernel kernel = MakeKernel(program, "run");
    SetArguments(kernel, buffer, seen, reinterpret_cast<cl_ulong>(own));
    Launch(kernel, {8192}, {128});  // One group has all the accesses that land.
    EXPECT_EQ(ReadBuffer(buffer, 100), Bytes(100, 1));
    EXPECT_EQ(std::ranges::count(pages, 0xAA), sizeof pages - 100);
    EXPECT_EQ(ReadBuffer<int>(seen, 1)[0], 0);
  });
}

TEST_P(Engine, EndsEveryEndlessKernelAtTheTimeLimit) {
  InNewProcess(
      {{"CRULLER_DEVICES", "sim"},
       {"CRULLER_SIM_ENGINE", GetParam()},
       {"CRULLER_SIM_TIME_LIMIT", "0.05"}},
      [] {
        for (const std::string loop : {
                 "for (;;);",
                 "while (p[1] == 0);",
                 "while (atomic_inc(p + 1) | 1);",
                 "for (;;) barrier(CLK_LOCAL_MEM_FENCE);",
                 "while (get_local_id(0) == 33) ++p[1]; barrier(CLK_GLOBAL_MEM_FENCE);",
                 "if (p[2]) goto b; a: ++p[1]; b: --p[3]; goto a;",
             }) {
          const std::string start =
              "kernel void run(volatile global int* p) { p += 4 * get_group_id(0); *p = 1;";
          const Kernel kernel = MakeKernel(BuildProgram(start + loop + "}"), "run");
          // A read would fail, but the simulator uses this memory in place.
          alignas(4096) static int flags[1024];
          std::ranges::fill(flags, 0);
          // On a busy machine the time may be up before the kernel starts.
          do {
            const Memory data(
                Create(clCreateBuffer, TheContext(), CL_MEM_USE_HOST_PTR, sizeof flags, &flags[0]));
            SetArguments(kernel, data);
            Launch(kernel, {256}, {64});
            EXPECT_EQ(clFinish(TheQueue()), CL_OUT_OF_RESOURCES) << loop;
          } while (flags[0] == 0);
        }
      });
}

TEST_P(Engine, LetsAWorkItemPollForAnotherOfItsGroup) {
  InNewProcess({{"CRULLER_DEVICES", "sim"},
                {"CRULLER_SIM_ENGINE", GetParam()},
                {"CRULLER_SIM_TIME_LIMIT", "30"}},
               [] {
                 const Kernel kernel = MakeKernel(BuildProgram(R"(
        kernel void run(volatile global int* p, volatile local int* shared) {
          const int id = get_local_id(0);
          if (id == 0) *shared = 0;
          barrier(CLK_LOCAL_MEM_FENCE);
          if (id < 32) {
            int rounds = 1;
            while (p[0] == 0) ++rounds;
            p[1] = rounds;
            while (*shared == 0) {}
            p[2] = *shared;
          } else {
            p[0] = 1;
            while (p[1 + id / 64] == 0) {}
            *shared = 7;
          }
        })"),
                                                  "run");
                 const Memory data = MakeBuffer(12);
                 SetArguments(kernel, data, LocalMemory{4});
                 Launch(kernel, {64}, {64});
                 EXPECT_EQ(ReadBuffer<int>(data, 3)[2], 7);
               });
}

// A launch of one work-item never repays a translation, so it is translated only if one is at hand.
TEST(Translations, OutliveTheirProcess) {
  const std::string report = testing::TempDir() + "translations.txt";
  for (const auto& [engine, mebibytes, translated] :
       {std::tuple{"auto", "9", 0}, {"translator", "9", 1}, {"auto", "9", 1}, {"auto", "0", 0}}) {
    InNewProcess({{"CRULLER_DEVICES", "sim"},
                  {"CRULLER_SIM_ENGINE", engine},
                  {"CRULLER_SIM_REPORT", report},
                  {"XDG_CACHE_HOME", testing::TempDir() + "translations"},
                  {"CRULLER_CACHE_MIB", mebibytes}},
                 [&] {
                   const Kernel kernel = MakeKernel(
                       BuildProgram("kernel void run(global float* p) { *p = floor(*p); }"), "run");
                   const Memory data = MakeBuffer(std::vector{2.5F});
                   SetArguments(kernel, data);
                   Launch(kernel, {1});
                   CHECK_CL(clFinish(TheQueue()));
                   std::ifstream counters(report);
                   for (std::string name; counters >> name && name != "translated_dispatches";)
                     continue;
                   int count = -1;
                   counters >> count;
                   EXPECT_EQ(count, translated);
                   EXPECT_EQ(ReadBuffer<float>(data, 1)[0], 2);
                 });
  }
}

TEST(Exit, DoesNotWaitForAnEndlessKernel) {
  InNewProcess({}, [] {
    static const Kernel kernel = MakeKernel(BuildProgram("kernel void run() { for (;;); }"), "run");
    Launch(kernel, {1});
    CHECK_CL(clFlush(TheQueue()));
  });
}

TEST(Printf, QueuedLaunchesShareAFewBuffers) {
  constexpr int kLaunches = 300;
  const Kernel kernel =
      MakeKernel(BuildProgram(R"(kernel void run(int n) { printf("%d,", n); })"), "run");
  const Event gate = MakeUserEvent();
  CHECK_CL(clEnqueueMarkerWithWaitList(TheQueue(), 1, gate.list(), nullptr));
  std::string want;
  for (int i = 0; i < kLaunches; ++i) {
    SetArguments(kernel, i);
    Launch(kernel, {1});
    want += std::to_string(i) + ",";
  }
  const long peak_kib = ProcessStatus("VmHWM:");
  testing::internal::CaptureStdout();
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(TheQueue());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), want);
  EXPECT_LT(ProcessStatus("VmHWM:") - peak_kib, kLaunches / 2 * 1024);
}

}  // namespace
}  // namespace cruller::conformance
