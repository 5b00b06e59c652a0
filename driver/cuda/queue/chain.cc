#include "driver/cuda/queue/chain.h"

#include <utility>

#include "support/status.h"

namespace cruller::cuda {

absl::StatusOr<std::unique_ptr<Chain>> Chain::Create(Pools& pools,
                                                     std::span<const KernelLaunch> launches) {
  const Library& cuda = pools.context().library();
  std::unique_ptr<Chain> chain(new Chain(pools));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuGraphCreate, chain->graph_.receive(), 0));
  for (const KernelLaunch& launch : launches) {
    const NodeHandle* previous = chain->links_.empty() ? nullptr : &chain->links_.back().node;
    NodeHandle node = {};
    RETURN_IF_ERROR(launch.Describe([&](const KernelNode& kernel) {
      return CUDA_CALL(cuda, cuGraphAddKernelNode, &node, chain->graph_.get(), previous,
                       previous ? 1 : 0, &kernel);
    }));
    chain->links_.push_back({node, launch, launch.executable});
  }
  RETURN_IF_ERROR(pools.MakingRoom([&] {
    return CUDA_CALL(cuda, cuGraphInstantiateWithFlags, chain->instance_.receive(),
                     chain->graph_.get(), 0);
  }));
  return chain;
}

absl::Status Chain::Replace(std::span<const KernelLaunch> launches) {
  for (size_t i = 0; i < links_.size(); ++i) {
    if (launches[i] == links_[i].launch) continue;
    KernelLaunch launch = launches[i];  // Copying may throw, so it comes before the change.
    RETURN_IF_ERROR(launch.Describe([&](const KernelNode& kernel) {
      return CUDA_CALL(pools_.context().library(), cuGraphExecKernelNodeSetParams, instance_.get(),
                       links_[i].node, &kernel);
    }));
    links_[i].launch = std::move(launch);
  }
  return absl::OkStatus();
}

absl::Status Chain::Start(StreamHandle stream) const {
  return pools_.MakingRoom([&] {
    return CUDA_CALL(pools_.context().library(), cuGraphLaunch, instance_.get(), stream);
  });
}

}  // namespace cruller::cuda
