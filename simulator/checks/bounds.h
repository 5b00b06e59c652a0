// Objects to an access that is misaligned, has no memory, or is outside the driver's bounds.
#pragma once

#include <optional>

#include "simulator/checks/memory_access.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

class BoundsCheck final : public AccessObserver {
 public:
  explicit BoundsCheck(const Dispatch& dispatch) : dispatch_(dispatch) {}

  std::optional<Objection> Observe(const MemoryAccess& access, const Actor&) override;

 private:
  bool IsStray(const MemoryAccess& access) const;

  const Dispatch& dispatch_;
};

}  // namespace cruller::simulator
