// The entry point of every suite. Beside GoogleTest's flags it takes --driver=LIBRARY, --device=N
// and --seed=N.
#include <gtest/gtest.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <string>
#include <string_view>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

uint64_t seed = 1;

std::string FullName(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

class RerunPrinter : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (!test.result()->Failed()) return;
    std::printf("To run it again: --seed=%lu --gtest_filter=%s\n", seed, FullName(test).c_str());
  }
};

bool ApplyFlag(std::string_view flag) {
  const std::string_view value = flag.substr(flag.find('=') + 1);
  if (flag.starts_with("--driver=")) return setenv("OCL_ICD_VENDORS", value.data(), 1) == 0;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (flag.starts_with("--seed=")) {
    seed = number;
  } else if (flag.starts_with("--device=")) {
    SelectDevice(number);
  } else {
    return false;
  }
  return error == std::errc() && end == value.end();
}

}  // namespace

// The same whichever other tests run, so that a failure repeats alone.
Random::Random() {
  const testing::TestInfo* test = testing::UnitTest::GetInstance()->current_test_info();
  state_ = seed ^ std::hash<std::string>()(test ? FullName(*test) : "");
}

}  // namespace cruller::conformance

int main(int argc, char** argv) {
  using namespace cruller::conformance;
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    if (ApplyFlag(argv[i])) continue;
    std::fprintf(stderr, "'%s' is not --driver=LIBRARY, --device=N, --seed=N or a GoogleTest flag\n", argv[i]);
    return 2;
  }
  try {
    std::printf("Device: %s\n", DeviceText(CL_DEVICE_NAME).c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "There is no OpenCL device to test: %s\n", error.what());
    return 1;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new RerunPrinter);
  return RUN_ALL_TESTS();
}
