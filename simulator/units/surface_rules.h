// The rules for RENDER_SURFACE_STATE, from the Broxton manual, volume 2c, pages 28 to 58.
#pragma once

#include "hardware/state/surface_state.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

// The first rule that the state breaks, or null.
//
// Silicon checks none of them. So the first tier objects only where nobody can say which bytes the
// state names, or where the simulator lacks the feature. State that the manual forbids, but whose
// addresses are plain, is the strict tier's to refuse.
const char* BrokenSurfaceRule(const hardware::SurfaceState& state, const hardware::GenInfo& gen,
                              Strictness strictness);

}  // namespace cruller::simulator
