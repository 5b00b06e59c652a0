// The driver leaves its host's descriptors, children and signals alone, and loses no output
// silently.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <string>
#include <vector>

#include <sys/socket.h>
#include "conformance/api/helpers.h"
#include "conformance/robustness/process.h"

namespace cruller::conformance {
namespace {

// The kernel differs each time, so that the compiler and the kernel cache both have work.
void BuildAndRun() {
  static int count = 0;
  const int value = getpid() + ++count;
  const Kernel kernel = MakeKernel(
      BuildProgram(R"(kernel void run(global int* p) { *p = VALUE; if (p[1]) printf("lost"); })",
                   "-DVALUE=" + std::to_string(value)),
      "run");
  const Memory out = MakeBuffer(8);
  SetArguments(kernel, out);
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(out, 1)[0], value);
}

TEST(Host, ClosedStandardStreamsStayClosed) {
  const std::string folder = testing::TempDir();
  InNewProcess({{"XDG_CACHE_HOME", folder},
                {"CRULLER_TRACE", folder + "trace.json"},
                {"CRULLER_SIM_REPORT", folder + "report.json"}},
               [] {
                 const int saved_error = dup(STDERR_FILENO);
                 for (int stream = 0; stream < 3; ++stream) close(stream);
                 BuildAndRun();
                 std::vector<int> taken;
                 for (int stream = 0; stream < 3; ++stream) {
                   if (fcntl(stream, F_GETFD) >= 0) taken.push_back(stream);
                 }
                 dup2(saved_error, STDERR_FILENO);
                 EXPECT_EQ(taken, std::vector<int>());
               });
}

TEST(Host, AFileInPlaceOfTheCompilersSocketIsLeftAlone) {
  InNewProcess({}, [] {
    BuildAndRun();
    const int file = open("/dev/null", O_RDONLY);
    std::vector<int> replaced;
    for (int descriptor = 3; descriptor < 256; ++descriptor) {
      ucred peer;
      socklen_t size = sizeof(peer);
      if (getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
          peer.pid == getpid()) {
        replaced.push_back(dup2(file, descriptor));
      }
    }
    ASSERT_FALSE(replaced.empty());
    BuildAndRun();
    for (const int descriptor : replaced) {
      EXPECT_EQ(fcntl(descriptor, F_GETFL), fcntl(file, F_GETFL));
    }
  });
}

void ExpectNoChildren() {
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
  EXPECT_EQ(errno, ECHILD);
}

TEST(Host, HasNoChildrenAndHearsOfNone) {
  InNewProcess({}, [] {
    static std::atomic<int> signal_count = 0;
    signal(SIGCHLD, [](int) { ++signal_count; });
    BuildAndRun();
    ExpectNoChildren();
    CHECK_CL(clUnloadPlatformCompiler(ThePlatform()));
    EXPECT_EQ(signal_count, 0);
  });
}

// As the first process of a container does.
TEST(Host, ThatAdoptsOrphansHasNoChildrenEither) {
  InNewProcess({}, [] {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    BuildAndRun();
    BuildAndRun();
    ExpectNoChildren();
  });
}

TEST(Host, MayIgnoreItsChildren) {
  InNewProcess({}, [] {
    signal(SIGCHLD, SIG_IGN);
    BuildAndRun();
  });
}

struct Printed {
  std::string output, errors;
  long line_count() const { return std::ranges::count(output, '\n'); }
};

Printed Print(const std::string& arguments, size_t count) {
  const Kernel kernel = MakeKernel(
      BuildProgram("kernel void talk() { int i = get_global_id(0); printf(" + arguments + "); }"),
      "talk");
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Launch(kernel, {count});
  EXPECT_EQ(clFinish(TheQueue()), CL_SUCCESS);
  return {testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
}

TEST(Printf, HasFourMebibytesAndSaysWhenTheyAreFull) {
  const size_t capacity_bytes = DeviceValue<size_t>(CL_DEVICE_PRINTF_BUFFER_SIZE);
  EXPECT_GE(capacity_bytes, 4u << 20);
  // A record takes 4 bytes, and 128 for the vector.
  const char* const arguments = R"("%v16ld\n", (long16)i)";
  const long fitting = capacity_bytes / 132;
  const Printed too_many = Print(arguments, fitting + 1);
  EXPECT_EQ(too_many.line_count(), fitting);
  EXPECT_NE(too_many.errors.find("'talk' was lost"), std::string::npos) << too_many.errors;
  // The same buffer serves again.
  const Printed all = Print(R"("%d\n", i)", 200'000);
  EXPECT_EQ(all.line_count(), 200'000);
  EXPECT_EQ(all.errors, "");
}

TEST(Printf, PrintsAllOfALongText) {
  const Printed printed = Print(R"("%9999d\n", i)", 7000);
  EXPECT_EQ(printed.output.size(), 70'000'000u);
  EXPECT_EQ(printed.errors, "");
}

}  // namespace
}  // namespace cruller::conformance
