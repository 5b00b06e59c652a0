// Any text as build options. Clang must get only options of ours, and a refusal must say why.
#include <cstdlib>

#include "backend/frontend/options.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace cruller::frontend;
  for (const Stage stage : {Stage::kCompile, Stage::kLink}) {
    const absl::StatusOr<Options> options = ParseOptions({data, size}, stage);
    if (!options.ok()) {
      if (options.status().message().empty()) std::abort();
      continue;
    }
    const std::vector<std::string>& words = options->clang_arguments;
    for (size_t i = 0; i < words.size(); ++i) {
      const bool has_value = words[i] == "-D" || words[i] == "-U" || words[i] == "-I";
      if (has_value ? ++i == words.size() : !words[i].starts_with('-')) std::abort();
    }
  }
  return 0;
}
