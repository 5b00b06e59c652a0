// The GPU's time, and the limits that Linux puts on it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/status/status.h"
#include "hardware/commands/registers.h"
#include "hardware/devices/devices.h"
#include "simulator/configuration.h"
#include "simulator/dispatch/executor.h"

namespace cruller::simulator {

using Seconds = std::chrono::duration<double>;

// It follows the host's clock, unless the configuration gives instructions a time. Then it is
// *driven*: only kernels move it, so a test can spend minutes in a moment, and always the same.
class Clock {
 public:
  Clock(const Configuration& configuration, uint32_t hertz)
      : is_driven_(configuration.instruction_seconds != 0), hertz_(hertz) {}

  bool is_driven() const { return is_driven_; }
  Seconds Now() const;
  // The engine's free-running counter.
  uint64_t Ticks() const;
  void Advance(Seconds time) { driven_seconds_ += time.count(); }

 private:
  const bool is_driven_;
  const uint32_t hertz_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<double> driven_seconds_ = 0;
};

// Charges a batch's walkers to a driven clock. On the host's clock it does nothing, since the
// simulator is far slower than the GPU that the limits were chosen for.
class BatchTimer {
 public:
  BatchTimer(const Configuration& configuration, const hardware::Part& part, Clock& clock,
             Seconds submitted_at);

  // Fails with kDeadlineExceeded once Linux's request watchdog has cancelled the batch.
  absl::Status CheckWatchdog() const;

  // Sets the options that a timed walker needs.
  void Prepare(const Dispatch& dispatch, hardware::Preemption, RunOptions& options) const;
  // Moves the clock, and returns how the walker ends, given how the executor's run did.
  absl::Status Charge(const Dispatch& dispatch, hardware::Preemption, const RunRecord& record,
                      absl::Status status);

 private:
  Clock& clock_;
  const Seconds instruction_time_;
  const uint32_t hardware_threads_;
  const Seconds deadline_;  // These two are infinite where there is no limit.
  const Seconds preemption_timeout_;
};

}  // namespace cruller::simulator
