// The dispatches of a command buffer, as one chain.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/cuda/queue/chain.h"
#include "driver/hal/recorded_dispatch.h"

namespace cruller::cuda {

class Recording final : public hal::Recording {
 public:
  static absl::StatusOr<std::shared_ptr<Recording>> Create(
      Pools& pools, const GridLimit& max_grid, const hal::RecordedDispatches& dispatches);

  const Chain& chain() const { return *chain_; }
  // Each memory and image that it uses, once.
  const std::vector<hal::Argument>& resources() const { return resources_; }

 private:
  std::vector<hal::Argument> resources_;
  std::unique_ptr<Chain> chain_;
};

}  // namespace cruller::cuda
