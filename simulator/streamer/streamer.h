// The render command streamer: runs a batch, and hands each walker to the EUs.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/status/status.h"
#include "hardware/devices/devices.h"
#include "simulator/configuration.h"
#include "simulator/dispatch/executor.h"
#include "simulator/memory/address_space.h"
#include "simulator/streamer/context_state.h"
#include "simulator/streamer/report.h"

namespace cruller::simulator {

// The engine's free-running counter.
class Clock {
 public:
  explicit Clock(uint32_t hertz) : hertz_(hertz) {}
  uint64_t Ticks() const;

 private:
  uint32_t hertz_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// What all contexts share.
struct RenderEngine {
  const Configuration& configuration;
  const hardware::Part& part;
  const Clock& clock;
  Executor& executor;
  Report* report = nullptr;
};

// Returns at the batch's end, at its first fault, or soon after `cancelled` turns true. The report
// is up to date before any write that could tell the host that a walker has finished. `checks` may
// be null; it gives the walkers their bounds, and learns where a fault was.
absl::Status RunBatch(const RenderEngine& engine, ContextState& state, const AddressSpace& memory,
                      uint64_t start_address, hardware::BatchChecks* checks,
                      const std::atomic<bool>& cancelled);

}  // namespace cruller::simulator
