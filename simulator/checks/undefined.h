// Remembers which bytes of memory hold values that were never written, and where those came from.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "simulator/checks/memory_access.h"

namespace cruller::simulator {

// Stands for the read that brought a byte's undefined value into the kernel. 0 is a defined byte.
using Origin = uint8_t;

class UndefinedMemory {
 public:
  explicit UndefinedMemory(const hardware::WalkerBounds& bounds) : bounds_(bounds) {}

  void StartGroup(uint32_t local_bytes);

  // Each takes an origin for each byte of the access. Global memory keeps none: a write defines it.
  void Read(const MemoryAccess& access, const Actor& actor, std::span<Origin> origins);
  void Write(const MemoryAccess& access, const Actor& actor, std::span<const Origin> origins);

  // Whether it is a private variable. Other memory may be undefined only because it is padding.
  bool IsVariable(Origin origin) const;
  Objection ObjectTo(Origin origin, hardware::BadAccess::Fault use) const;

 private:
  static constexpr Origin kNeverWritten = 255;
  static constexpr uint64_t kPageBytes = 1024;

  Origin OriginOf(const MemoryAccess& access, const Actor& actor);
  // Null where a byte is defined and is to stay so.
  Origin* Shadow(const MemoryAccess& access, const Actor& actor, uint64_t byte, bool creates);

  const hardware::WalkerBounds& bounds_;
  std::vector<Origin> local_;
  // Of private memory and spills, by page.
  std::unordered_map<uint64_t, std::array<Origin, kPageBytes>> scratch_;
  std::vector<hardware::BadAccess> reads_;  // By origin, from 1.
  std::map<std::tuple<uint32_t, uint64_t>, Origin> origins_;
};

}  // namespace cruller::simulator
