#include "driver/cuda/queue/recording.h"

#include <set>

#include "support/status.h"

namespace cruller::cuda {
namespace {

const void* ResourceOf(const hal::Argument& argument) {
  if (const auto* buffer = std::get_if<hal::BufferRef>(&argument)) return buffer->memory.get();
  const auto* image = std::get_if<std::shared_ptr<hal::Image>>(&argument);
  return image ? image->get() : nullptr;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Recording>> Recording::Create(
    Pools& pools, const GridLimit& max_grid, const hal::RecordedDispatches& dispatches) {
  const Context::Scope scope(pools.context());
  auto recording = std::make_shared<Recording>();
  std::set<const void*> seen = {nullptr};
  std::vector<KernelLaunch> launches;
  for (const hal::RecordedDispatch& dispatch : dispatches) {
    for (const hal::Argument& argument : dispatch.get().arguments) {
      if (seen.insert(ResourceOf(argument)).second) recording->resources_.push_back(argument);
    }
    RETURN_IF_ERROR(ForEachKernelLaunch(dispatch.get(), max_grid, [&](const KernelLaunch& launch) {
      launches.push_back(launch);
      return absl::OkStatus();
    }));
  }
  ASSIGN_OR_RETURN(recording->chain_, Chain::Create(pools, launches));
  return recording;
}

}  // namespace cruller::cuda
