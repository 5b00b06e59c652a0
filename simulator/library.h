// How the driver reaches the simulator, which is a library of its own and may not be installed.
#pragma once

#include <memory>
#include <string>

#include "hardware/render_node.h"

namespace cruller::simulator {

// Both are relative to the folder that holds `driver` and `simulator`.
inline constexpr char kLibraryPath[] = "simulator/libcruller_simulator.so";
// Where this file exists, the simulator is the device of a machine that has no GPU.
inline constexpr char kDefaultMarkerPath[] = "simulator/offered_by_default";

struct Opened {
  std::unique_ptr<hardware::RenderNode> node;  // Null if there is an error.
  std::string error;
};

// The library's only export. It opens a GPU that is as the environment's variables say.
extern "C" __attribute__((visibility("default"))) void CrullerOpenSimulator(Opened* opened);

}  // namespace cruller::simulator
