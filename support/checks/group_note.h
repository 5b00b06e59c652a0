// How code that was built with -cruller-check tells the simulator what a work-item does together
// with its group: by a write to an address that no memory has.
#pragma once

#include <cstdint>
#include <optional>

namespace cruller {

struct GroupNote {
  enum class Kind : uint8_t {
    kCopyStarts,    // The value is a hash of the asynchronous copy's arguments.
    kCopyEnds,      // It is the event, which is never 0.
    kWait,          // It is one of the events.
    kNoLocalFence,  // The next barrier lacks one.
  };

  static constexpr int kValueBits = 28;
  static constexpr uint64_t kValueMask = (uint64_t{1} << kValueBits) - 1;
  static constexpr uint64_t kZoneBytes = uint64_t{4} << kValueBits;
  // Below the zone of `program::VariableNote`.
  static constexpr uint64_t kZoneStart = -(uint64_t{1} << 45);

  static constexpr std::optional<GroupNote> At(uint64_t address) {
    const uint64_t offset = (address - kZoneStart) % (uint64_t{1} << 48);
    if (offset >= kZoneBytes) return std::nullopt;
    return GroupNote{Kind(offset >> kValueBits), uint32_t(offset & kValueMask)};
  }
  constexpr uint64_t address() const { return kZoneStart | uint64_t(kind) << kValueBits | value; }

  bool operator==(const GroupNote&) const = default;

  Kind kind;
  uint32_t value = 0;
};

}  // namespace cruller
