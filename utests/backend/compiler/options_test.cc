#include "backend/frontend/options.h"

#include <gtest/gtest.h>

namespace cruller::frontend {
namespace {

using Words = std::vector<std::string>;

Words ClangArguments(std::string_view text) {
  return ParseOptions(text, Stage::kCompile).value().clang_arguments;
}

TEST(Options, QuotesKeepSpacesInOneArgument) {
  EXPECT_EQ(ClangArguments(R"(-I "my folder" -I"other one" -DSUM="a + b")"),
            (Words{"-I", "my folder", "-I", "other one", "-D", "SUM=a + b"}));
  EXPECT_EQ(ClangArguments(R"(-D TEXT=\"x\")"), (Words{"-D", R"(TEXT="x")"}));
}

TEST(Options, BackslashesAndSingleQuotesAreText) {
  EXPECT_EQ(ClangArguments(R"(-DTEXT=S(a\n) -DC='x' -DB='\\' -I C:\dir)"),
            (Words{"-D", R"(TEXT=S(a\n))", "-D", "C='x'", "-D", R"(B='\\')", "-I", R"(C:\dir)"}));
  EXPECT_EQ(ClangArguments(R"(-DTEXT="\"a b\n\"")"), (Words{"-D", R"(TEXT="a b\n")"}));
}

TEST(Options, AQuotedWordComesBackWhole) {
  for (const std::string value :
       {"a b", "\\", "a\\ b\\\\", "\"", "\"\"", "\\\"", "\\\\\"a\" ", "'\t\n"}) {
    EXPECT_EQ(ClangArguments(QuoteOption("-I" + value) + " -w"), (Words{"-I", value, "-w"}));
  }
}

TEST(Options, TuningTakesItsValueWithIt) {
  EXPECT_EQ(
      ClangArguments("-igc_opts 'A=1, B=2' -w -cl-intel-num-thread-per-eu 4 -igc_opts 'C=1' -DA"),
      (Words{"-w", "-D", "A"}));
}

TEST(Options, AnyWhiteSpaceSeparates) {
  EXPECT_EQ(ClangArguments("\t-DA\r\n  -w\n"), (Words{"-D", "A", "-w"}));
  EXPECT_EQ(ClangArguments(" "), Words{});
}

TEST(Options, AValueIsNeverAnOption) {
  EXPECT_EQ(ClangArguments("-I -load"), (Words{"-I", "-load"}));
  EXPECT_FALSE(ParseOptions("-load plugin.so", Stage::kCompile).ok());
}

TEST(Options, RejectsWhatIsNotAnOption) {
  for (const char* text :
       {"-cl-nonsense", "file.cl", "-D", "-I", "-s", "-Wp,-load", "-Xclang -load", "-cl-std=CL9",
        "-cl-std", "-create-library", "-cruller-simd-width=12", "-cruller-registers=x"}) {
    EXPECT_FALSE(ParseOptions(text, Stage::kCompile).ok()) << text;
  }
}

TEST(Options, TheLinkerHasItsOwn) {
  EXPECT_TRUE(ParseOptions("-create-library -enable-link-options", Stage::kLink)->create_library);
  EXPECT_TRUE(ParseOptions("-cl-fast-relaxed-math", Stage::kLink).ok());
  EXPECT_FALSE(ParseOptions("-enable-link-options", Stage::kLink).ok());
  EXPECT_TRUE(ParseOptions("-D A -I . -cl-std=CL1.2 -w", Stage::kLink).ok());
  EXPECT_FALSE(ParseOptions("-cl-nonsense", Stage::kLink).ok());
}

TEST(Options, TestsCanConstrainTheGenBackEnd) {
  const Options options =
      ParseOptions("-cruller-simd-width=8 -cruller-registers=48", Stage::kCompile).value();
  EXPECT_EQ(options.simd_width, 8);
  EXPECT_EQ(options.register_count, 48);
}

}  // namespace
}  // namespace cruller::frontend
