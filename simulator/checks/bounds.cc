// Decides whether an access is stray, and says where it went.
#include "simulator/checks/bounds.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "support/text.h"

namespace cruller::simulator {
namespace {

using Fault = hardware::BadAccess::Fault;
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

}  // namespace

bool BoundsCheck::IsStray(const MemoryAccess& access) const {
  const hardware::WalkerBounds* bounds = dispatch_.bounds;
  if (bounds == nullptr) {
    // A kernel may then read the withheld ends of its pages, and finds zeros there.
    const bool reads_own_page =
        !access.write && access.space == Space::kGlobal && dispatch_.memory->Find(access.address);
    return !access.has_memory && !reads_own_page;
  }
  if (!access.has_memory) {
    return access.write || access.space != Space::kGlobal ||
           !bounds->variable_notes.Contains(access.address, 1);
  }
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

std::optional<Objection> BoundsCheck::Observe(const MemoryAccess& access, const Actor&) {
  if (access.address % access.alignment_bytes != 0) {
    MemoryAccess whole = access;
    whole.size_bytes = access.alignment_bytes;
    return Objection{
        FormatText("%s is not a multiple of %d", Place(access), access.alignment_bytes),
        whole.ForDriver(Fault::kMisaligned)};
  }
  if (!IsStray(access)) return std::nullopt;
  const char* verb = access.write ? "write" : "read";
  if (access.space != Space::kImage) {
    return Objection{
        FormatText("stray %s of %d bytes at %s", verb, access.size_bytes, Place(access)),
        access.ForDriver(Fault::kStray)};
  }
  const auto [x, y, z] = access.texel;
  const auto [width, height, depth] = access.image_size;
  return Objection{FormatText("stray %s of texel (%d, %d, %d) of surface %d, which is %d x %d x %d",
                              verb, x, y, z, access.surface, width, height, depth),
                   access.ForDriver(Fault::kStray)};
}

}  // namespace cruller::simulator
