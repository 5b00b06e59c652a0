#include "tools/cli/run/profile.h"

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace cruller::cli {
namespace {

constexpr size_t kLinesInText = 10;
// Lines that cost nothing are shown where they lie this near to one that does.
constexpr uint64_t kContextLines = 8;

constexpr char kPageStart[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<title>Cruller's profile</title>
<style>
  body { font-family: sans-serif; color-scheme: light dark }
  table { border-collapse: collapse; font-family: monospace }
  td, th { padding: 0 .6em; text-align: right; white-space: pre }
  td:last-child, th:last-child { text-align: left }
  tr { background: rgb(255 96 0 / calc(var(--share, 0) * 0.6)) }
</style>
<h1>Cruller's profile</h1>
<p>These are counts on the simulator, and not times.</p>
)";

void Accumulate(LineCost& sum, const LineCost& cost) {
  sum.kernel = cost.kernel;
  sum.place = cost.place;
  sum.source_id = cost.source_id;
  sum.issue_cycles += cost.issue_cycles;
  sum.cache_lines += cost.cache_lines;
  sum.spill_bytes += cost.spill_bytes;
  sum.lanes += cost.lanes;
  sum.idle_lanes += cost.idle_lanes;
}

double IdlePercent(const LineCost& cost) {
  return cost.lanes == 0 ? 0 : 100.0 * cost.idle_lanes / cost.lanes;
}

std::string Columns(const LineCost& cost) {
  return absl::StrFormat("%14d%13d%13d%11.0f%%  ", cost.issue_cycles, cost.cache_lines,
                         cost.spill_bytes, IdlePercent(cost));
}

std::string Escape(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string Row(const LineCost& cost, uint64_t total_cycles, const std::string& line,
                const std::string& source) {
  return absl::StrFormat("<tr style=\"--share: %.3f\"><td>%d<td>%d<td>%d<td>%.0f%%<td>%s<td>%s\n",
                         1.0 * cost.issue_cycles / std::max<uint64_t>(total_cycles, 1),
                         cost.issue_cycles, cost.cache_lines, cost.spill_bytes, IdlePercent(cost),
                         line, Escape(source));
}

}  // namespace

void Profile::Add(const LineCost& cost) {
  Kernel& kernel = kernels_[cost.kernel];
  Accumulate(kernel.total, cost);
  Accumulate(kernel.lines[{cost.source_id, cost.place.file, cost.place.line}], cost);
}

void Profile::Add(const SourceText& source) {
  sources_[source.id] =
      absl::StrSplit(absl::StrReplaceAll(source.text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
}

std::vector<const Profile::Kernel*> Profile::DearestFirst() const {
  std::vector<const Kernel*> kernels;
  for (const auto& [name, kernel] : kernels_) kernels.push_back(&kernel);
  std::ranges::sort(kernels, std::greater(),
                    [](const Kernel* kernel) { return kernel->total.issue_cycles; });
  return kernels;
}

std::string Profile::SourceOf(const std::string& id, uint64_t line) const {
  const auto source = sources_.find(id);
  const bool is_known = source != sources_.end() && line - 1 < source->second.size();
  return is_known ? source->second[line - 1] : "";
}

std::string Profile::AsText() const {
  std::string text = "  issue cycles  cache lines  spill bytes  idle lanes\n";
  for (const Kernel* kernel : DearestFirst()) {
    absl::StrAppend(&text, Columns(kernel->total), "kernel '", kernel->total.kernel, "'\n");
    std::vector<LineCost> lines;
    for (const auto& [key, cost] : kernel->lines) lines.push_back(cost);
    std::ranges::sort(lines, std::greater(), &LineCost::issue_cycles);
    lines.resize(std::min(lines.size(), kLinesInText));
    for (const LineCost& cost : lines) {
      const auto& [file, line] = cost.place;
      absl::StrAppend(
          &text, Columns(cost), "  ", line == 0 ? "(no line)" : absl::StrCat(file, ":", line), "  ",
          absl::StripAsciiWhitespace(SourceOf(cost.source_id, line)).substr(0, 60), "\n");
    }
  }
  return text;
}

std::string Profile::AsHtml() const {
  std::string page = kPageStart;
  for (const Kernel* kernel : DearestFirst()) {
    const uint64_t total_cycles = kernel->total.issue_cycles;
    absl::StrAppend(
        &page, "<h2>", Escape(kernel->total.kernel), "</h2>\n<table>\n",
        "<tr><th>Issue cycles<th>Cache lines<th>Spill bytes<th>Idle lanes<th>Line<th>Source\n",
        Row(kernel->total, UINT64_MAX, "", "(all)"));
    const LineCost* last = nullptr;
    for (const auto& [key, cost] : kernel->lines) {
      const auto& [id, file, line] = key;
      const bool continues = last && last->source_id == id && last->place.file == file;
      if (!continues && line != 0) absl::StrAppend(&page, "<tr><th colspan=6>", Escape(file), "\n");
      const uint64_t first =
          std::max(continues ? last->place.line + 1 : 1, line - std::min(line, kContextLines));
      for (uint64_t idle = first; idle < line; ++idle) {
        absl::StrAppend(&page, "<tr><td><td><td><td><td>", idle, "<td>", Escape(SourceOf(id, idle)),
                        "\n");
      }
      page += line == 0 ? Row(cost, total_cycles, "", "(no line)")
                        : Row(cost, total_cycles, absl::StrCat(line), SourceOf(id, line));
      last = &cost;
    }
    page += "</table>\n";
  }
  return page;
}

}  // namespace cruller::cli
