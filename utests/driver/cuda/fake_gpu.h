// A libcuda that runs nothing, but keeps count of what it is asked to do.
#pragma once

#include <array>
#include <cstdint>
#include <map>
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
  };

  static constexpr size_t kMemoryBytes = size_t{1} << 30;
  static constexpr char kCompilerError[] = "ptxas objects";

  FakeGpu();

  Library library;
  int device_count = 1;
  std::map<DeviceAttribute, int> attributes;
  std::map<std::string, Result> results;  // By function; others succeed.

  std::map<std::string, int> calls;
  int context_depth = 0;
  std::vector<Launch> launches;
  std::vector<std::string> modules;
  std::vector<Copy3d> copies;
  std::vector<TextureDescriptor> textures;
};

}  // namespace cruller::cuda
