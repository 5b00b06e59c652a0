#include "utests/backend/gen/from_text.h"

#include <gtest/gtest.h>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backend/gen/mir/parser.h"
#include "backend/gen/mir/pass_runner.h"
#include "backend/gen/mir/text.h"
#include "backend/gen/mir/verifier.h"

namespace cruller::gen {
namespace {

std::string Essentials(const std::string& text) {
  std::string kept;
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (line == "b0:" || absl::StartsWith(line, "function") || absl::StartsWith(line, "variable") ||
        absl::StrContains(line, "undefined")) {
      continue;
    }
    absl::StrAppend(&kept, line, "\n");
  }
  return kept;
}

}  // namespace

Function FromText(const std::string& text) {
  const absl::StatusOr<Function> function = ParseFunction("function {simd_width=16}\nb0:\n" + text);
  EXPECT_EQ(function.status(), absl::OkStatus());
  EXPECT_EQ(Verify(function.value()), absl::OkStatus());
  return *function;
}

Function After(std::initializer_list<void (*)(Function&)> passes, Function function) {
  for (const auto pass : passes) {
    EXPECT_EQ(PassRunner(nullptr).Run("A pass", pass, function), absl::OkStatus());
  }
  return function;
}

void ExpectText(const Function& function, const std::string& expected) {
  EXPECT_EQ(Essentials(ToString(function)), Essentials(expected));
}

}  // namespace cruller::gen
