// Long runs of small commands with no wait between them, which a driver may gather together.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

constexpr size_t kCount = 512;

constexpr char kMixSource[] = R"(
    kernel void scale(global uint* p, uint factor) { p[get_global_id(0)] *= factor; }
    kernel void reverse(global uint* p, local uint* tile) {
      tile[get_local_id(0)] = p[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      p[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)] + 1;
    })";

TEST(Bursts, KernelsAndWritesKeepTheirOrderAndArguments) {
  Random random;
  const Bytes source = random.Data(4 * kCount);
  std::vector<cl_uint> model(kCount);
  const Memory buffer = MakeBuffer(model);
  for (const int length : {5, 23, 70, 70, 900}) {
    // The last round's kernels have been released.
    const Program program = BuildProgram(kMixSource, "-DROUND=" + std::to_string(length));
    const Kernel scale = MakeKernel(program, "scale"), reverse = MakeKernel(program, "reverse");
    for (int step = 0; step < length; ++step) {
      const size_t group = 16 << random.Below(3), count = group * (1 + random.Below(kCount / 64));
      if (const size_t choice = random.Below(3); choice == 0) {
        const cl_uint factor = 2 * random.Below(1000) + 1;
        SetArguments(scale, buffer, factor);
        Launch(scale, {count}, {group});
        for (size_t i = 0; i < count; ++i) model[i] *= factor;
      } else if (choice == 1) {
        SetArguments(reverse, buffer, LocalMemory{4 * group});
        Launch(reverse, {count}, {group});
        for (size_t i = 0; i < count; i += group) std::reverse(&model[i], &model[i] + group);
        for (size_t i = 0; i < count; ++i) ++model[i];
      } else {
        const size_t size = 1 + random.Below(300), at = random.Below(source.size() - size);
        const uint8_t* const bytes = &source[random.Below(source.size() - size)];
        CHECK_CL(clEnqueueWriteBuffer(TheQueue(), buffer, CL_FALSE, at, size, bytes, NO_EVENTS));
        std::copy_n(bytes, size, reinterpret_cast<uint8_t*>(model.data()) + at);
      }
    }
    ASSERT_EQ(ReadBuffer<cl_uint>(buffer, kCount), model) << length;
  }
}

TEST(Bursts, EveryWriteDeliversItsOwnBytes) {
  constexpr size_t kWrites = 400, kBytes = 5001;
  const Bytes source = Random().Data(kWrites * kBytes);
  const Memory buffer = MakeBuffer(source.size());
  for (size_t at = 0; at < source.size(); at += kBytes) {
    CHECK_CL(
        clEnqueueWriteBuffer(TheQueue(), buffer, CL_FALSE, at, kBytes, &source[at], NO_EVENTS));
  }
  EXPECT_TRUE(ReadBuffer<uint8_t>(buffer, source.size()) == source);
}

TEST(Bursts, EveryTemporaryStartsAsZeros) {
  constexpr size_t kTemporaries = 600;
  const Kernel add = MakeAddKernel();
  const Memory results = MakeBuffer(kTemporaries * sizeof(int));
  std::vector<int> expected(kTemporaries);
  std::iota(expected.begin(), expected.end(), 1);
  for (size_t i = 0; i < kTemporaries; ++i) {
    const size_t count = 1 + i % 70;
    const Memory temporary = MakeBuffer(count * sizeof(int));
    SetArguments(add, temporary, expected[i]);
    Launch(add, {count});
    CHECK_CL(clEnqueueCopyBuffer(TheQueue(), temporary, results, (count - 1) * sizeof(int),
                                 i * sizeof(int), sizeof(int), NO_EVENTS));
  }
  EXPECT_EQ(ReadBuffer<int>(results, kTemporaries), expected);
}

}  // namespace
}  // namespace cruller::conformance
