// A libcuda that runs nothing, but keeps count of what it is asked to do.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "driver/cuda/libcuda.h"

namespace cruller::cuda {

// Only one may exist at a time. A call that needs a context fails the test if none is current.
class FakeGpu {
 public:
  struct Launch {
    std::array<unsigned, 3> grid;
    unsigned shared_bytes;
    std::string parameters;
    FunctionHandle function;
  };

  static constexpr size_t kMemoryBytes = size_t{1} << 30;
  static constexpr char kCompilerError[] = "ptxas objects";

  FakeGpu();

  Library library;
  int device_count = 1;
  int private_bytes = 0;  // Of a kernel that is loaded now.
  std::map<DeviceAttribute, int> attributes;
  std::map<std::string, Result> results;  // By function; others succeed.

  std::map<std::string, int> calls;
  std::atomic<int> context_depth = 0;
  std::vector<Launch> launches;  // Alone or in a graph.
  std::vector<std::string> modules;
  char* last_pinned = nullptr;
  std::vector<TextureDescriptor> textures;
  std::map<uintptr_t, std::vector<Launch>> graphs;  // An instance has its graph's handle.

  // The clock moves by `tick` at each reading, and so by default there are no bursts.
  std::chrono::microseconds time{0}, tick{1000};
  // Held in each call. A test needs it only while the device's own thread may launch.
  std::recursive_mutex mutex;
};

}  // namespace cruller::cuda
