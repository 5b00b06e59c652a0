// Leads the witnesses to send the messages that Cruller does.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "conformance/harness/features.h"
#include "conformance/harness/harness.h"
#include "conformance/harness/model.h"
#include "conformance/witness/at_simd_width.h"

namespace cruller::conformance {
namespace {

TEST_P(AtSimdWidth, ElementsOfEverySizeMoveThroughEachAddressSpace) {
  const std::pair<std::string, size_t> kTypes[] = {{"uchar", 1}, {"ushort", 2},   {"uint", 4},
                                                   {"uint2", 8}, {"Dwords3", 12}, {"uint4", 16},
                                                   {"ulong", 8}, {"ulong2", 16},  {"Bytes4", 4}};
  std::string source = R"(
    typedef struct { uint x[3]; } Dwords3;
    typedef struct __attribute__((packed)) { uint x; } Bytes4;
    #define MOVE(T)                                                            \
      KERNEL void move_##T(global const T* in, global T* out, uint zero) {     \
        local T shared[32];                                                    \
        T own[96];                                                             \
        own[ID + zero] = in[SCATTERED];                                        \
        shared[SCATTERED] = own[ID + 2 * zero];                                \
        barrier(CLK_LOCAL_MEM_FENCE);                                          \
        out[SCATTERED] = shared[31 - SCATTERED];                               \
      }                                                                        \
      KERNEL void move_one_##T(global const T* in, global T* out, uint zero) { \
        local T shared[32];                                                    \
        for (uint i = zero; i < 32; ++i) shared[i] = in[i];                    \
        barrier(CLK_LOCAL_MEM_FENCE);                                          \
        for (uint i = zero; i < 32; ++i) out[i] = shared[31 - i];              \
      }
  )";
  for (const auto& [type, size] : kTypes) source += "MOVE(" + type + ")\n";
  const Program program = Build(source);
  for (const auto& [type, size] : kTypes) {
    const Bytes in = random_.Data(kItems * size);
    Bytes want(in.size());
    for (size_t i = 0; i < kItems; ++i) {
      std::memcpy(&want[i * size], &in[(kItems - 1 - i) * size], size);
    }
    for (const std::string& name : {"move_" + type, "move_one_" + type}) {
      const Memory out = MakeBuffer(in.size());
      Run(program, name, MakeBuffer(in), out, cl_uint{0});
      EXPECT_EQ(Difference(ReadBuffer(out, want.size()), want), "") << name;
    }
  }
}

TEST_P(AtSimdWidth, ComputedDoublesAreStoredAsQwords) {
  REQUIRE_EXTENSION("cl_khr_fp64");
  const Program program =
      Build("KERNEL void halve(global double* out) { out[SCATTERED] = ID * 0.5; }");
  std::vector<double> want(kItems);
  for (size_t i = 0; i < kItems; ++i) want[Scattered(i)] = double(i) * 0.5;
  const Memory out = MakeBuffer(kItems * sizeof(double));
  Run(program, "halve", out);
  EXPECT_EQ(ReadBuffer<double>(out, kItems), want);
}

TEST_P(AtSimdWidth, NumbersConvertAndMixWidths) {
  REQUIRE_EXTENSION("cl_khr_fp64");
  const Program program = Build(R"(
    KERNEL void mix(global const float* floats, global const double* doubles, global long* out) {
      size_t i = SCATTERED;
      long wide = (long)doubles[i];
      int narrow = (int)doubles[31 - i];
      out[i] = wide + narrow + (long)floats[i] + (long)ceil(floats[i]) + (wide >> (narrow & 7));
    })");
  std::vector<float> floats(kItems);
  std::vector<double> doubles(kItems);
  for (float& value : floats) value = random_.Real(-1e5, 1e5);
  for (double& value : doubles) value = random_.Real(-1e5, 1e5);
  std::vector<int64_t> want(kItems);
  for (size_t i = 0; i < kItems; ++i) {
    const auto wide = int64_t(doubles[i]);
    const auto narrow = int(doubles[kItems - 1 - i]);
    want[i] =
        wide + narrow + int64_t(floats[i]) + int64_t(std::ceil(floats[i])) + (wide >> (narrow & 7));
  }
  const Memory out = MakeBuffer(kItems * sizeof(int64_t));
  Run(program, "mix", MakeBuffer(floats), MakeBuffer(doubles), out);
  EXPECT_EQ(ReadBuffer<int64_t>(out, kItems), want);
}

TEST_P(AtSimdWidth, EachAtomicWorksWithAndWithoutItsResult) {
  struct Atomic {
    std::string type, call;
    uint32_t (*model)(uint32_t old, uint32_t x);
  };
  const Atomic kAtomics[] = {
      {"uint", "add(p, x)", [](auto old, auto x) { return old + x; }},
      {"uint", "sub(p, x)", [](auto old, auto x) { return old - x; }},
      {"uint", "inc(p)", [](auto old, auto) { return old + 1; }},
      {"uint", "dec(p)", [](auto old, auto) { return old - 1; }},
      {"uint", "and(p, x)", [](auto old, auto x) { return old & x; }},
      {"uint", "or(p, x)", [](auto old, auto x) { return old | x; }},
      {"uint", "xor(p, x)", [](auto old, auto x) { return old ^ x; }},
      {"uint", "xchg(p, x)", [](auto, auto x) { return x; }},
      {"uint", "min(p, x)", [](auto old, auto x) { return std::min(old, x); }},
      {"uint", "max(p, x)", [](auto old, auto x) { return std::max(old, x); }},
      {"int", "min(p, x)", [](auto old, auto x) { return int(x) < int(old) ? x : old; }},
      {"int", "max(p, x)", [](auto old, auto x) { return int(x) > int(old) ? x : old; }},
      {"uint", "cmpxchg(p, x, 7)", [](auto old, auto x) { return old == x ? 7 : old; }},
  };
  // Each of a work-item's four cells gets the operation once, and the last two take the results.
  std::string source = R"(
    #define ATOMIC(NAME, T, CALL)                                          \
      KERNEL void NAME(global T* cells, global const T* operands) {        \
        local T shared[64];                                                \
        global T* own = cells + SCATTERED;                                 \
        T x = operands[SCATTERED];                                         \
        shared[SCATTERED] = shared[SCATTERED + 32] = own[0];               \
        { global T* p = own; CALL; }                                       \
        { global T* p = own + 32; own[128] = CALL; }                       \
        { local T* p = shared + SCATTERED; CALL; }                         \
        { local T* p = shared + SCATTERED + 32; own[160] = CALL; }         \
        barrier(CLK_LOCAL_MEM_FENCE);                                      \
        cells[ID + 64] = shared[ID];                                       \
        cells[ID + 96] = shared[ID + 32];                                  \
      }
  )";
  const auto name = [&](const Atomic& atomic) { return "k" + std::to_string(&atomic - kAtomics); };
  for (const Atomic& atomic : kAtomics) {
    source += "ATOMIC(" + name(atomic) + ", " + atomic.type + ", atomic_" + atomic.call + ")\n";
  }
  const Program program = Build(source);

  std::vector<uint32_t> before(6 * kItems), operands(kItems);
  for (size_t i = 0; i < kItems; ++i) {
    before[i] = before[kItems + i] = random_.Next();
    operands[i] = i % 4 == 0 ? before[i] : random_.Next();
  }
  for (const Atomic& atomic : kAtomics) {
    std::vector<uint32_t> want(before.size());
    for (size_t i = 0; i < want.size(); ++i) {
      const uint32_t old = before[i % kItems];
      want[i] = i < 4 * kItems ? atomic.model(old, operands[i % kItems]) : old;
    }
    const Memory cells = MakeBuffer(before);
    Run(program, name(atomic), cells, MakeBuffer(operands));
    EXPECT_EQ(ReadBuffer<uint32_t>(cells, want.size()), want) << atomic.type << " " << atomic.call;
  }
}

TEST_P(AtSimdWidth, AtomicsOfOneAddressAreCombined) {
  const Program program = Build(R"(
    KERNEL void combine(global int* cells) {
      const int x = ID;
      atomic_add(cells, x);
      atomic_sub(cells + 1, x);
      atomic_or(cells + 2, x);
      atomic_and(cells + 3, x | 64);
      atomic_xor(cells + 4, x + 1);
      atomic_min(cells + 5, -x);
      atomic_max(cells + 6, 4 * x);
      atomic_min((global uint*)cells + 7, x + 1);
      atomic_max((global uint*)cells + 8, 4 * x);
      cells[10] = atomic_add(cells + 9, x) >= 96;
    })");
  const Memory cells = MakeBuffer(std::vector<int>(11, 96));
  Run(program, "combine", cells);
  EXPECT_EQ(ReadBuffer<int>(cells, 11),
            (std::vector{592, -400, 127, 64, 64, -31, 124, 1, 124, 592, 1}));
}

TEST_P(AtSimdWidth, AnImageLoadReturnsOnlyTheChannelsInUse) {
  const Program program = Build(R"(
    #define LOAD(N, D, AT)                                                      \
      KERNEL void load##N##_##D(read_only image##D##d_t image, global uint* out) { \
        uint4 t = read_imageui(image, AT);                                      \
        out[ID] = t.x + (N > 1 ? t.y : 0) + (N > 2 ? t.z : 0);                  \
      }
    #define LOADS(N)                      \
      LOAD(N, 1, (int)SCATTERED)          \
      LOAD(N, 2, (int2)(SCATTERED, ID))   \
      LOAD(N, 3, (int4)(SCATTERED, ID, ID, 0))
    LOADS(1) LOADS(2) LOADS(3)
    constant sampler_t nearest = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    #define SAMPLE(D, AT)                                                   \
      KERNEL void sample_##D(read_only image##D##d_t image, global uint* out) { \
        out[ID] = read_imageui(image, nearest, (AT + 0.5f) / 32).x;         \
      }
    SAMPLE(1, (float)SCATTERED)
    SAMPLE(2, (float2)(SCATTERED, ID))
    SAMPLE(3, (float4)(SCATTERED, ID, ID, 0))
  )");
  const cl_mem_object_type kTypes[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                       CL_MEM_OBJECT_IMAGE3D};
  for (int axes = 1; axes <= 3; ++axes) {
    const Size3 extent = {kItems, axes > 1 ? kItems : 1, axes > 2 ? kItems : 1};
    ModelImage image(kTypes[axes - 1], {CL_RGBA, CL_UNSIGNED_INT8}, extent,
                     random_.Data(4 * Volume(extent)));
    for (int channels = 1; channels <= 3; ++channels) {
      std::vector<uint32_t> want(kItems);
      for (size_t i = 0; i < kItems; ++i) {
        const uint8_t* texel = image.At({Scattered(i), i % extent[1], i % extent[2]}).start;
        want[i] = std::accumulate(texel, texel + channels, 0u);
      }
      const Memory out = MakeBuffer(kItems * sizeof(uint32_t));
      const std::string name = "load" + std::to_string(channels) + "_" + std::to_string(axes);
      Run(program, name, image.memory, out);
      EXPECT_EQ(ReadBuffer<uint32_t>(out, kItems), want) << name;
      if (channels > 1) continue;
      const Memory sampled = MakeBuffer(kItems * sizeof(uint32_t));
      Run(program, "sample_" + std::to_string(axes), image.memory, sampled);
      EXPECT_EQ(ReadBuffer<uint32_t>(sampled, kItems), want) << axes;
    }
  }
}

TEST_P(AtSimdWidth, MoreValuesThanRegistersAreSpilled) {
  constexpr size_t kValues = 140;
  const auto check = [&]<typename T>(const std::string& type, T) {
    // Each value is needed again in the next round, of which the compiler does not know the number.
    const Program program = Build("typedef " + type + R"( T;
      KERNEL void spill(global T* cells, uint rounds) {
        T values[VALUES];
        _Pragma("unroll") for (int i = 0; i < VALUES; ++i) values[i] = cells[32 * i + SCATTERED];
        while (rounds-- > 0) {
          _Pragma("unroll") for (int i = 1; i < VALUES; ++i) values[i] ^= values[i - 1] >> 1;
        }
        _Pragma("unroll") for (int i = 0; i < VALUES; ++i) cells[32 * i + SCATTERED] = values[i];
      })",
                                  "-DVALUES=" + std::to_string(kValues));
    std::vector<T> want(kValues * kItems);
    for (T& value : want) value = random_.Next();
    const Memory cells = MakeBuffer(want);
    constexpr cl_uint kRounds = 2;
    for (cl_uint round = 0; round < kRounds; ++round) {
      for (size_t i = kItems; i < want.size(); ++i) want[i] ^= want[i - kItems] >> 1;
    }
    Run(program, "spill", cells, kRounds);
    EXPECT_EQ(ReadBuffer<T>(cells, want.size()), want) << type;
  };
  check("uint", uint32_t{});
  check("ulong", uint64_t{});
}

TEST_P(AtSimdWidth, SubGroupsMoveBlocksOfEverySize) {
  REQUIRE_EXTENSION("cl_intel_subgroups");
  const Program program = Build(R"(
    #define COPY(NAME, N, COUNT)                                                      \
      KERNEL void NAME(global const uint* in, global uint* out) {                     \
        size_t first = get_sub_group_id() * WIDTH * COUNT;                            \
        intel_sub_group_block_write##N(out + first, intel_sub_group_block_read##N(in + first) + 1); \
      }
    COPY(copy1, , 1) COPY(copy2, 2, 2) COPY(copy4, 4, 4) COPY(copy8, 8, 8)
  )");
  for (const size_t count : {1, 2, 4, 8}) {
    std::vector<uint32_t> in(count * kItems), want(in.size());
    std::iota(in.begin(), in.end(), 0);
    std::iota(want.begin(), want.end(), 1);
    const Memory out = MakeBuffer(want.size() * sizeof(uint32_t));
    Run(program, "copy" + std::to_string(count), MakeBuffer(in), out);
    EXPECT_EQ(ReadBuffer<uint32_t>(out, want.size()), want) << count;
  }
}

TEST_P(AtSimdWidth, WholeTexelsAreReadAndWrittenInEachDimension) {
  const Program program = Build(R"(
    #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
    constant sampler_t nearest = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    #define COPY(D, AT, REAL)                                                        \
      KERNEL void load_##D(read_only image##D##d_t from, write_only image##D##d_t to) { \
        write_imageui(to, AT, read_imageui(from, AT));                               \
      }                                                                              \
      KERNEL void sample_##D(read_only image##D##d_t from, write_only image##D##d_t to) { \
        write_imageui(to, AT, read_imageui(from, nearest, (REAL(AT) + 0.5f) / 32));  \
      }
    COPY(1, (int)SCATTERED, convert_float)
    COPY(2, (int2)(SCATTERED, 0), convert_float2)
    COPY(3, (int4)(SCATTERED, 0, 0, 0), convert_float4)
  )");
  const cl_mem_object_type kTypes[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D,
                                       CL_MEM_OBJECT_IMAGE3D};
  for (int axes = 1; axes <= 3; ++axes) {
    for (const std::string name : {"load_", "sample_"}) {
      const Size3 extent = {kItems, 1, axes > 2 ? 2U : 1U};
      const auto make = [&] {
        return ModelImage(kTypes[axes - 1], {CL_RGBA, CL_UNSIGNED_INT8}, extent,
                          random_.Data(4 * Volume(extent)));
      };
      ModelImage from = make(), to = make();
      Run(program, name + std::to_string(axes), from.memory, to.memory);
      CopyBox(from.At({0, 0, 0}), to.At({0, 0, 0}), from.InBytes({kItems, 1, 1}));
      EXPECT_EQ(to.Difference(), "") << name << axes;
    }
  }
}

// Asked to flush, the compiler does no more than leave cr0 as the thread found it.
TEST(Threads, StartWithDenormalsFlushed) {
  for (const bool flush : {false, true}) {
    const Program program = BuildProgram("kernel void add(global float* x) { x[0] += x[1]; }",
                                         flush ? "-cl-denorms-are-zero" : "");
    const Memory bits = MakeBuffer(std::vector<uint32_t>{1, 2});
    const Kernel kernel = MakeKernel(program, "add");
    SetArguments(kernel, bits);
    Launch(kernel, {1});
    EXPECT_EQ(ReadBuffer<uint32_t>(bits, 1)[0], flush ? 0u : 3u);
  }
}

INSTANTIATE_TEST_SUITE_P(Forms, AtSimdWidth,
                         testing::Values(Shape{8, false}, Shape{16, false}, Shape{32, false},
                                         Shape{8, true}, Shape{32, true}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cruller::conformance
