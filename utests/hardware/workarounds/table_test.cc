// Each rule that the table of workarounds names is one that some test breaks.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "hardware/workarounds/workarounds.h"

namespace cruller::hardware {
namespace {

TEST(Workarounds, NameOnlyRulesThatATestBreaks) {
  std::string tests;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("utests")) {
    if (entry.path().extension() != ".cc") continue;
    std::ifstream file(entry.path());
    tests.append(std::istreambuf_iterator<char>(file), {});
  }
  for (const Workaround& workaround : AllWorkarounds()) {
    if (workaround.rule == nullptr) continue;
    const std::string rule = workaround.rule;
    const bool is_tested = tests.find('"' + rule + '"') != std::string::npos ||
                           tests.find(", " + rule + ") {") != std::string::npos;
    EXPECT_TRUE(is_tested) << workaround.name << " names " << rule;
  }
}

}  // namespace
}  // namespace cruller::hardware
