#include "driver/core/queue/command_buffer.h"

#include <algorithm>
#include <mutex>

#include "driver/core/error.h"
#include "driver/hal/recorded_dispatch.h"
#include "support/status.h"

namespace cruller::core {

struct CommandBuffer::Plan {
  absl::Status RunSteps(Stream& stream) const {
    for (const std::shared_ptr<Work>& step : steps) RETURN_IF_ERROR(step->Run(stream));
    return absl::OkStatus();
  }

  // Memory has its place on the device only once a command has needed it, so this comes late.
  absl::StatusOr<std::shared_ptr<hal::Recording>> RecordingFor(Device& device) {
    const std::lock_guard lock(mutex);
    if (recording) return recording;
    hal::RecordedDispatches dispatches;
    Stream recorder(device, std::make_unique<hal::Recorder>(dispatches));
    RETURN_IF_ERROR(RunSteps(recorder));
    ASSIGN_OR_RETURN(recording, device.hal().Prepare(std::move(dispatches)));
    return recording;
  }

  std::vector<std::shared_ptr<Work>> steps;
  Work whole;  // Only its uses and accesses count.
  bool is_replayable = true;
  uint64_t host_bytes = 0;

  Mutex mutex;
  std::shared_ptr<hal::Recording> recording;
};

class CommandBuffer::Replay final : public Work {
 public:
  explicit Replay(std::shared_ptr<Plan> plan) : plan_(std::move(plan)) { CopyParts(plan_->whole); }

  uint64_t host_bytes() const override { return plan_->host_bytes; }
  bool holds_staging() const override {
    return !plan_->is_replayable && std::ranges::any_of(plan_->steps, &Work::holds_staging);
  }

  absl::Status Run(Stream& stream) override {
    if (plan_->is_replayable) {
      ASSIGN_OR_RETURN(const auto recording, plan_->RecordingFor(stream.device()));
      return stream.Replay(recording);
    }
    absl::Status status = plan_->RunSteps(stream);
    // A launch learns only now what memory it can reach through pointers.
    for (const std::shared_ptr<Work>& step : plan_->steps) AddPart(*step);
    return status;
  }

  void Conclude() override {
    if (plan_->is_replayable) return;
    for (const std::shared_ptr<Work>& step : plan_->steps) step->Conclude();
  }

 private:
  const std::shared_ptr<Plan> plan_;
};

CommandBuffer::State CommandBuffer::state() const {
  const std::lock_guard lock(mutex_);
  if (!is_final_) return State::kRecording;
  const bool is_complete = std::ranges::all_of(entries_, [](const Entry& entry) {
    return !entry.launch || entry.launch->settings.kernel->has_all_arguments();
  });
  return is_complete ? State::kExecutable : State::kLacksArguments;
}

size_t CommandBuffer::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

absl::StatusOr<uint32_t> CommandBuffer::Add(std::unique_ptr<Work> work,
                                            std::shared_ptr<RecordedLaunch> launch) {
  const std::lock_guard lock(mutex_);
  if (is_final_) return Error(CL_INVALID_OPERATION, "the command buffer has been finalized");
  entries_.push_back({std::move(work), std::move(launch)});
  return entries_.size() - 1;
}

absl::Status CommandBuffer::Finalize() {
  const std::lock_guard lock(mutex_);
  if (std::exchange(is_final_, true))
    return Error(CL_INVALID_OPERATION, "the command buffer has been finalized");
  return absl::OkStatus();
}

RecordedLaunch::Settings CommandBuffer::SettingsOf(const RecordedLaunch& launch) const {
  const std::lock_guard lock(mutex_);
  return launch.settings;
}

void CommandBuffer::Update(Updates updates) {
  std::shared_ptr<Plan> outdated;  // It may hold the last use of an object that has callbacks.
  const std::lock_guard lock(mutex_);
  for (auto& [launch, settings] : updates) std::swap(launch->settings, settings);
  outdated.swap(plan_);
}

absl::StatusOr<std::shared_ptr<CommandBuffer::Plan>> CommandBuffer::MakePlan() const {
  const auto plan = std::make_shared<Plan>();
  for (auto [work, launch] : entries_) {
    if (launch) {
      const auto& [kernel, range, has_group_size] = launch->settings;
      if (!kernel->has_all_arguments())
        return Error(CL_INVALID_OPERATION, "a recorded kernel lacks an argument");
      if (range.is_empty()) continue;
      ASSIGN_OR_RETURN(work, LaunchWork(*kernel, *kernel->CodeFor(queue_->device()), range));
    }
    if (!work) continue;
    plan->whole.AddPart(*work);
    plan->is_replayable &= work->is_replayable();
    plan->host_bytes += work->host_bytes();
    plan->steps.push_back(std::move(work));
  }
  return plan;
}

absl::StatusOr<std::unique_ptr<Work>> CommandBuffer::MakeWork() {
  const std::lock_guard lock(mutex_);
  if (!is_final_) return Error(CL_INVALID_OPERATION, "the command buffer has not been finalized");
  if (plan_) return std::make_unique<Replay>(plan_);
  ASSIGN_OR_RETURN(const std::shared_ptr<Plan> plan, MakePlan());
  if (plan->steps.empty()) return nullptr;
  if (plan->is_replayable) plan_ = plan;
  return std::make_unique<Replay>(plan);
}

}  // namespace cruller::core
