// What the tests know of processes.
#pragma once

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>

namespace cruller::conformance {

using Variables = std::initializer_list<std::pair<const char*, std::string>>;

// Runs `body` in a new process with these variables. It must pass and exit, and its standard error
// must match `output`.
inline void InNewProcess(Variables variables, const std::function<void()>& body,
                         const char* output = "^$") {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
  const auto run = [&] {
    body();
    // GoogleTest does not print what fails in that process.
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) {
      std::fputs(result.GetTestPartResult(i).message(), stderr);
    }
    std::exit(result.Failed());
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), output);
  for (const auto& [name, value] : variables) unsetenv(name);
}

// A number from /proc/self/status, such as "VmRSS:", which is in KiB.
inline long ProcessStatus(const std::string& name) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != name;) continue;
  long value = 0;
  status >> value;
  return value;
}

}  // namespace cruller::conformance
