// Has ptxas check the built-in kernels, and every kernel that the conformance suites build.
#include <cstdlib>
#include <fstream>
#include <string>

#include "backend/program/format.h"
#include "gtest/gtest.h"
#include "kernels/blobs.h"
#include "utests/backend/ptx/ptxas.h"

namespace cruller::ptx {
namespace {

class KernelsTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasPtxas()) GTEST_SKIP() << "ptxas is not installed";
  }
};

TEST_F(KernelsTest, BuiltIn) {
  const program::Program program = program::Deserialize(kernels::BlitForPtx()).value();
  ASSERT_FALSE(program.kernels.empty());
  for (const program::Kernel& kernel : program.kernels) EXPECT_TRUE(Assembles(kernel.code));
}

class SuiteTest : public KernelsTest, public testing::WithParamInterface<std::string> {};

// The driver starts whichever `clc` lies beside it. Intel's extensions are for Gen alone.
TEST_P(SuiteTest, BuildsOnlyKernelsThatAssemble) {
  const std::string folder = testing::TempDir() + GetParam();
  const std::string command = "suite=" + GetParam() + " folder='" + folder + R"('
    mkdir -p "$folder/driver" && ln -s "$PWD/simulator" "$folder/" &&
    ln -s "$PWD/driver/libcruller.so" "$folder/driver/" &&
    ln -s "$PWD/utests/backend/ptx/checking_clc" "$folder/driver/clc" &&
    env -u GTEST_TOTAL_SHARDS -u GTEST_SHARD_INDEX -u TEST_PREMATURE_EXIT_FILE \
      PTX_VERDICTS="$folder/verdicts" \
      "conformance/$suite/${suite}_test" --driver="$folder/driver/libcruller.so" \
      --gtest_filter='-*IntelTest.*:*BlockTest.*' --gtest_brief=1 --gtest_output=)";
  ASSERT_EQ(std::system(command.c_str()), 0);
  std::ifstream verdicts(folder + "/verdicts");
  int accepted = 0;
  std::string problems;
  for (std::string line; std::getline(verdicts, line);) {
    if (line == "accepted") {
      ++accepted;
    } else {
      problems += line + "\n";
    }
  }
  EXPECT_EQ(problems, "");
  EXPECT_GT(accepted, 0);
}

INSTANTIATE_TEST_SUITE_P(Conformance, SuiteTest,
                         testing::Values("api", "groups", "images", "language", "random"),
                         [](const auto& suite) { return suite.param; });

}  // namespace
}  // namespace cruller::ptx
