#include "driver/core/queue/work.h"

#include <algorithm>

#include "support/status.h"

namespace cruller::core {

void Work::AddUse(Memory& memory, const Position& position, const blit::Region& region,
                  Access access) {
  AddUse(memory, access.may_write);
  AddAccess(memory.poison(), memory.FootprintOf(position, region), access);
  accesses_.back().written = memory.written();
}

void Work::NoteReplacedBytes() const {
  for (const PlacedAccess& each : accesses_) {
    if (each.written == nullptr || !each.access.replaces) continue;
    ForEachRun(each.footprint,
               [&](uint64_t begin, uint64_t end) { each.written->Add(begin, end); });
  }
}

void Work::AddPart(const Work& part) {
  for (const Use& use : part.uses_) {
    const auto known = std::ranges::find(uses_, use.memory, &Use::memory);
    (known == uses_.end() ? uses_.emplace_back(use) : *known).writes |= use.writes;
  }
  for (const PlacedAccess& added : part.accesses_) {
    const auto known = std::ranges::find_if(accesses_, [&](const PlacedAccess& each) {
      return each.poison == added.poison && each.footprint == added.footprint;
    });
    if (known == accesses_.end()) {
      accesses_.push_back(added);
      continue;
    }
    Access& access = known->access;
    access.reads |=
        added.access.reads && !access.replaces;  // It would read the earlier part's bytes.
    access.may_write |= added.access.may_write;
    access.replaces |= added.access.replaces;
    if (added.written != nullptr) known->written = added.written;
  }
}

absl::Status Work::FindPoisonedInput() const {
  for (const auto& [poison, footprint, access, written] : accesses_) {
    if (access.reads) RETURN_IF_ERROR(poison->Find(footprint));
  }
  return absl::OkStatus();
}

void Work::PoisonOutputs(const absl::Status& cause) const {
  for (const auto& [poison, footprint, access, written] : accesses_) {
    if (access.may_write) poison->Add(footprint, cause);
  }
}

void Work::RemovePoisonFromOutputs() const {
  for (const auto& [poison, footprint, access, written] : accesses_) {
    if (access.replaces) poison->Remove(footprint);
  }
}

}  // namespace cruller::core
