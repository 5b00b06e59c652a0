// Calls every built-in function that Clang's opencl-c.h declares with our extensions and features.
#include <gtest/gtest.h>

#include <cstdio>
#include <memory>
#include <span>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "backend/frontend/options.h"
#include "utests/backend/compiler/build.h"

namespace cruller::backend {
namespace {

// It has every extension.
constexpr program::Target kTarget = program::Target::kGen9;

struct Declaration {
  std::string name;
  std::vector<std::string> parameter_types;
};

// Reads lines such as "|-FunctionDecl 0x1 <line:1:1, col:2> col:3 fabs 'float (__private float)'".
std::vector<Declaration> Declarations(program::LanguageVersion version) {
  const std::string command =
      absl::StrCat("echo '#include <opencl-c.h>' | clang-19 -cc1 -triple=spir64 -xcl -ast-dump ",
                   absl::StrJoin(frontend::LanguageArguments(version, kTarget), " "),
                   " -I\"$(clang-19 -print-resource-dir)/include\" | grep -e -FunctionDecl");
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::vector<Declaration> declarations;
  for (char line[1024]; fgets(line, sizeof(line), pipe.get()) != nullptr;) {
    const std::vector<std::string> parts = absl::StrSplit(line, '\'');
    const std::vector<std::string> words = absl::StrSplit(parts.at(0), ' ', absl::SkipEmpty());
    const std::vector<std::string> type = absl::StrSplit(parts.at(1), absl::ByAnyChar("()"));
    Declaration& declaration = declarations.emplace_back(Declaration{.name = words.back()});
    if (type.at(1) != "void") declaration.parameter_types = absl::StrSplit(type.at(1), ", ");
    // Clang's header has some of these write to a read-only image.
    if (declaration.name.starts_with("intel_sub_group_block_write")) {
      absl::StrReplaceAll({{"read_only", "write_only"}}, &declaration.parameter_types[0]);
    }
  }
  return declarations;
}

// Images are arguments of the kernel. Other arguments are variables that hold nothing.
std::string KernelCalling(std::span<const Declaration> declarations, size_t number) {
  std::vector<std::string> parameters = {"sampler_t sampler"};
  std::string body;
  for (const Declaration& declaration : declarations) {
    if (declaration.name == "printf") continue;  // It needs a literal, and has one overload.
    std::vector<std::string> arguments;
    body += "{ ";
    for (const std::string& spelling : declaration.parameter_types) {
      const std::string type = absl::StrReplaceAll(spelling, {{"__private __", "__"}});
      if (type == "sampler_t") {
        arguments.emplace_back("sampler");
      } else if (absl::StrContains(type, " image")) {
        arguments.push_back(absl::StrCat("image", parameters.size()));
        parameters.push_back(absl::StrCat(type, " ", arguments.back()));
      } else {
        arguments.push_back(absl::StrCat("value", arguments.size()));
        absl::StrAppend(&body, type, " ", arguments.back(), "; ");
      }
    }
    absl::StrAppend(&body, declaration.name, "(", absl::StrJoin(arguments, ", "), "); }\n");
  }
  return absl::StrCat("kernel void k", number, "(", absl::StrJoin(parameters, ", "), ") {\n", body,
                      "}\n");
}

program::BuildReply Lower(std::span<const Declaration> declarations, const std::string& standard) {
  constexpr size_t kCallsPerKernel = 100;
  std::string source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
  for (size_t first = 0; first < declarations.size(); first += kCallsPerKernel) {
    const size_t count = std::min(kCallsPerKernel, declarations.size() - first);
    source += KernelCalling(declarations.subspan(first, count), first);
  }
  return BuildSource(source, "-w -cl-opt-disable -cl-std=" + standard, Output::kLowered, kTarget);
}

TEST(Overloads, AllOfOpenClC12Link) {
  const std::vector<Declaration> declarations = Declarations({1, 2});
  ASSERT_GT(declarations.size(), 10000);
  const program::BuildReply reply = Lower(declarations, "CL1.2");
  EXPECT_EQ(reply.outcome, program::BuildOutcome::kSuccess) << reply.log;
}

TEST(Overloads, AllOfOpenClC30Link) {
  const std::vector<Declaration> declarations = Declarations({3, 0});
  ASSERT_GT(declarations.size(), 10000);
  const program::BuildReply reply = Lower(declarations, "CL3.0");
  EXPECT_EQ(reply.outcome, program::BuildOutcome::kSuccess) << reply.log;
}

TEST(Overloads, AnUnusedCallOfAMissingOneFails) {
  const Declaration missing[] = {{"missing", {"__private float4"}}};
  const program::BuildReply reply = BuildSource(
      "float4 __attribute__((overloadable, const)) missing(float4);\n" + KernelCalling(missing, 0),
      "-w -cl-opt-disable", Output::kLowered);
  EXPECT_TRUE(absl::StrContains(reply.log, "undefined function 'missing(")) << reply.log;
}

}  // namespace
}  // namespace cruller::backend
