#include "driver/i915/checks/checks.h"

#include <functional>
#include <map>

#include "support/diagnostics.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

const char* FindingsFile() {
  static const char* const path = RecordFile(kFindingsVariable);
  return path;
}

const char* ProfileFile() {
  static const char* const path = RecordFile(kProfileVariable);
  return path;
}

std::string FormatCosts(const CheckedWalker& walker,
                        const std::vector<hardware::InstructionCost>& costs,
                        Checks::Reported& reported) {
  const program::Kernel& kernel = walker.kernel();
  std::map<std::pair<uint32_t, uint32_t>, LineCost> by_line;
  for (const hardware::InstructionCost& cost : costs) {
    const program::SourceLine* line = walker.LineAt(cost.code_offset_bytes);
    LineCost& sum = by_line[line ? std::pair(line->file, line->line) : std::pair(0U, 0U)];
    sum.place = walker.PlaceAt(cost.code_offset_bytes);
    sum.issue_cycles += cost.issue_cycles;
    sum.cache_lines += cost.cache_lines;
    sum.spill_bytes += cost.spill_bytes;
    sum.lanes += cost.lanes;
    sum.idle_lanes += cost.idle_lanes;
  }
  std::string text;
  std::vector<std::string> source_ids;
  for (const std::string& source : kernel.source_texts) {
    const std::string& id =
        source_ids.emplace_back(FormatText("%016x", std::hash<std::string>()(source)));
    if (reported.insert(id).second) text += FormatRecord(SourceText{id, source});
  }
  for (auto& [key, sum] : by_line) {
    sum.kernel = kernel.name;
    if (key.second != 0 && key.first < source_ids.size()) sum.source_id = source_ids[key.first];
    text += FormatRecord(sum);
  }
  return text;
}

}  // namespace

bool Checks::AreWanted(const hardware::RenderNode& node) {
  return node.ChecksAccesses() || ProfileFile() != nullptr;
}

void Checks::SetWalker(size_t place, const hal::Dispatch& dispatch, const hal::Launch& launch) {
  walkers_.resize(place + 1);
  shared_->walkers.resize(place + 1);
  const CheckedWalker& walker = walkers_[place].emplace(dispatch, launch);
  hardware::WalkerChecks& checks = shared_->walkers[place] = {};
  if (!dispatch.is_user_kernel) return;
  if (checks_accesses_) checks.bounds = walker.bounds();
  checks.goes_on_after_findings = FindingsFile() != nullptr;
  checks.wants_costs = ProfileFile() != nullptr;
}

std::optional<Finding> Checks::Fault() const {
  if (shared_->fault.empty()) return std::nullopt;
  if (!shared_->faulting_walker) return Finding{.kind = "fault", .message = shared_->fault};
  const CheckedWalker& walker = *walkers_[*shared_->faulting_walker];
  if (shared_->thread_fault) return walker.Describe(*shared_->thread_fault, shared_->fault);
  const std::string& name = walker.kernel().name;
  return Finding{.kind = "fault",
                 .kernel = name,
                 .message = FormatText("kernel '%s': %s", name, shared_->fault)};
}

void Checks::Record(Reported& reported) const try {
  std::string findings, costs;
  const auto add = [&](const Finding& finding) {
    std::string record = FormatRecord(finding);
    if (reported.insert(FormatRecord(WithoutDetails(finding))).second) findings += record;
  };
  for (size_t i = 0; i < walkers_.size(); ++i) {
    const hardware::WalkerChecks& checks = shared_->walkers[i];
    for (const hardware::ThreadFault& each : checks.findings) add(walkers_[i]->Describe(each, ""));
    if (!checks.costs.empty()) costs += FormatCosts(*walkers_[i], checks.costs, reported);
  }
  if (const std::optional<Finding> fault = Fault(); fault && FindingsFile()) add(*fault);
  if (!findings.empty()) AppendRecords(FindingsFile(), findings);
  if (!costs.empty()) AppendRecords(ProfileFile(), costs);
} catch (const std::bad_alloc&) {
  Say("there is no memory to record findings or costs");
}

std::string Checks::Explain() const {
  const std::optional<Finding> fault = Fault();
  if (!fault) return "";
  // The user asked for checks, and few programs give their context a callback.
  if (FindingsFile() == nullptr) Say(fault->message);
  return fault->message;
}

}  // namespace cruller::i915
