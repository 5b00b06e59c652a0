// Takes the worst case: another context always waits for the GPU, as on a desktop.
#include "simulator/streamer/timing.h"

#include <algorithm>
#include <limits>

#include "hardware/linux_limits.h"
#include "support/text.h"

namespace cruller::simulator {
namespace {

using hardware::Preemption;

constexpr Seconds kNever(std::numeric_limits<double>::infinity());

Seconds RequestTimeout(const Configuration& configuration) {
  const bool applies =
      configuration.instruction_seconds != 0 && configuration.linux_version >= LinuxVersion{5, 13};
  return applies ? Seconds(hardware::kRequestTimeout) : kNever;
}

Seconds PreemptionTimeout(const Configuration& configuration) {
  const std::chrono::milliseconds timeout(configuration.preempt_timeout_ms);
  const bool applies = timeout.count() != 0 && configuration.linux_version >= LinuxVersion{5, 5};
  return applies ? Seconds(timeout) : kNever;
}

}  // namespace

Seconds Clock::Now() const {
  return is_driven_ ? Seconds(driven_seconds_) : Seconds(std::chrono::steady_clock::now() - start_);
}

uint64_t Clock::Ticks() const {
  return uint64_t(Now().count() * hertz_) % (uint64_t{1} << hardware::kTimestampBits);
}

BatchTimer::BatchTimer(const Configuration& configuration, const hardware::Part& part, Clock& clock,
                       Seconds submitted_at)
    : clock_(clock),
      instruction_time_(configuration.instruction_seconds),
      hardware_threads_(part.topology.eus() * part.gen().threads_per_eu),
      deadline_(submitted_at + RequestTimeout(configuration)),
      preemption_timeout_(PreemptionTimeout(configuration)) {}

absl::Status BatchTimer::CheckWatchdog() const {
  if (!clock_.is_driven() || clock_.Now() <= deadline_) return absl::OkStatus();
  return absl::DeadlineExceededError(
      FormatText("request-timeout: the batch had not ended %d seconds after its submission",
                 hardware::kRequestTimeout.count()));
}

void BatchTimer::Prepare(const Dispatch& dispatch, Preemption preemption,
                         RunOptions& options) const {
  if (!clock_.is_driven()) return;
  options.engine = EngineChoice::kInterpreter;  // Only it counts instructions.
  Seconds limit = deadline_ - clock_.Now();
  if (preemption != Preemption::kMidThread) limit = std::min(limit, preemption_timeout_);
  options.max_group_instructions = limit / instruction_time_ * dispatch.threads_per_group;
}

absl::Status BatchTimer::Charge(const Dispatch& dispatch, Preemption preemption,
                                const RunRecord& record, absl::Status status) {
  if (!clock_.is_driven()) return status;
  const Seconds group_time =
      instruction_time_ * record.longest_group_instructions / dispatch.threads_per_group;
  const Seconds walker_time =
      std::max(group_time, instruction_time_ * record.interpreted_instructions / hardware_threads_);
  clock_.Advance(walker_time);
  if (!status.ok() && !absl::IsCancelled(status)) return status;

  const bool between_groups = preemption == Preemption::kThreadGroup;
  if (preemption != Preemption::kMidThread &&
      (between_groups ? group_time : walker_time) > preemption_timeout_) {
    return absl::AbortedError(FormatText(
        "preemption-timeout: a %s kept the GPU for longer than preempt_timeout_ms, %g ms",
        between_groups ? "work-group" : "walker", preemption_timeout_.count() * 1000));
  }
  const absl::Status watchdog = CheckWatchdog();
  return watchdog.ok() ? status : watchdog;
}

}  // namespace cruller::simulator
