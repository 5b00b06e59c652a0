// Random kernels, with the results that the host computes for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

// Its kernel is `kernel void test(global const uchar* in, global ulong* out, uint a, uint b)`, for
// -cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt. `out` starts as zeros.
struct RandomKernel {
  std::string source;
  size_t group_size = 0;
  size_t global_size = 0;
  Bytes in;
  uint32_t a = 0;
  uint32_t b = 0;
  std::vector<uint64_t> expected;
};

RandomKernel MakeRandomKernel(Random& random, bool has_doubles = true);

}  // namespace cruller::conformance
