#include "tools/cli/run/findings.h"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/diagnostics.h"
#include "support/version.h"

namespace cruller::cli {
namespace {

struct Kind {
  const char* name;
  const char* meaning;
};

constexpr Kind kKinds[] = {
    {"out-of-bounds", "An access outside its buffer, variable or image"},
    {"misaligned", "An access that lacks the alignment that it needs"},
    {"async-copy", "An asynchronous copy or a wait that breaks the rules for them"},
    {"race", "Unordered accesses by two work-items, of which one writes"},
    {"undefined", "A store, an address or a branch that depends on a value that was never written"},
    {"forbidden", "An access that the buffer's flags forbid"},
    {"mapped", "An access to memory that the host has mapped"},
    {"barrier", "A barrier that only some of a group's work-items reach"},
    {"fault", "Any other fault of a kernel"},
};

bool Matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

Json PlaceAsJson(const SourcePlace& place) {
  return place.line == 0 ? Json() : Json{{"file", place.file}, {"line", place.line}};
}

std::string UriOf(const std::string& path) {
  std::string uri;
  for (const unsigned char each : path) {
    const bool is_plain = absl::ascii_isalnum(each) || absl::StrContains("/._-", each);
    uri += is_plain ? std::string(1, each) : absl::StrCat("%", absl::Hex(each, absl::kZeroPad2));
  }
  return uri;
}

Json LocationsOf(const SourcePlace& place) {
  if (place.line == 0) return Json::array();
  const Json physical = {{"artifactLocation", {{"uri", UriOf(place.file)}}},
                         {"region", {{"startLine", place.line}}}};
  return Json::array({Json{{"physicalLocation", physical}}});
}

}  // namespace

absl::Status Findings::ReadSuppressions(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const absl::string_view text = absl::StripPrefix(line, "\xEF\xBB\xBF");
    const std::vector<std::string> words =
        absl::StrSplit(text.substr(0, text.find('#')), absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty()) continue;
    const auto is_named = [&](const Kind& kind) { return Matches(words[0], kind.name); };
    if (words.size() > 3 || std::ranges::none_of(kKinds, is_named)) {
      return absl::InvalidArgumentError(absl::StrCat(
          path.string(), ":", number, ": a line is a kind of finding, a kernel, and FILE:LINE"));
    }
    Suppression& suppression = suppressions_.emplace_back(Suppression{words[0]});
    if (words.size() > 1) suppression.kernel = words[1];
    if (words.size() > 2) suppression.place = words[2];
  }
  if (file.eof()) return absl::OkStatus();
  return absl::UnavailableError("cannot read " + path.string());
}

bool Findings::IsSuppressed(const Finding& finding) const {
  return std::ranges::any_of(suppressions_, [&](const Suppression& each) {
    const auto is_at = [&](const SourcePlace& place) {
      return Matches(each.place, absl::StrCat(place.file, ":", place.line));
    };
    return Matches(each.kind, finding.kind) && Matches(each.kernel, finding.kernel) &&
           (is_at(finding.place) || (finding.other_place.line != 0 && is_at(finding.other_place)));
  });
}

void Findings::Add(const Finding& finding) {
  if (!seen_.insert(FormatRecord(WithoutDetails(finding))).second || IsSuppressed(finding)) return;
  findings_.push_back(finding);
  Say(finding.message);
}

Json Findings::AsJson() const {
  Json list = Json::array();
  for (const Finding& finding : findings_) {
    list.push_back({{"kind", finding.kind},
                    {"kernel", finding.kernel},
                    {"place", PlaceAsJson(finding.place)},
                    {"other_place", PlaceAsJson(finding.other_place)},
                    {"message", finding.message}});
  }
  return {{"findings", list}, {"suppressed", suppressed_count()}};
}

Json Findings::AsSarif() const {
  Json rules = Json::array(), results = Json::array();
  for (const auto& [name, meaning] : kKinds) {
    rules.push_back({{"id", name}, {"shortDescription", {{"text", meaning}}}});
  }
  for (const Finding& finding : findings_) {
    results.push_back({{"ruleId", finding.kind},
                       {"level", "error"},
                       {"message", {{"text", finding.message}}},
                       {"locations", LocationsOf(finding.place)},
                       {"relatedLocations", LocationsOf(finding.other_place)}});
  }
  const Json driver = {{"name", "Cruller"}, {"version", kVersion}, {"rules", rules}};
  const Json run = {{"tool", {{"driver", driver}}}, {"results", results}};
  return {{"version", "2.1.0"}, {"runs", Json::array({run})}};
}

}  // namespace cruller::cli
