#include "backend/frontend/options.h"

#include <utility>

#include "absl/strings/str_format.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/StringSaver.h"
#include "support/status.h"

namespace cruller::frontend {
namespace {

enum class Action {
  kForward,
  kIgnore,  // A permission or a hint that the compiler does not take up.
  kLineTables,
  kEmbedSource,
  kCheck,
  kDisableOptimization,
  kArgumentInfo,
};

struct Flag {
  llvm::StringLiteral name;
  Action action;
};

constexpr Flag kFlags[] = {
    {"-cl-denorms-are-zero", Action::kIgnore},
    {"-cl-fast-relaxed-math", Action::kForward},
    {"-cl-finite-math-only", Action::kForward},
    {"-cl-fp32-correctly-rounded-divide-sqrt", Action::kForward},
    {"-cl-kernel-arg-info", Action::kArgumentInfo},
    {"-cl-mad-enable", Action::kForward},
    {"-cl-no-signed-zeroes", Action::kIgnore},
    {"-cl-no-signed-zeros", Action::kForward},
    {"-cl-no-subgroup-ifp", Action::kIgnore},
    {"-cl-opt-disable", Action::kDisableOptimization},
    {"-cl-single-precision-constant", Action::kForward},
    {"-cl-strict-aliasing", Action::kIgnore},
    {"-cl-uniform-work-group-size", Action::kForward},
    {"-cl-unsafe-math-optimizations", Action::kForward},
    {"-cruller-check", Action::kCheck},
    {"-g", Action::kLineTables},
    {"-gembed-source", Action::kEmbedSource},
    {"-w", Action::kForward},

    // Other drivers' own.
    {"-O0", Action::kDisableOptimization},
    {"-O1", Action::kIgnore},
    {"-O2", Action::kIgnore},
    {"-O3", Action::kIgnore},
    {"-cl-force-global-mem-allocation", Action::kIgnore},
    {"-cl-kernel-debug-enable", Action::kLineTables},
    {"-cl-match-sincospi", Action::kIgnore},
    {"-cl-no-local-to-generic", Action::kIgnore},
    {"-cl-replace-global-offsets-by-zero", Action::kIgnore},
    {"-coverage", Action::kLineTables},
    {"-dump-opt-llvm", Action::kIgnore},
    {"-dwarf-column-info", Action::kIgnore},
    {"-g0", Action::kIgnore},
    {"-gline-tables-only", Action::kLineTables},
    {"-profiler", Action::kIgnore},
    {"-profiling", Action::kLineTables},
    {"-ze-opt-disable", Action::kDisableOptimization},
};

// Programs choose these by the device's vendor, and they only tune that vendor's compiler.
constexpr llvm::StringLiteral kTuningPrefixes[] = {
    "-cl-include-sip-",         "-cl-intel-", "-cl-load-cache-default=", "-cl-nv-",
    "-cl-store-cache-default=", "-ze-",
};
constexpr llvm::StringLiteral kTuningWithValue[] = {
    "-cl-intel-num-thread-per-eu",
    "-cl-intel-reqd-eu-thread-count",
    "-cl-nv-arch",
    "-igc_opts",
};

constexpr llvm::StringLiteral kPreprocessorOptions[] = {"-D", "-I", "-U"};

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

bool ApplyFlag(llvm::StringRef word, Options& options) {
  const Flag* flag = llvm::find_if(kFlags, [&](const Flag& each) { return each.name == word; });
  if (flag == std::end(kFlags)) return false;
  switch (flag->action) {
    case Action::kForward:
      options.clang_arguments.push_back(word.str());
      break;
    case Action::kIgnore:
      break;
    case Action::kCheck:
      options.settings[Setting::kCheck] = 1;
      break;
    case Action::kEmbedSource:
      options.clang_arguments.insert(options.clang_arguments.end(),
                                     {word.str(), "-dwarf-version=5"});
      [[fallthrough]];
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
  }
  return true;
}

bool ApplySetting(llvm::StringRef word, Options& options) {
  const auto [name, value] = word.split('=');
  if (name == "-cruller-simd-width") {
    return !value.getAsInteger(10, options.simd_width) &&
           llvm::is_contained(program::kGenSubGroupSizes, options.simd_width);
  }
  if (name == "-cruller-registers") {
    return !value.getAsInteger(10, options.register_count) && options.register_count <= 128;
  }
  if (name != "-cl-std") return false;
  for (const Standard& standard : kStandards) {
    if (standard.name != value) continue;
    options.version = standard.version;
    return true;
  }
  return false;
}

// NVIDIA's options take their number after an equals sign, or as the next word.
bool ApplyNvidiaSetting(llvm::StringRef word, llvm::ArrayRef<llvm::StringRef>& rest,
                        Options& options) {
  if (word == "-cl-nv-verbose") {
    options.settings[Setting::kVerbose] = 1;
    return true;
  }
  const auto [name, attached] = word.split('=');
  if (name != "-cl-nv-maxrregcount" && name != "-cl-nv-opt-level") return false;
  const bool follows = name == word && !rest.empty();
  uint32_t value = 0;
  if ((follows ? rest.front() : attached).getAsInteger(10, value)) return false;
  if (follows) rest = rest.drop_front();
  options
      .settings[name == "-cl-nv-opt-level" ? Setting::kOptimizationLevel : Setting::kMaxRegisters] =
      value;
  return true;
}

// Applies the option at the front of `words`, and drops it with its value.
absl::Status ApplyOption(llvm::ArrayRef<llvm::StringRef>& words, Options& options) {
  const auto take = [&] { return std::exchange(words, words.drop_front()).front(); };
  const auto starts_with_any = [](llvm::StringRef word, llvm::ArrayRef<llvm::StringLiteral> list) {
    return llvm::any_of(list, [&](llvm::StringRef prefix) { return word.starts_with(prefix); });
  };
  const llvm::StringRef word = take();
  const bool is_tuning_with_value = llvm::is_contained(kTuningWithValue, word);
  const bool value_follows =
      is_tuning_with_value || word == "-s" || llvm::is_contained(kPreprocessorOptions, word);
  if (value_follows && words.empty()) return Invalid("option '" + word + "' needs a value");

  if (starts_with_any(word, kPreprocessorOptions)) {
    options.clang_arguments.push_back(word.take_front(2).str());
    options.clang_arguments.push_back((value_follows ? take() : word.drop_front(2)).str());
  } else if (word == "-s") {
    options.source_name = take();
  } else if (is_tuning_with_value) {
    // That of -igc_opts is a list in single quotes, which may hold spaces.
    size_t quotes = take().count('\'');
    while (quotes % 2 != 0 && !words.empty()) quotes += take().count('\'');
  } else if (word.starts_with("-W") && !word.contains(',')) {
    options.clang_arguments.push_back(word.str());
  } else if (!ApplyFlag(word, options) && !ApplySetting(word, options) &&
             !ApplyNvidiaSetting(word, words, options) && !starts_with_any(word, kTuningPrefixes)) {
    return Invalid("invalid option '" + word + "'");
  }
  return absl::OkStatus();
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
  for (std::string_view name : program::LanguageFeatures(target)) {
    // Some come with their extension.
    if (version.major_version >= 3 || name.starts_with("__opencl_c_integer_dot") ||
        name.starts_with("__opencl_c_ext_"))
      enable(name);
  }
  arguments.push_back(extensions);
  return arguments;
}

absl::StatusOr<Options> ParseOptions(std::string_view text, Stage stage) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<llvm::StringRef> words;
  // Windows's rule is the one that leaves backslashes and single quotes alone.
  llvm::cl::TokenizeWindowsCommandLineNoCopy(text, saver, words);

  Options options;
  bool links_with_options = false;
  for (llvm::ArrayRef<llvm::StringRef> rest = words; !rest.empty();) {
    if (stage == Stage::kLink && rest.front() == "-create-library") {
      options.create_library = true;
    } else if (stage == Stage::kLink && rest.front() == "-enable-link-options") {
      links_with_options = true;
    } else if (!rest.front().empty()) {
      RETURN_IF_ERROR(ApplyOption(rest, options));
      continue;
    }
    rest = rest.drop_front();
  }
  if (links_with_options && !options.create_library) {
    return Invalid("option '-enable-link-options' needs '-create-library'");
  }
  return options;
}

std::string QuoteOption(std::string_view word) {
  std::string text = "\"";
  size_t backslashes = 0;  // They are doubled before a quote.
  for (const char character : word) {
    if (character == '"') text.append(backslashes + 1, '\\');
    backslashes = character == '\\' ? backslashes + 1 : 0;
    text += character;
  }
  return text.append(backslashes, '\\') + '"';
}

}  // namespace cruller::frontend
