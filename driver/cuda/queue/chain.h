// Launches in a row, as a CUDA graph. Starting one costs about as much as a single launch.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/cuda/memory/pools.h"
#include "driver/cuda/queue/launcher.h"

namespace cruller::cuda {

// The context must be current in every call.
class Chain {
 public:
  static absl::StatusOr<std::unique_ptr<Chain>> Create(Pools& pools,
                                                       std::span<const KernelLaunch> launches);

  // Takes as many launches as it has. Runs that have been started keep the old ones.
  absl::Status Replace(std::span<const KernelLaunch> launches);
  absl::Status Start(StreamHandle stream) const;

 private:
  struct Link {
    NodeHandle node;
    KernelLaunch launch;
    std::shared_ptr<const hal::Executable> original;  // The graph's own node never changes.
  };

  explicit Chain(Pools& pools)
      : pools_(pools), graph_(pools.context()), instance_(pools.context()) {}

  Pools& pools_;
  std::vector<Link> links_;
  Owned<GraphHandle, &Library::cuGraphDestroy> graph_;
  Owned<GraphExecHandle, &Library::cuGraphExecDestroy> instance_;
};

}  // namespace cruller::cuda
