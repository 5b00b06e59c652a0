#include "support/checks/records.h"

#include <cstdlib>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "support/diagnostics.h"

namespace cruller {
namespace {

constexpr absl::string_view kTags[] = {"finding", "cost", "source"};

void Fields(Finding& r, const auto& visit) {
  visit(r.kind, r.kernel, r.place.file, r.place.line, r.other_place.file, r.other_place.line,
        r.message);
}

void Fields(LineCost& r, const auto& visit) {
  visit(r.kernel, r.place.file, r.place.line, r.source_id, r.issue_cycles, r.cache_lines,
        r.spill_bytes, r.lanes, r.idle_lanes);
}

void Fields(SourceText& r, const auto& visit) { visit(r.id, r.text); }

bool Read(absl::string_view text, std::string& field) { return absl::CUnescape(text, &field); }
bool Read(absl::string_view text, uint64_t& field) { return absl::SimpleAtoi(text, &field); }

}  // namespace

Finding WithoutDetails(Finding finding) {
  finding.message.clear();
  if (finding.other_place.line > finding.place.line) std::swap(finding.place, finding.other_place);
  return finding;
}

std::string FormatRecord(Record record) {
  std::string line(kTags[record.index()]);
  const auto write = [&](const auto&... fields) {
    (absl::StrAppend(&line, "\t", absl::Utf8SafeCEscape(absl::StrCat(fields))), ...);
  };
  std::visit([&](auto& each) { Fields(each, write); }, record);
  return line + "\n";
}

std::optional<Record> ParseRecord(absl::string_view line) {
  const std::vector<absl::string_view> texts = absl::StrSplit(line, '\t');
  for (Record record : {Record(Finding{}), Record(LineCost{}), Record(SourceText{})}) {
    if (texts[0] != kTags[record.index()]) continue;
    bool is_whole = false;
    const auto read = [&](auto&... fields) {
      size_t next = 1;
      is_whole = texts.size() == 1 + sizeof...(fields) && (Read(texts[next++], fields) && ...);
    };
    std::visit([&](auto& each) { Fields(each, read); }, record);
    if (is_whole) return record;
  }
  return std::nullopt;
}

const char* RecordFile(const char* variable) {
  const char* const path = secure_getenv(variable);
  return path != nullptr && *path != '\0' ? path : nullptr;
}

void AppendRecords(const char* path, absl::string_view lines) {
  const absl::Status status = WriteTo(path, lines, DumpMode::kAppend);
  if (!status.ok()) Say(status.ToString());
}

}  // namespace cruller
