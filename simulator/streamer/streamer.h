// The render command streamer: runs a batch, and hands each walker to the EUs.
#pragma once

#include <atomic>
#include <cstdint>

#include "absl/status/status.h"
#include "hardware/devices/devices.h"
#include "simulator/configuration.h"
#include "simulator/dispatch/executor.h"
#include "simulator/memory/address_space.h"
#include "simulator/streamer/context_state.h"
#include "simulator/streamer/report.h"
#include "simulator/streamer/timing.h"

namespace cruller::simulator {

// What all contexts share.
struct RenderEngine {
  const Configuration& configuration;
  const hardware::Part& part;
  Clock& clock;
  Executor& executor;
  Report* report = nullptr;
};

// Returns at the batch's end, at its first fault, or soon after `cancelled` turns true. The report
// is up to date before any write that could tell the host that a walker has finished. `checks` may
// be null; it gives the walkers their bounds, and learns where a fault was.
absl::Status RunBatch(const RenderEngine& engine, ContextState& state, const AddressSpace& memory,
                      uint64_t start_address, hardware::BatchChecks* checks, BatchTimer& timer,
                      const std::atomic<bool>& cancelled);

}  // namespace cruller::simulator
