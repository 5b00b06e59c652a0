// Opens a simulated GPU.
#include "simulator/simulator.h"

#include "simulator/linux/file.h"
#include "simulator/linux/gpu.h"
#include "support/status.h"

namespace cruller::simulator {

absl::StatusOr<std::unique_ptr<hardware::RenderNode>> OpenSimulator(
    const Configuration& configuration) {
  ASSIGN_OR_RETURN(std::shared_ptr<Gpu> gpu, Gpu::Create(configuration));
  return std::make_unique<File>(std::move(gpu));
}

}  // namespace cruller::simulator
