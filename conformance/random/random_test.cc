// Hunts for miscompiles: random kernels must give the host's results at each SIMD width, with
// and without spills, and with either kind of address. Each --seed gives other kernels.
#include <gtest/gtest.h>

#include "conformance/harness/features.h"
#include "conformance/harness/harness.h"
#include "conformance/random/generator.h"

namespace cruller::conformance {
namespace {

class RandomKernelTest : public testing::TestWithParam<int> {};

TEST_P(RandomKernelTest, MatchesTheHost) {
  REQUIRE_EXTENSION("cl_khr_fp16");
  Random random;
  const RandomKernel test = MakeRandomKernel(random, HasDoubles());
  const Memory in = MakeBuffer(test.in);
  // The kernels take turns in the width at which they have a shrunken register file.
  const size_t shrunken_width = 8 << GetParam() % 3;
  for (size_t width : {8, 16, 32}) {
    std::string options = "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt -w";
    options += " -cruller-simd-width=" + std::to_string(width);
    if (width == shrunken_width)
      options += " -cruller-registers=" + std::to_string(random.Between(32, 56));
    SCOPED_TRACE(options + "\n" + test.source);
    const Program program = BuildProgram(test.source, options);
    const Kernel kernel = MakeKernel(program, "test");
    // On Gen, a sub-buffer makes the kernel run its code with 64-bit addresses.
    const size_t skipped = (GetParam() + width / 16) % 2 == 0 ? 0 : 128;
    const Memory whole = MakeBuffer(std::vector<uint64_t>(skipped + test.expected.size()));
    const cl_buffer_region region = {skipped * sizeof(uint64_t),
                                     test.expected.size() * sizeof(uint64_t)};
    cl_int code = CL_SUCCESS;
    const Memory out(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code));
    CHECK_CL(code);
    SetArguments(kernel, in, out, test.a, test.b);
    Launch(kernel, {test.global_size}, {test.group_size});
    const std::vector<uint64_t> actual = ReadBuffer<uint64_t>(out, test.expected.size());
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(actual[i], test.expected[i])
          << "in out[" << i << "], with " << test.global_size << " work-items";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Kernel, RandomKernelTest, testing::Range(0, 20));

}  // namespace
}  // namespace cruller::conformance
