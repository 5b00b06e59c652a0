// The tool's advice about GPUs, on a made-up sysfs, and its reading of a suite's output.
#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "tools/cli/machine_report.h"
#include "tools/cli/survey.h"
#include "tools/cli/tally.h"

namespace cruller::cli {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SurveyTest : public testing::Test {
 protected:
  ~SurveyTest() override { remove_all(root_); }

  void Add(const std::string& address, const char* pci_class, const char* vendor,
           const char* device, const std::string& driver) {
    const fs::path folder = root_ / "sys/bus/pci/devices" / address;
    create_directories(folder / "drm/card0");
    create_directories(folder / "drm/renderD128");
    std::ofstream(folder / "class") << pci_class << "\n";
    std::ofstream(folder / "vendor") << vendor << "\n";
    std::ofstream(folder / "device") << device << "\n";
    if (!driver.empty()) fs::create_symlink("../../drivers/" + driver, folder / "driver");
  }

  std::string Advice(bool has_libcuda = false) {
    const auto obstacle = FindObstacle(FindPciGpus(root_).at(0), has_libcuda);
    return obstacle ? obstacle->reason + "; " + obstacle->remedy : "";
  }

  const fs::path root_ = testing::TempDir() + "survey";
};

TEST_F(SurveyTest, FindsOnlyGpus) {
  EXPECT_TRUE(FindPciGpus(root_).empty());
  Add("0000:3b:00.0", "0x030200", "0x10de", "0x2330", "nvidia");
  Add("0000:00:1f.3", "0x040300", "0x8086", "0x9d71", "snd_hda_intel");
  Add("0000:00:02.0", "0x030000", "0x8086", "0x5916", "i915");
  const std::vector<PciGpu> gpus = FindPciGpus(root_);
  ASSERT_EQ(gpus.size(), 2u);
  EXPECT_THAT(gpus[0].Name(), HasSubstr("HD Graphics 620"));
  EXPECT_EQ(gpus[1].Name(), "NVIDIA GPU [10de:2330]");
}

TEST_F(SurveyTest, ReportsTheSystemAndItsHangsButNoBuffers) {
  const auto write = [&](const fs::path& path, const char* text) {
    create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text;
  };
  Add("0000:00:02.0", "0x030000", "0x8086", "0x5916", "i915");
  write("sys/bus/pci/devices/0000:00:02.0/revision", "0x02\n");
  write("sys/bus/pci/devices/0000:00:02.0/drm/card0/engine/rcs0/preempt_timeout_ms", "640\n");
  write("sys/module/i915/parameters/enable_guc", "2\n");
  write("etc/os-release", "ID=debian\nPRETTY_NAME=\"Debian 13\"\n");
  write("sys/class/drm/card0/error",
        "GPU HANG: ecode 9:1:8ed9fff2\n:secret\n  IPEHR: 0x7a000004\n");
  for (const char* fact : {"Debian 13", "HD Graphics 620", "revision: 0x02",
                           "rcs0/preempt_timeout_ms: 640", "enable_guc: 2"}) {
    EXPECT_THAT(DescribeSystem(root_), HasSubstr(fact));
  }
  EXPECT_THAT(DescribeGpuErrors(root_), HasSubstr("ecode 9:1:8ed9fff2\n  IPEHR"));
}

TEST_F(SurveyTest, NamesAnotherGeneration) {
  Add("0000:00:02.0", "0x030000", "0x8086", "0x9a49", "i915");
  EXPECT_THAT(Advice(), HasSubstr("not of Gen8, Gen9 or Gen11"));
}

TEST_F(SurveyTest, NamesAMissingKernelDriver) {
  Add("0000:00:02.0", "0x030000", "0x8086", "0x5916", "");
  EXPECT_THAT(Advice(), HasSubstr("no kernel driver"));
}

TEST_F(SurveyTest, NamesAnotherKernelDriver) {
  Add("0000:01:00.0", "0x030000", "0x10de", "0x2684", "nouveau");
  EXPECT_THAT(Advice(true), HasSubstr("nouveau, not nvidia"));
}

TEST_F(SurveyTest, NamesAMissingLibcuda) {
  Add("0000:01:00.0", "0x030000", "0x10de", "0x2684", "nvidia");
  EXPECT_THAT(Advice(false), HasSubstr("libcuda"));
  EXPECT_EQ(Advice(true), "");
}

TEST_F(SurveyTest, NamesAMissingOrForbiddenRenderNode) {
  Add("0000:00:02.0", "0x030000", "0x8086", "0x5916", "i915");
  EXPECT_THAT(Advice(), HasSubstr("no render node"));
  const fs::path node = root_ / "dev/dri/renderD128";
  create_directories(node.parent_path());
  std::ofstream(node) << "";
  EXPECT_EQ(Advice(), "");

  // Root may open anything, so a child gives up its capabilities.
  permissions(node, fs::perms::none);
  const auto advise = [&] {
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
    syscall(SYS_capset, &header, none);
    std::fputs(Advice().c_str(), stderr);
    _exit(0);
  };
  EXPECT_EXIT(advise(), testing::ExitedWithCode(0), "usermod -aG");
}

Tally ReadLines(std::initializer_list<const char*> lines) {
  Tally tally;
  for (const char* line : lines) tally.Read(line);
  return tally;
}

TEST(Tally, CountsEachTestOnce) {
  Tally tally = ReadLines({"[==========] Running 3 tests from 1 test suite.", "[ RUN      ] A.a",
                           "printed[       OK ] A.a (1 ms)", "[ RUN      ] A.b", "wrong texel",
                           "[  FAILED  ] A.b (0 ms)", "[ RUN      ] A.c", "[  SKIPPED ] A.c (0 ms)",
                           "[  SKIPPED ] A.c", "[  FAILED  ] A.b"});
  tally.NoteFailedExit("exit status 1");
  EXPECT_EQ(tally.total, 3);
  EXPECT_EQ(tally.passed, 1);
  EXPECT_EQ(tally.skipped, 1);
  ASSERT_EQ(tally.failures.size(), 1u);
  EXPECT_EQ(tally.failures[0].output, "wrong texel\n");
}

TEST(Tally, BlamesACrashOnTheRunningTest) {
  Tally tally = ReadLines({"[ RUN      ] A.a", "[  FAILED  ] A.a (0 ms)", "[ RUN      ] A.b"});
  tally.NoteFailedExit("Segmentation fault");
  ASSERT_EQ(tally.failures.size(), 2u);
  EXPECT_EQ(tally.failures[1].test, "A.b");
  EXPECT_THAT(tally.failures[1].output, HasSubstr("Segmentation fault"));
}

}  // namespace
}  // namespace cruller::cli
