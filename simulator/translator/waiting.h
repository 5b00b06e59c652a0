// Finds the loops in which a thread may be waiting for another, and must let that one run.
#pragma once

#include "simulator/translator/flow.h"

namespace cruller::simulator::jit {

// Whether the loop at `header` has an atomic that returns a value, or polls memory: it stores
// nothing, and branches on a load whose address is the same in each round.
bool MayWaitForAnotherThread(const Outline& outline, const Flow& flow, const Block& header);

}  // namespace cruller::simulator::jit
