// Pointers and work-item IDs that a compiler must not take to be small, positive or apart.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

using Integers = std::vector<int>;

Integers Counting(size_t count) {
  Integers values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(Addresses, MayStepBackAndLeaveTheirBufferOnTheWay) {
  const Program program = BuildProgram(R"(
      kernel void run(global int* out, global const int* in, int back, long far, uint wrapping) {
        const int i = get_global_id(0);
        global const int* end = in + 64;
        int sum = end[back - i] + (in + far)[i - far] + in[wrapping + i + 5];
        for (global const int* p = end - 1 - i; p >= in; p -= 16) sum += *p;
        out[i] = sum;
      })");
  const Kernel kernel = MakeKernel(program, "run");
  const Memory out = MakeBuffer(40 * sizeof(int)), in = MakeBuffer(Counting(64));
  SetArguments(kernel, out, in, -3, cl_long{0x1'2345'6789}, cl_uint(-2));
  Launch(kernel, {40});
  const Integers sums = ReadBuffer<int>(out, 40);
  for (int i = 0; i < 40; ++i) {
    int wanted = 61 - i + i + i + 3;
    for (int at = 63 - i; at >= 0; at -= 16) wanted += at;
    EXPECT_EQ(sums[i], wanted) << i;
  }
}

TEST(Addresses, OfTwoArgumentsMayBeTheSame) {
  const Program program = BuildProgram(R"(
      kernel void run(global int* a, global int* b) {
        const size_t i = 4 * get_global_id(0);
        const int first = a[i];
        b[i + 1] = 100;
        const int second = a[i + 1];
        a[i + 2] = first + second;
        b[i + 2] += 7;
        a[i + 3] = b[i + 2];
      })");
  const Kernel kernel = MakeKernel(program, "run");
  const Memory data = MakeBuffer(Counting(8));
  SetArguments(kernel, data, data);
  Launch(kernel, {2});
  EXPECT_EQ(ReadBuffer<int>(data, 8), (Integers{0, 100, 107, 107, 4, 100, 111, 111}));
}

TEST(Addresses, MayComeFromEitherOfTwoBuffersOrFromNone) {
  const Program program = BuildProgram(R"(
      kernel void run(global int* a, global int* b, global const int* extra, int rounds) {
        const int i = get_global_id(0);
        global int* from = a + i;
        global int* to = b + i;
        for (int round = 0; round < rounds + i; ++round) {
          *to = *from + (extra ? extra[i] : 10);
          global int* const last = from;
          from = to;
          to = last;
        }
      })");
  const Kernel kernel = MakeKernel(program, "run");
  const Memory ones = MakeBuffer(Integers(3, 1));
  for (const int step : {1, 10}) {
    const Memory a = MakeBuffer(Integers(3, 0)), b = MakeBuffer(Integers(3, 0));
    SetArguments(kernel, a, b, step == 1 ? ones.get() : nullptr, 2);
    Launch(kernel, {3});
    EXPECT_EQ(ReadBuffer<int>(a, 3), (Integers{2 * step, 2 * step, 4 * step}));
    EXPECT_EQ(ReadBuffer<int>(b, 3), (Integers{step, 3 * step, 3 * step}));
  }
}

TEST(Addresses, OfHostMemoryNeedOnlyTheirTypesAlignment) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void run(global uchar* p) { vstore4(vload4(get_global_id(0), p).wzyx, get_global_id(0), p); })"),
                                   "run");
  for (size_t start = 0; start < 20; ++start) {
    alignas(16) std::array<uint8_t, 32> host;
    std::iota(host.begin(), host.end(), 0);
    cl_int code = CL_SUCCESS;
    const Memory buffer(clCreateBuffer(TheContext(), CL_MEM_USE_HOST_PTR, 8, &host[start], &code));
    CHECK_CL(code);
    Bytes wanted(&host[start], &host[start + 8]);
    std::reverse(&wanted[0], &wanted[4]);
    std::reverse(wanted.begin() + 4, wanted.end());
    SetArguments(kernel, buffer);
    Launch(kernel, {2});
    EXPECT_EQ(ReadBuffer(buffer, 8), wanted) << start;
  }
}

TEST(GlobalIds, KeepTheirUpperBits) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void run(global ulong* out) {
        const ulong id = get_global_id(0);
        out[id - get_global_offset(0)] = id < 0x80000000 ? id * 3 : id / 3;
      })"),
                                   "run");
  const Memory out = MakeBuffer(8 * sizeof(cl_ulong));
  SetArguments(kernel, out);
  for (const size_t first :
       {0UL, (1UL << 29) - 4, 1UL << 29, (1UL << 29) + 1, (1UL << 31) - 4, (1UL << 32) - 9}) {
    Launch(kernel, {8}, {4}, {first});
    const std::vector<cl_ulong> values = ReadBuffer<cl_ulong>(out, 8);
    for (size_t id = first; id < first + 8; ++id)
      EXPECT_EQ(values[id - first], id < 0x80000000 ? id * 3 : id / 3) << id;
  }
}

}  // namespace
}  // namespace cruller::conformance
