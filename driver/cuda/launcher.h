// Turns dispatches into kernel launches, in a stream or in a graph that can be launched again.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/cuda/memory/pools.h"
#include "driver/hal/recorded_dispatch.h"

namespace cruller::cuda {

using OwnedStream = Owned<StreamHandle, &Library::cuStreamDestroy>;

// One thread uses it at a time, with the context current.
class Launcher {
 public:
  Launcher(Pools& pools, const std::array<uint32_t, 3>& max_grid)
      : pools_(pools), max_grid_(max_grid) {}

  // The caller keeps the dispatch's resources alive, and has readied them for the stream.
  absl::Status Launch(const hal::Dispatch& dispatch, StreamHandle stream);

 private:
  Pools& pools_;
  const std::array<uint32_t, 3> max_grid_;
  std::vector<std::byte> block_;
};

class Graph final : public hal::Recording {
 public:
  static absl::StatusOr<std::shared_ptr<Graph>> Capture(Pools& pools,
                                                        const std::array<uint32_t, 3>& max_grid,
                                                        hal::RecordedDispatches dispatches);

  GraphExecHandle handle() const { return executable_.get(); }
  // Each memory and image that it uses, once.
  const std::vector<hal::Argument>& resources() const { return resources_; }

 private:
  Graph(const Context& context, hal::RecordedDispatches dispatches);

  const hal::RecordedDispatches dispatches_;
  std::vector<hal::Argument> resources_;
  Owned<GraphExecHandle, &Library::cuGraphExecDestroy> executable_;
};

}  // namespace cruller::cuda
