// Has ptxas check the built-in kernels, and every kernel that the language suite builds.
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

// The driver starts whichever `clc` lies beside it.
TEST_F(KernelsTest, OfTheLanguageSuite) {
  ASSERT_EQ(std::system(R"(
    ln -s "$PWD/driver/libcruller.so" "$TEST_TMPDIR/" &&
    ln -s "$PWD/utests/backend/ptx/checking_clc" "$TEST_TMPDIR/clc" &&
    PTX_VERDICTS="$TEST_TMPDIR/verdicts" conformance/language/language_test \
      --driver="$TEST_TMPDIR/libcruller.so" --gtest_filter='*' --gtest_brief=1 --gtest_output=)"),
            0);
  std::ifstream verdicts(std::string(std::getenv("TEST_TMPDIR")) + "/verdicts");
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

}  // namespace
}  // namespace cruller::ptx
