#include "driver/core/queue/work.h"

#include "support/status.h"

namespace cruller::core {

void Work::AddUse(Memory& memory, const Position& position, const blit::Region& region,
                  Access access) {
  AddUse(memory, access.may_write);
  AddAccess(memory.poison(), memory.FootprintOf(position, region), access);
}

absl::Status Work::FindPoisonedInput() const {
  for (const auto& [poison, footprint, access] : accesses_) {
    if (access.reads) RETURN_IF_ERROR(poison->Find(footprint));
  }
  return absl::OkStatus();
}

void Work::PoisonOutputs(const absl::Status& cause) const {
  for (const auto& [poison, footprint, access] : accesses_) {
    if (access.may_write) poison->Add(footprint, cause);
  }
}

void Work::RemovePoisonFromOutputs() const {
  for (const auto& [poison, footprint, access] : accesses_) {
    if (access.replaces) poison->Remove(footprint);
  }
}

}  // namespace cruller::core
