// Decides whether an access is stray, and says where it went.
#include "simulator/checks/bounds.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::BadAccess;
using Space = MemoryAccess::Space;

std::string Place(const MemoryAccess& access) {
  switch (access.space) {
    case Space::kGlobal:
      return FormatText("address 0x%x", access.address);
    case Space::kLocal:
      return FormatText("offset %d of local memory", access.address);
    case Space::kScratch:
      return FormatText("offset %d of scratch", access.address);
    default:
      return FormatText("offset %d of surface %d", access.address, access.surface);
  }
}

// Nothing for spills and for buffers with a surface, of which the driver gave no bounds.
std::optional<BadAccess> ForDriver(const MemoryAccess& access, uint32_t missed_alignment_bytes) {
  const auto at = [&](BadAccess::Memory memory, int64_t address) {
    const uint32_t bytes = missed_alignment_bytes != 0 ? missed_alignment_bytes : access.size_bytes;
    return BadAccess{memory, access.write, bytes, missed_alignment_bytes, address};
  };
  switch (access.space) {
    case Space::kGlobal:
      return at(BadAccess::Memory::kGlobal, int64_t(access.address));
    case Space::kLocal:
      return at(BadAccess::Memory::kLocal, int64_t(access.address));
    case Space::kPrivate:
      return at(BadAccess::Memory::kPrivate, int32_t(access.address - access.own_bytes.start));
    case Space::kImage:
      return BadAccess{.memory = BadAccess::Memory::kImage,
                       .write = access.write,
                       .surface = access.surface,
                       .texel = access.texel};
    default:
      return std::nullopt;
  }
}

}  // namespace

bool BoundsCheck::IsStray(const MemoryAccess& access) const {
  const hardware::WalkerBounds* bounds = dispatch_.bounds;
  if (bounds == nullptr) {
    // A kernel may then read the withheld ends of its pages, and finds zeros there.
    const bool reads_own_page =
        !access.write && access.space == Space::kGlobal && dispatch_.memory->Find(access.address);
    return !access.has_memory && !reads_own_page;
  }
  if (!access.has_memory) return true;
  const auto holds = [&](const hardware::Bound& bound) {
    // Private addresses have 32 bits.
    const uint32_t offset = access.address - bound.start;
    return bound.Contains(access.space == Space::kPrivate ? bound.start + offset : access.address,
                          access.size_bytes);
  };
  if (access.space == Space::kGlobal) return std::ranges::none_of(bounds->global, holds);
  if (access.space == Space::kLocal) return std::ranges::none_of(bounds->local, holds);
  return access.space == Space::kPrivate && !holds(access.own_bytes);
}

std::optional<Objection> BoundsCheck::Observe(const MemoryAccess& access) {
  if (access.address % access.alignment_bytes != 0) {
    return Objection{
        FormatText("%s is not a multiple of %d", Place(access), access.alignment_bytes),
        ForDriver(access, access.alignment_bytes)};
  }
  if (!IsStray(access)) return std::nullopt;
  const char* verb = access.write ? "write" : "read";
  if (access.space != Space::kImage) {
    return Objection{
        FormatText("stray %s of %d bytes at %s", verb, access.size_bytes, Place(access)),
        ForDriver(access, 0)};
  }
  const auto [x, y, z] = access.texel;
  const auto [width, height, depth] = access.image_size;
  return Objection{FormatText("stray %s of texel (%d, %d, %d) of surface %d, which is %d x %d x %d",
                              verb, x, y, z, access.surface, width, height, depth),
                   ForDriver(access, 0)};
}

}  // namespace cruller::simulator
