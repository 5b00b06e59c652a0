// Reads the simulator's environment variables.
#include "simulator/configuration.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "support/own_folder.h"

namespace cruller::simulator {
namespace {

using Text = absl::string_view;

bool ParsePciId(Text text, Configuration& into) {
  uint32_t id = 0;
  if (!absl::SimpleHexAtoi(text, &id) || id > UINT16_MAX) return false;
  into.pci_id = id;
  return true;
}

bool ParseEngine(Text text, Configuration& into) {
  if (text == "interpreter") into.engine = Configuration::Engine::kInterpreter;
  if (text == "translator") into.engine = Configuration::Engine::kTranslator;
  return text == "auto" || into.engine != Configuration::Engine::kAutomatic;
}

bool ParseLinuxVersion(Text text, Configuration& into) {
  const std::pair<Text, Text> parts = absl::StrSplit(text, '.');
  return absl::SimpleAtoi(parts.first, &into.linux_version.series) &&
         absl::SimpleAtoi(parts.second, &into.linux_version.release);
}

template <double Configuration::* kSeconds>
bool ParseSeconds(Text text, Configuration& into) {
  constexpr double kLongestSeconds = 1e9;
  double& seconds = into.*kSeconds;
  return absl::SimpleAtod(text, &seconds) && seconds >= 0 && seconds <= kLongestSeconds;
}

bool ParseFailure(Text text, Injection& into) {
  const auto count = [&](Text prefix, uint64_t& value) {
    return absl::ConsumePrefix(&text, prefix) && absl::SimpleAtoi(text, &value) && value > 0;
  };
  const auto flag = [&](Text name, bool& value) { return text == name && (value = true); };
  return flag("interrupts", into.interrupts) || flag("no-userptr", into.no_userptr) ||
         flag("missing-node", into.missing_node) || flag("unreadable-node", into.unreadable_node) ||
         count("enomem=", into.enomem_at) || count("hang=", into.hang_at);
}

bool ParseInjection(Text text, Configuration& into) {
  for (Text failure : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    if (!ParseFailure(absl::StripAsciiWhitespace(failure), into.inject)) return false;
  }
  return true;
}

struct Variable {
  const char* name;
  const char* expected;
  bool (*parse)(Text, Configuration&);
};

constexpr Variable kVariables[] = {
    {"CRULLER_CHECK", "0 or 1",
     [](Text text, Configuration& into) { return absl::SimpleAtob(text, &into.check_accesses); }},
    {"CRULLER_SIM_PCI_ID", "a hexadecimal PCI device ID, such as 0x5916", ParsePciId},
    {"CRULLER_SIM_ENGINE", "auto, interpreter or translator", ParseEngine},
    {"CRULLER_SIM_STRICT", "0 or 1",
     [](Text text, Configuration& into) { return absl::SimpleAtob(text, &into.strict); }},
    {"CRULLER_SIM_LINUX", "a kernel version, such as 4.19", ParseLinuxVersion},
    {"CRULLER_SIM_INJECT",
     "a list of enomem=N, hang=N, interrupts, no-userptr, missing-node and unreadable-node",
     ParseInjection},
    {"CRULLER_SIM_TIME_LIMIT", "a number of seconds",
     ParseSeconds<&Configuration::time_limit_seconds>},
    {"CRULLER_SIM_INSTRUCTION_TIME", "a number of seconds",
     ParseSeconds<&Configuration::instruction_seconds>},
    {"CRULLER_SIM_PREEMPT_TIMEOUT_MS", "a whole number of milliseconds",
     [](Text text, Configuration& into) {
       return absl::SimpleAtoi(text, &into.preempt_timeout_ms);
     }},
    {"CRULLER_SIM_REPORT", "a file name",
     [](Text text, Configuration& into) {
       into.report_path = std::string(text);
       return true;
     }},
};

}  // namespace

absl::StatusOr<Configuration> ConfigurationFromEnvironment() {
  Configuration configuration = {.generator_path = OwnFolder() + "/code_generator"};
  for (const Variable& variable : kVariables) {
    // A privileged program must not write a report where its caller says.
    const char* value = secure_getenv(variable.name);
    if (value != nullptr && *value != '\0' && !variable.parse(value, configuration)) {
      return absl::InvalidArgumentError(
          absl::StrCat(variable.name, " is \"", value, "\", but should be ", variable.expected));
    }
  }
  return configuration;
}

}  // namespace cruller::simulator
