// The list of checks, in the order in which they see an access.
#include "simulator/checks/checks.h"

#include "simulator/checks/bounds.h"

namespace cruller::simulator {

std::vector<std::unique_ptr<AccessObserver>> ChecksFor(const Dispatch& dispatch) {
  std::vector<std::unique_ptr<AccessObserver>> checks;
  if (dispatch.check_accesses) checks.push_back(std::make_unique<BoundsCheck>(dispatch));
  return checks;
}

}  // namespace cruller::simulator
