#include "tools/cli/command.h"

#include <getopt.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "simulator/library.h"

namespace cruller::cli {

absl::StatusOr<Arguments> Parse(const Command& command, std::vector<char*> words) {
  constexpr int kOperand = 1, kFirstLongOption = 256;
  std::vector<Option> known = command.options;
  known.push_back({"help", false, 'h'});
  std::string letters = "-:";  // Keep the words' order, and print nothing.
  std::vector<option> names;
  for (const Option& one : known) {
    const int code = one.letter ? one.letter : kFirstLongOption + names.size();
    names.push_back({one.name, one.takes_value ? required_argument : no_argument, nullptr, code});
    if (one.letter) letters += std::string{one.letter} + (one.takes_value ? ":" : "");
  }
  names.emplace_back();

  Arguments arguments;
  optind = 0;
  for (int code; (code = getopt_long(words.size(), words.data(), letters.c_str(), names.data(),
                                     nullptr)) != -1;) {
    if (code == kOperand && command.passing == Command::kPassesOnOperands) {
      --optind;
      break;
    }
    if (code == kOperand) {
      arguments.operands.push_back(optarg);
    } else if (const auto found = std::ranges::find(names, code, &option::val);
               found != names.end()) {
      arguments.options[found->name] = optarg ? optarg : "";
    } else if (code == ':') {
      return absl::InvalidArgumentError(absl::StrCat(words[optind - 1], " needs a value"));
    } else {
      const bool is_letter = optopt != 0 && optopt < kFirstLongOption;
      return absl::InvalidArgumentError(absl::StrCat(
          "unknown option ", is_letter ? std::string{'-', char(optopt)} : words[optind - 1],
          command.passing == Command::kPassesOnAfterDashes ? "; build options go after '--'" : ""));
    }
  }
  auto& rest =
      command.passing == Command::kPassesNothingOn ? arguments.operands : arguments.passed_on;
  rest.insert(rest.end(), words.begin() + optind, words.end());
  if (arguments.operands.size() <= command.max_operands) return arguments;
  return absl::InvalidArgumentError(
      absl::StrCat("unexpected '", arguments.operands[command.max_operands], "'"));
}

std::filesystem::path OwnFile(const std::string& relative_path) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         relative_path;
}

bool SimulatorIsInstalled() { return exists(OwnFile(simulator::kLibraryPath)); }

bool SimulatorIsOnlyOnRequest() {
  return SimulatorIsInstalled() && !exists(OwnFile(simulator::kDefaultMarkerPath));
}

absl::Status UseOwnDriver(const std::string& devices) {
  for (const absl::string_view kind : absl::StrSplit(devices, ',', absl::SkipEmpty())) {
    if (kind == "i915" || kind == "cuda" || kind == "sim") continue;
    return absl::InvalidArgumentError(absl::StrCat("'", kind, "' is not i915, cuda or sim"));
  }
  if (!devices.empty()) setenv("CRULLER_DEVICES", devices.c_str(), 1);
  const char* const chosen = std::getenv("CRULLER_DEVICES");
  if ((chosen == nullptr || *chosen == '\0') && SimulatorIsOnlyOnRequest()) {
    setenv("CRULLER_DEVICES", "any", 1);
  }
  const std::filesystem::path driver = OwnFile("driver/libcruller.so");
  if (!exists(driver)) return absl::NotFoundError(driver.string() + " is missing");
  // ocl-icd loads the library that the first names. Khronos's loader loads the second, and finds no
  // others because the first is not a folder.
  setenv("OCL_ICD_VENDORS", driver.c_str(), 1);
  setenv("OCL_ICD_FILENAMES", driver.c_str(), 1);
  return absl::OkStatus();
}

absl::Status WriteFile(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream file(path, std::ios::binary);
  if (file << bytes << std::flush) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot write ", path.string(), ": ", std::strerror(errno)));
}

}  // namespace cruller::cli
