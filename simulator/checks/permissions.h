// Objects to an access that a buffer's flags forbid, or that the host's mapping of it does.
#pragma once

#include "simulator/checks/memory_access.h"

namespace cruller::simulator {

class PermissionCheck final : public AccessObserver {
 public:
  explicit PermissionCheck(const hardware::WalkerBounds& bounds) : bounds_(bounds) {}

  std::optional<Objection> Observe(const MemoryAccess& access, const Actor&) override;

 private:
  const hardware::WalkerBounds& bounds_;
};

}  // namespace cruller::simulator
