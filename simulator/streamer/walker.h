// Joins a GPGPU_WALKER with its context's state, and checks that they agree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "hardware/commands/commands.h"
#include "hardware/devices/devices.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/memory/address_space.h"
#include "simulator/streamer/context_state.h"

namespace cruller::simulator {

// A dispatch with only what walkers and draws have in common.
Dispatch DispatchWithHeaps(const ContextState& state, const AddressSpace& memory,
                           const hardware::Part& part);

// Leaves the checking of accesses to the caller.
absl::StatusOr<Dispatch> ResolveWalker(const hardware::GpgpuWalker& walker,
                                       const ContextState& state, const AddressSpace& memory,
                                       const hardware::Part& part);

// `size_bytes` of a heap, or a fault that says `what` is not there.
absl::StatusOr<std::span<const std::byte>> ReadHeap(const AddressSpace& memory, const Heap& heap,
                                                    uint64_t offset, uint64_t size_bytes,
                                                    const char* what);

}  // namespace cruller::simulator
