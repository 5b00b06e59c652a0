// The entry point of every suite. Beside GoogleTest's flags it takes --driver=LIBRARY, --device=N
// and --seed=N.
#include <gtest/gtest.h>
#include <unistd.h>

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <sstream>
#include <string>
#include <string_view>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

uint64_t seed = 1;
uint64_t device_index = 0;

std::string FullName(const testing::TestInfo& test) {
  return std::string(test.test_suite_name()) + "." + test.name();
}

// As one word of a shell command.
std::string Quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

// Bazel's links do not outlast the test. A library's bare name is left to the dynamic linker.
std::string Resolved(const std::string& path) {
  std::error_code error;
  const std::string target = std::filesystem::canonical(path, error);
  return error ? path : target;
}

// The command that starts this suite again, from any folder, with the same driver, device and seed.
std::string OwnCommand() {
  std::string command;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const size_t value = variable.find('=') + 1;
    if (variable.starts_with("CRULLER_") || variable.starts_with("LD_")) {
      command += std::string(variable.substr(0, value)) + Quoted(variable.substr(value)) + " ";
    }
  }
  command += Quoted(Resolved("/proc/self/exe"));
  if (const char* driver = std::getenv("OCL_ICD_VENDORS")) {
    command += " --driver=" + Quoted(Resolved(driver));
  }
  if (device_index != 0) command += " --device=" + std::to_string(device_index);
  return command + " --seed=" + std::to_string(seed);
}

// The start of the first failure's message, on one line.
std::string FirstFailure(const testing::TestResult& result) {
  constexpr size_t kMostLetters = 400;
  int part = 0;
  while (!result.GetTestPartResult(part).failed()) ++part;
  std::istringstream message(result.GetTestPartResult(part).summary());
  std::string line;
  for (std::string word; line.size() < kMostLetters && message >> word;) line += " " + word;
  return line;
}

class RerunPrinter : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (!test.result()->Failed()) return;
    std::printf("%s --gtest_filter=%s  #%s\n", command_.c_str(), FullName(test).c_str(),
                FirstFailure(*test.result()).c_str());
  }

  const std::string command_ = OwnCommand();  // Before any test changes the environment.
};

bool ApplyFlag(std::string_view flag) {
  const std::string_view value = flag.substr(flag.find('=') + 1);
  // The ICD loader would take an empty name to mean the system's drivers.
  if (flag.starts_with("--driver=")) {
    return !value.empty() && setenv("OCL_ICD_VENDORS", value.data(), 1) == 0;
  }
  if (!flag.starts_with("--seed=") && !flag.starts_with("--device=")) return false;
  uint64_t& number = flag.starts_with("--seed=") ? seed : device_index;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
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
    std::fprintf(stderr,
                 "'%s' is not --driver=LIBRARY, --device=N, --seed=N or a GoogleTest flag\n",
                 argv[i]);
    return 2;
  }
  SelectDevice(device_index);
  try {
    std::printf("Device: %s\n", DeviceText(CL_DEVICE_NAME).c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "There is no OpenCL device to test: %s\n", error.what());
    return 1;
  }
  testing::UnitTest::GetInstance()->listeners().Append(new RerunPrinter);
  return RUN_ALL_TESTS();
}
