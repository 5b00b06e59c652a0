#include "simulator/checks/permissions.h"

namespace cruller::simulator {

std::optional<Objection> PermissionCheck::Observe(const MemoryAccess& access, const Actor&) {
  using enum hardware::BadAccess::Fault;
  if (access.space != MemoryAccess::Space::kGlobal) return std::nullopt;
  for (const hardware::MappedBound& mapped : bounds_.mapped) {
    if (mapped.Contains(access.address, 1) && (access.write || mapped.for_writing)) {
      return Objection{"an access to mapped memory", access.ForDriver(kMapped)};
    }
  }
  // Sub-buffers with other flags may overlap, and then any of them may be the one that was meant.
  bool is_forbidden = false;
  for (const hardware::GlobalBound& bound : bounds_.global) {
    if (!bound.Contains(access.address, access.size_bytes)) continue;
    if (access.write ? bound.may_write : bound.may_read) return std::nullopt;
    is_forbidden = true;
  }
  if (!is_forbidden) return std::nullopt;
  return Objection{"an access that the buffer's flags forbid", access.ForDriver(kForbidden)};
}

}  // namespace cruller::simulator
