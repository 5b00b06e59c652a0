// A command buffer: commands that are recorded once, and then enqueued as one, any number of times.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/object.h"
#include "driver/core/program/kernel.h"
#include "driver/core/queue/launch.h"
#include "driver/core/queue/queue.h"
#include "support/mutex.h"

namespace cruller::core {

class CommandBuffer;

// A recorded launch, which the application may change if its properties allow.
struct RecordedLaunch final : Object {
  struct Settings {
    std::shared_ptr<Kernel> kernel;  // A clone, which holds the arguments.
    Range range;
    bool has_group_size = false;  // From the application.
  };

  CommandBuffer* buffer = nullptr;
  std::shared_ptr<Kernel> original_kernel;
  std::vector<cl_properties> properties;
  Settings settings;
};

// Its commands run in the order of recording, which satisfies any sync point. Any thread may use
// it.
class CommandBuffer final : public Object {
 public:
  enum class State { kRecording, kLacksArguments, kExecutable };
  using Updates = std::map<RecordedLaunch*, RecordedLaunch::Settings>;

  CommandBuffer(Queue& queue, std::vector<cl_properties> properties)
      : queue_(Share(queue)), properties_(std::move(properties)) {}

  Queue& queue() const { return *queue_; }
  const std::vector<cl_properties>& properties() const { return properties_; }
  State state() const;
  size_t size() const;

  // Adds either work that can run many times, or a launch, or neither. Returns its index.
  absl::StatusOr<uint32_t> Add(std::unique_ptr<Work> work, std::shared_ptr<RecordedLaunch> launch);
  absl::Status Finalize();

  RecordedLaunch::Settings SettingsOf(const RecordedLaunch& launch) const;
  // What has been enqueued stays as it was.
  void Update(Updates updates);

  // The work of one enqueueing. Null if there is nothing to do.
  absl::StatusOr<std::unique_ptr<Work>> MakeWork();

 private:
  struct Entry {
    std::shared_ptr<Work> work;
    std::shared_ptr<RecordedLaunch> launch;
  };
  struct Plan;
  class Replay;

  absl::StatusOr<std::shared_ptr<Plan>> MakePlan() const;

  const std::shared_ptr<Queue> queue_;
  const std::vector<cl_properties> properties_;

  mutable Mutex mutex_;
  std::vector<Entry> entries_;
  bool is_final_ = false;
  std::shared_ptr<Plan> plan_;  // Kept only if the device can replay it.
};

}  // namespace cruller::core
