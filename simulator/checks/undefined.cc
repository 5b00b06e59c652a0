#include "simulator/checks/undefined.h"

#include <algorithm>

namespace cruller::simulator {

using Space = MemoryAccess::Space;

void UndefinedMemory::StartGroup(uint32_t local_bytes) {
  local_.assign(local_bytes, kNeverWritten);
  scratch_.clear();
}

// There is one for each instruction, which names the first address that it found undefined. When
// they run out, values pass for defined.
Origin UndefinedMemory::OriginOf(const MemoryAccess& access, const Actor& actor) {
  const bool is_variable = bounds_.variable_notes.Contains(access.address, 1);
  Origin& origin = origins_[{actor.place.code_offset_bytes, is_variable ? access.address : 0}];
  if (origin == 0 && reads_.size() + 1 < kNeverWritten) {
    reads_.push_back(*access.ForDriver({}));
    origin = reads_.size();
  }
  return origin;
}

Origin* UndefinedMemory::Shadow(const MemoryAccess& access, const Actor& actor, uint64_t byte,
                                bool creates) {
  uint64_t address = access.address + byte;
  if (access.space == Space::kLocal) return address < local_.size() ? &local_[address] : nullptr;
  if (access.space == Space::kScratch) {
    address |= uint64_t{actor.thread + 1} << 48;
  } else if (access.space != Space::kPrivate) {
    return nullptr;
  }
  if (!creates && !scratch_.contains(address / kPageBytes)) return nullptr;
  return &scratch_[address / kPageBytes][address % kPageBytes];
}

void UndefinedMemory::Read(const MemoryAccess& access, const Actor& actor,
                           std::span<Origin> origins) {
  std::ranges::fill(origins, 0);
  if (access.space != Space::kGlobal) {
    for (size_t i = 0; i < origins.size(); ++i) {
      const Origin* shadow = Shadow(access, actor, i, false);
      if (shadow) origins[i] = *shadow == kNeverWritten ? OriginOf(access, actor) : *shadow;
    }
    return;
  }
  if (bounds_.variable_notes.Contains(access.address, 1)) {
    std::ranges::fill(origins, OriginOf(access, actor));
  }
  for (const hardware::GlobalBound& bound : bounds_.global) {
    if (bound.written == nullptr || !bound.Contains(access.address, origins.size())) continue;
    for (size_t i = 0; i < origins.size(); ++i) {
      if (!bound.written->Has(access.address + i - bound.written_start)) {
        origins[i] = OriginOf(access, actor);
      }
    }
  }
}

void UndefinedMemory::Write(const MemoryAccess& access, const Actor& actor,
                            std::span<const Origin> origins) {
  for (size_t i = 0; i < origins.size(); ++i) {
    if (Origin* shadow = Shadow(access, actor, i, origins[i] != 0)) *shadow = origins[i];
  }
  if (access.space != Space::kGlobal) return;
  for (const hardware::GlobalBound& bound : bounds_.global) {
    if (bound.written == nullptr || !bound.Contains(access.address, origins.size())) continue;
    const uint64_t offset = access.address - bound.written_start;
    bound.written->Add(offset, offset + origins.size());
  }
}

bool UndefinedMemory::IsVariable(Origin origin) const {
  return bounds_.variable_notes.Contains(reads_[origin - 1].address, 1);
}

Objection UndefinedMemory::ObjectTo(Origin origin, hardware::BadAccess::Fault use) const {
  Objection objection = {"a use of a value that was never written", reads_[origin - 1]};
  objection.access->fault = use;
  return objection;
}

}  // namespace cruller::simulator
