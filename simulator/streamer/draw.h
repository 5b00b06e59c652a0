// The one kind of draw that the simulator runs: a rectangle whose pixel shader has constant inputs.
// That is how Mesa copies buffers and images.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "hardware/commands/commands.h"
#include "hardware/devices/devices.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/memory/address_space.h"
#include "simulator/streamer/context_state.h"

namespace cruller::simulator {

// Any other draw is a `not-modelled` fault. The dispatch points into `payload`.
absl::StatusOr<Dispatch> ResolveDraw(const hardware::Primitive& primitive,
                                     const ContextState& state, const AddressSpace& memory,
                                     const hardware::Part& part, std::vector<std::byte>& payload);

}  // namespace cruller::simulator
