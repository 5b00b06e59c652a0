// The options of clBuildProgram, clCompileProgram and clLinkProgram.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/frontend/annotations.h"
#include "backend/program/language.h"

namespace cruller::frontend {

enum class Stage { kCompile, kLink };

struct Options {
  program::LanguageVersion version = {1, 2};
  std::vector<std::string> clang_arguments;  // The options that Clang implements.
  std::string source_name;                   // For the log and line tables. May be empty.
  bool optimize = true;
  bool argument_info = false;
  bool create_library = false;
  std::map<Setting, uint32_t> settings;

  // For tests of the Gen back end.
  uint32_t simd_width = 0;  // 0 leaves the choice to it.
  uint32_t register_count = 128;
};

// The arguments that make Clang accept a version of the language, with our extensions and features.
std::vector<std::string> LanguageArguments(program::LanguageVersion version,
                                           program::Target target);

// Splits `text` at white space outside double quotes. The linker takes the compiler's options too,
// since programs give both the same text. An error's message is a line for the build log.
absl::StatusOr<Options> ParseOptions(std::string_view text, Stage stage);

// The text that `ParseOptions` reads as this one word.
std::string QuoteOption(std::string_view word);

}  // namespace cruller::frontend
