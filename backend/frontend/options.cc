#include "backend/frontend/options.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"

namespace cruller::frontend {
namespace {

enum Stages { kCompiling = 1, kLinking = 2, kBoth = kCompiling | kLinking };

enum class Action {
  kForward,
  kIgnore,  // A permission or a hint that the compiler does not take up.
  kLineTables,
  kDisableOptimization,
  kArgumentInfo,
  kCreateLibrary,
};

struct Flag {
  llvm::StringLiteral name;
  Stages stages;
  Action action;
};

constexpr Flag kFlags[] = {
    {"-Werror", kCompiling, Action::kForward},
    {"-cl-denorms-are-zero", kBoth, Action::kIgnore},
    {"-cl-fast-relaxed-math", kBoth, Action::kForward},
    {"-cl-finite-math-only", kBoth, Action::kForward},
    {"-cl-fp32-correctly-rounded-divide-sqrt", kCompiling, Action::kForward},
    {"-cl-kernel-arg-info", kCompiling, Action::kArgumentInfo},
    {"-cl-mad-enable", kCompiling, Action::kForward},
    {"-cl-no-signed-zeroes", kBoth, Action::kIgnore},
    {"-cl-no-signed-zeros", kBoth, Action::kForward},
    {"-cl-no-subgroup-ifp", kBoth, Action::kIgnore},
    {"-cl-opt-disable", kCompiling, Action::kDisableOptimization},
    {"-cl-single-precision-constant", kCompiling, Action::kForward},
    {"-cl-strict-aliasing", kCompiling, Action::kIgnore},
    {"-cl-uniform-work-group-size", kCompiling, Action::kForward},
    {"-cl-unsafe-math-optimizations", kBoth, Action::kForward},
    {"-create-library", kLinking, Action::kCreateLibrary},
    {"-enable-link-options", kLinking, Action::kIgnore},
    {"-g", kCompiling, Action::kLineTables},
    {"-w", kCompiling, Action::kForward},
};

struct Standard {
  llvm::StringLiteral name;
  program::LanguageVersion version;
};

constexpr Standard kStandards[] = {
    {"CL1.0", {1, 0}}, {"CL1.1", {1, 1}}, {"CL1.2", {1, 2}}, {"CL2.0", {2, 0}}, {"CL3.0", {3, 0}},
};

absl::Status Invalid(const llvm::Twine& message) {
  return absl::InvalidArgumentError(("error: " + message).str());
}

bool ApplyFlag(llvm::StringRef word, Stage stage, Options& options) {
  const Flag* flag = llvm::find_if(kFlags, [&](const Flag& each) { return each.name == word; });
  if (flag == std::end(kFlags)) return false;
  if ((flag->stages & (stage == Stage::kCompile ? kCompiling : kLinking)) == 0) return false;
  switch (flag->action) {
    case Action::kForward:
      options.clang_arguments.push_back(word.str());
      break;
    case Action::kIgnore:
      break;
    case Action::kLineTables:
      // Clang would shorten the files' names by what they share with the current directory.
      options.clang_arguments.insert(
          options.clang_arguments.end(),
          {"-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=."});
      break;
    case Action::kDisableOptimization:
      options.optimize = false;
      break;
    case Action::kArgumentInfo:
      options.argument_info = true;
      break;
    case Action::kCreateLibrary:
      options.create_library = true;
      break;
  }
  return true;
}

bool ApplySetting(llvm::StringRef word, Stage stage, Options& options) {
  const auto [name, value] = word.split('=');
  if (name == "-cruller-simd-width") {
    return !value.getAsInteger(10, options.simd_width) &&
           (options.simd_width == 8 || options.simd_width == 16);
  }
  if (name == "-cruller-registers") {
    return !value.getAsInteger(10, options.register_count) && options.register_count <= 128;
  }
  if (name != "-cl-std" || stage != Stage::kCompile) return false;
  for (const Standard& standard : kStandards) {
    if (standard.name != value) continue;
    options.version = standard.version;
    return true;
  }
  return false;
}

// Programs choose these by the device's vendor, and they only tune that vendor's compiler.
bool IsVendorTuning(llvm::StringRef word) {
  return word.starts_with("-cl-intel-") || word.starts_with("-cl-nv-");
}

bool IsPreprocessorOption(llvm::StringRef word) {
  return word.starts_with("-D") || word.starts_with("-U") || word.starts_with("-I");
}

}  // namespace

std::vector<std::string> LanguageArguments(program::LanguageVersion version,
                                           program::Target target) {
  std::vector<std::string> arguments = {
      absl::StrFormat("-cl-std=CL%d.%d", version.major_version, version.minor_version),
      // With these defined, Clang's header claims every extension that it knows.
      "-U__SPIR__",
      "-U__SPIR64__",
      "-D__OPENCL_VERSION__=300",
      "-D__IMAGE_SUPPORT__=1",
  };
  std::string extensions = "-cl-ext=-all";
  const auto enable = [&](std::string_view name) {
    extensions.append(",+").append(name);
    // Clang leaves some names to its header, and ignores them in -cl-ext.
    if (version.major_version > 1 || version.minor_version >= 2) {
      arguments.push_back(absl::StrFormat("-D%s=1", name));
    }
  };
  for (std::string_view name : program::LanguageExtensions(target)) enable(name);
  for (std::string_view name : program::kLanguageFeatures) {
    // Those of the dot product come with their extension.
    if (version.major_version >= 3 || name.starts_with("__opencl_c_integer_dot")) enable(name);
  }
  arguments.push_back(extensions);
  return arguments;
}

absl::StatusOr<Options> ParseOptions(std::string_view text, Stage stage) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> tokens;
  llvm::cl::TokenizeGNUCommandLine(text, saver, tokens);
  const std::vector<llvm::StringRef> words(tokens.begin(), tokens.end());

  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const llvm::StringRef word = words[i];
    if (stage == Stage::kCompile && IsPreprocessorOption(word)) {
      llvm::StringRef value = word.drop_front(2);
      if (value.empty() && i + 1 < words.size()) value = words[++i];
      if (value.empty()) return Invalid("option '" + word + "' needs a value");
      options.clang_arguments.push_back(word.take_front(2).str());
      options.clang_arguments.push_back(value.str());
    } else if (!ApplyFlag(word, stage, options) && !ApplySetting(word, stage, options) &&
               !IsVendorTuning(word)) {
      return Invalid("invalid option '" + word + "'");
    }
  }
  if (llvm::is_contained(words, "-enable-link-options") && !options.create_library) {
    return Invalid("option '-enable-link-options' needs '-create-library'");
  }
  return options;
}

}  // namespace cruller::frontend
