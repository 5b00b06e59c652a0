// Chooses the checks that watch a dispatch.
#pragma once

#include <memory>
#include <vector>

#include "simulator/checks/memory_access.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

// None, unless the dispatch asks for its accesses to be checked. It must outlive them.
std::vector<std::unique_ptr<AccessObserver>> ChecksFor(const Dispatch& dispatch);

}  // namespace cruller::simulator
