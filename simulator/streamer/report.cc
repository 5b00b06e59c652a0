// Keeps the simulator's counters and writes them out.
#include "simulator/streamer/report.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "support/diagnostics.h"

namespace cruller::simulator {
namespace {

// A wide field holds an address, a size or a count, whose exact value says nothing new.
bool ChoosesBehaviour(const hardware::Field& field) {
  constexpr uint64_t kLargestChoice = 7;
  return field.placement.max_stored() <= kLargestChoice || absl::EndsWith(field.name, "format") ||
         absl::EndsWith(field.name, "mocs") || absl::EndsWith(field.name, "_ways");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Report>> Report::Create(const std::string& path) {
  const std::string expanded = ExpandPath(path);
  auto report = std::make_unique<Report>();
  report->file_.reset(std::fopen(expanded.c_str(), "we"));
  if (report->file_ == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("CRULLER_SIM_REPORT: cannot write ", expanded, ": ", std::strerror(errno)));
  }
  for (const char* name : {"batches", "bytes_written", "dispatches", "faults", "threads"}) {
    report->Add(name, 0);
  }
  report->Write();
  return report;
}

void Report::Add(std::string name, uint64_t amount) {
  std::replace(name.begin(), name.end(), ' ', '_');
  counters_[std::move(name)] += amount;
  changed_ = true;
}

void Report::AddForm(std::string name) {
  std::replace(name.begin(), name.end(), ' ', '_');
  const auto [form, is_new] = forms_.insert(std::move(name));
  if (!is_new) return;
  absl::StrAppend(&unwritten_forms_, *form, " 1\n");
  changed_ = true;
}

void Report::AddFields(const hardware::Layout& layout, const void* packed) {
  std::vector<uint32_t> dwords(layout.dwords);
  std::memcpy(dwords.data(), packed, dwords.size() * sizeof(uint32_t));
  for (const hardware::Field& field : layout.fields) {
    const uint64_t value = field.placement.Read(dwords.data());
    const bool least = value == field.placement.Decode(0);
    // Being first in a heap is an accident of allocation.
    if (least && absl::EndsWith(field.name, "_offset") && !ChoosesBehaviour(field)) continue;
    const std::string shown = least || ChoosesBehaviour(field) ? absl::StrCat(value) : "more";
    Add(absl::StrCat("field:", layout.name, ".", field.name, "=", shown));
  }
}

void Report::Write() {
  if (!changed_) return;
  std::string text = unwritten_forms_;
  for (const auto& [name, value] : counters_) absl::StrAppend(&text, name, " ", value, "\n");
  // Counters only grow, so the new text covers the old, and a reader never finds the file empty.
  changed_ = pwrite(fileno(file_.get()), text.data(), text.size(), written_form_bytes_) !=
             std::ssize(text);
  if (changed_) return;
  written_form_bytes_ += std::ssize(unwritten_forms_);
  unwritten_forms_.clear();
}

}  // namespace cruller::simulator
