#include "simulator/library.h"

#include <utility>

#include "simulator/simulator.h"

namespace cruller::simulator {

void CrullerOpenSimulator(Opened* opened) {
  const absl::StatusOr<Configuration> configuration = ConfigurationFromEnvironment();
  auto node = configuration.ok() ? OpenSimulator(*configuration) : configuration.status();
  if (node.ok()) {
    opened->node = *std::move(node);
  } else {
    opened->error = std::string(node.status().message());
  }
}

}  // namespace cruller::simulator
