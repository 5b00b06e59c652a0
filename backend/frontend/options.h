// The options of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/program/language.h"

namespace cruller::frontend {

enum class Stage { kCompile, kLink };

struct Options {
  program::LanguageVersion version = {1, 2};
  std::vector<std::string> clang_arguments;  // The options that Clang implements.
  bool optimize = true;
  bool argument_info = false;
  bool create_library = false;

  // For tests of the Gen back end.
  uint32_t simd_width = 0;  // 0 leaves the choice to it.
  uint32_t register_count = 128;
};

// The arguments that make Clang accept a version of the language, with our extensions and features.
std::vector<std::string> LanguageArguments(program::LanguageVersion version,
                                           program::Target target);

// Splits `text` as a shell would. An error's message is a line for the build log.
absl::StatusOr<Options> ParseOptions(std::string_view text, Stage stage);

}  // namespace cruller::frontend
