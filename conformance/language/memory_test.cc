// Work-items, arguments, address spaces, vectors in memory and atomics.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "conformance/harness/features.h"
#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

using Ints = std::vector<int>;

constexpr char kOpenClC3[] = "-cl-std=CL3.0";

// Runs the kernel `run`, whose first argument holds `data`, and returns what it then holds.
template <typename... Others>
Ints RunOn(const Ints& data, const std::string& source, const std::string& options,
           size_t global_size, size_t group_size, const Others&... others) {
  const Kernel kernel = MakeKernel(BuildProgram(source, options), "run");
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer, others...);
  Launch(kernel, {global_size}, {group_size});
  return ReadBuffer<int>(buffer, data.size());
}

Ints Counting(size_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST(WorkItems, KnowTheirPlaceInEveryDimension) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void run(global ulong8* out, uint dimensions) {
      for (uint d = 0; d < dimensions; ++d) {
        out[get_global_linear_id() * 4 + d] = (ulong8)(
            get_global_id(d), get_local_id(d), get_group_id(d), get_global_size(d),
            get_local_size(d), get_num_groups(d), get_global_offset(d),
            get_local_linear_id() * 10 + get_work_dim());
      }
    })",
                                                kOpenClC3),
                                   "run");
  const size_t global[] = {10, 6, 4, 1}, group[] = {5, 2, 2, 1}, offset[] = {7, 0, 1000, 0};
  constexpr size_t kItems = 240;
  const Memory out = MakeBuffer(kItems * 4 * sizeof(cl_ulong8));
  SetArguments(kernel, out, 4u);
  Launch(kernel, {global, global + 3}, {group, group + 3}, {offset, offset + 3});
  const auto got = ReadBuffer<std::array<size_t, 8>>(out, kItems * 4);
  for (size_t item = 0; item < kItems; ++item) {
    const size_t at[] = {item % 10, item / 10 % 6, item / 60, 0};
    const size_t in_group = (at[2] % 2 * 2 + at[1] % 2) * 5 + at[0] % 5;
    for (size_t d = 0; d < 4; ++d) {
      ASSERT_EQ(got[item * 4 + d],
                (std::array{at[d] + offset[d], at[d] % group[d], at[d] / group[d], global[d],
                            group[d], global[d] / group[d], offset[d], in_group * 10 + 3}));
    }
  }
}

TEST(WorkItems, MeetAtBarriersInALoop) {
  const Ints got = RunOn(Counting(512), R"(
    void Step(local int* restrict sums, int span) {
      const int id = get_local_id(0), add = id >= span ? sums[id - span] : 0;
      barrier(CLK_LOCAL_MEM_FENCE);
      sums[id] += add;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    kernel void run(global int* data, local int* restrict sums) {
      local int total;
      sums[get_local_id(0)] = data[get_global_id(0)];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int span = 1; span < get_local_size(0); span *= 2) Step(sums, span);
      if (get_local_id(0) == 0) total = sums[255];
      barrier(CLK_LOCAL_MEM_FENCE);
      data[get_global_id(0)] = total - sums[get_local_id(0)];
    })",
                         "", 512, 256, LocalMemory{1024});
  for (int i = 0; i < 512; ++i) {
    const int last = i / 256 * 256 + 255;
    ASSERT_EQ(got[i], (last - i) * (last + i + 1) / 2) << i;
  }
}

TEST(Arguments, OfEverySizeArrive) {
  struct Mixed {
    char tag;
    cl_float4 vector;
    short list[5];
  };
  struct Odd {
    uint8_t bytes[3];
  };
  EXPECT_EQ(RunOn(Ints(9), R"(
    typedef struct { char tag; float4 vector; short list[5]; } Mixed;
    typedef struct { uchar bytes[3]; } Odd;
    kernel void run(global int* out, char a, long b, Odd c, short3 d, Mixed e, uchar16 f,
                    constant int* g, global int* null) {
      e.list[get_global_id(0)] += 100;
      vstore8((int8)(a, b >> 32, c.bytes[2], d.z, e.vector.w, e.list[0] + e.list[e.tag], f.sF, g[2]),
              0, out);
      out[8] = null == 0;
    })",
                  "", 1, 1, char{-1}, cl_long{2} << 32, Odd{{0, 0, 3}}, cl_short3{{0, 0, -4}},
                  Mixed{3, {{0, 0, 0, 5}}, {1, 0, 0, 5, 0}},
                  cl_uchar16{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 7}},
                  MakeBuffer(Ints{0, 0, 8}), cl_mem{}),
            (Ints{-1, 2, 3, -4, 5, 106, 7, 8, 1}));
}

TEST(Kernels, CallEachOther) {
  EXPECT_EQ(RunOn({1, 2}, R"(
    kernel void twice(global int* data) { data[get_global_id(0)] *= 2; }
    inline int next(int x) { return x + 1; }
    kernel void run(global int* data) {
      twice(data);
      data[get_global_id(0)] = next(data[get_global_id(0)]);
      twice(data);
    })",
                  "", 2, 1),
            (Ints{6, 10}));
}

TEST(Vectors, SwizzleShuffleAndReduce) {
  EXPECT_EQ(RunOn(Counting(16), R"(
    kernel void run(global int* data) {
      int16 all_of = vload16(0, data);
      const uint4 mask = as_uint4(all_of.s3210) * 5;
      all_of.lo.even = shuffle(all_of.hi, mask);
      all_of.lo.odd = shuffle2(all_of.s01, -all_of.sEF, mask);
      all_of.s89AB = (int4)(any(all_of.s1357), all(all_of.s1357), all(-all_of.sCDE), any(all_of.sCD));
      all_of.sCDEF = convert_int4(as_uchar4(all_of.sF * 0x01020304).wzyx);
      vstore16(all_of, 0, data);
    })",
                  "", 1, 1),
            (Ints{15, -15, 10, -14, 13, 1, 8, 15, 1, 0, 1, 0, 15, 30, 45, 60}));
}

TEST(Vectors, EachHalfOfAStoredOneIsReadBack) {
  EXPECT_EQ(RunOn(Counting(16), R"(
    kernel void run(global int* data) {
      vstore8(vload8(1, data) + 100, 0, data);
      vstore4(2 * vload4(1, data), 2, data);
      vstore4(3 * vload4(0, data), 3, data);
    })",
                  "", 1, 1),
            (Ints{108, 109, 110, 111, 112, 113, 114, 115, 224, 226, 228, 230, 324, 327, 330, 333}));
}

TEST(Vectors, ThreeShortsAreReadFromThreeLongs) {
  EXPECT_EQ(RunOn({5, 6, 7, 1}, R"(
    kernel void run(global int* data) {
      ulong bytes[8] = {0};
      int3 numbers = vload3(0, data);
      for (int i = 0; i < data[3]; ++i) {
        vstore3(convert_ulong3(numbers), 0, bytes);
        numbers = convert_int3(vload3(0, (ushort*)bytes + 6));
      }
      vstore3(numbers, 0, data);
    })",
                  "", 1, 1),
            (Ints{0, 0, 7, 1}));
}

TEST(Vectors, LoadAndStoreAtAnyElementInEveryAddressSpace) {
  for (const Type& type : {kUchar, kShort, kFloat, kUlong}) {
    const std::string source = std::string("typedef ") + type.name + R"( T;
      #define MOVE(N) { \
        T own[40]; \
        vstore##N(vload##N(1, in + shift), 1, shared + shift); \
        vstore##N(vload##N(1, shared + shift), 1, own + shift); \
        vstore##N(vload##N(1, own + shift), 1, out + shift); \
        out += 40; \
      }
      kernel void run(global T* out, constant T* in, int shift) {
        local T shared[40];
        MOVE(2) MOVE(3) MOVE(4) MOVE(8) MOVE(16)
      })";
    constexpr size_t kWidths[] = {2, 3, 4, 8, 16};
    const Kernel kernel = MakeKernel(BuildProgram(source), "run");
    const size_t element_bytes = type.bits / 8;
    Random random;
    const Bytes in = random.Data(40 * element_bytes);
    Bytes want = random.Data(5 * in.size());
    const Memory out = MakeBuffer(want), constants = MakeBuffer(in);
    SetArguments(kernel, out, constants, 3);
    Launch(kernel, {1});
    for (size_t i = 0; i < 5; ++i) {
      const size_t start = (3 + kWidths[i]) * element_bytes;
      std::copy_n(&in[start], kWidths[i] * element_bytes, &want[i * in.size() + start]);
    }
    EXPECT_EQ(ReadBuffer(out, want.size()), want) << type.name;
  }
}

TEST(Vectors, OfThreeSmallElementsKeepTheirValuesBesideThePadding) {
  const Ints got = RunOn({0x04030201, 0x08070605, 0, 0, 0}, R"(
    kernel void run(global int* data) {
      *(global char3*)(data + 4) = vload3(0, (global char*)data + 1);
      *(global short3*)(data + 2) = vload3(0, (global short*)data + 1);
    })",
                         "", 1, 1);
  EXPECT_EQ(got[2], 0x06050403);
  EXPECT_EQ(got[3] & 0xFFFF, 0x0807);
  EXPECT_EQ(got[4] & 0xFFFFFF, 0x040302);
}

TEST(AsyncCopies, GatherAndScatter) {
  const Ints got = RunOn(Counting(400), R"(
    kernel void run(global int2* data) {
      local int2 shared[50];
      prefetch(data, 100);
      event_t events[2];
      events[0] = async_work_group_strided_copy(shared, data, 30, 3, 0);
      events[1] = async_work_group_copy(shared + 30, data + 1, 20, 0);
      wait_group_events(2, events);
      event_t out = async_work_group_strided_copy(data + 100, shared, 50, 2, 0);
      wait_group_events(1, &out);
    })",
                         "", 24, 24);
  Ints want = Counting(400);
  for (int i = 0; i < 100; ++i) {
    want[200 + i / 2 * 4 + i % 2] = (i < 60 ? i / 2 * 3 : i / 2 - 29) * 2 + i % 2;
  }
  EXPECT_EQ(got, want);
}

TEST(Variables, ConstantTablesMayHoldPointers) {
  EXPECT_EQ(RunOn({0, 1, 2}, R"(
    typedef struct { char weight; constant char* text; float3 scale; } Entry;
    constant char greeting[] = "hello";
    constant Entry entries[] = {{1, "abc", (float3)(0, 0, 1)}, {2, greeting + 3, (float3)10}, {3, 0}};
    kernel void run(global int* data) {
      const Entry entry = entries[data[get_global_id(0)]];
      data[get_global_id(0)] = entry.weight + (entry.text ? entry.text[1] * entry.scale.z : 0);
    })",
                  "", 3, 1),
            (Ints{1 + 'b', 2 + 10 * 'o', 3}));
}

// Both tables are bytes, and are read as vectors. The second is the library's, for large angles.
TEST(Variables, ATableIsAlignedForItsReadsWhateverPrecedesIt) {
  REQUIRE_EXTENSION("cl_khr_fp64");
  EXPECT_EQ(RunOn({0, 1}, R"(
    constant uchar odd[3] = {1, 2, 3};
    constant uchar rows[33] = {[4] = 10, [20] = 20};
    kernel void run(global int* data) {
      const int i = data[get_global_id(0)];
      const int first = odd[i];
      const uint4 row = ((constant uint4*)rows)[i];
      data[get_global_id(0)] = first + row.x + row.y + (int)(1000 * sin(1e22 * (i + 1)));
    })",
                  "", 2, 1),
            (Ints{11 - 852, 22 - 891}));
}

TEST(Variables, AtProgramScopeLastBetweenKernels) {
  const Program program = BuildProgram(R"(
    global int counts[2] = {10, 20};
    int* global chosen = &counts[1];
    kernel void add() { static global int calls; *chosen += ++calls; }
    kernel void get(global int* out) { vstore2(vload2(0, counts), 0, out); })",
                                       kOpenClC3);
  const Kernel add = MakeKernel(program, "add"), get = MakeKernel(program, "get");
  const Memory out = MakeBuffer(2 * sizeof(int));
  SetArguments(get, out);
  Launch(add, {1});
  Launch(add, {1});
  Launch(get, {1});
  EXPECT_EQ(ReadBuffer<int>(out, 2), (Ints{10, 23}));
}

TEST(GenericPointers, ReachEverySpaceWhenChosenAtRunTime) {
  EXPECT_EQ(RunOn({0, 1, 2, 3, 0, 0, 0, 0}, R"(
    kernel void run(global int* data) {
      local int shared[4];
      const int id = get_local_id(0);
      int own[2] = {30, 31};
      shared[id] = 20 + id;
      data[4 + id] = 10 + id;
      int* places[] = {shared + id, data + 4 + id, own + id % 2, (local int*)0};
      int* place = places[data[id]];
      int kind = 100 * !!to_local(place) + 200 * !!to_global(place) + 300 * !!to_private(place);
      if (id == 0 && get_fence(place) & CLK_LOCAL_MEM_FENCE) kind += 1000;
      if (place) *place += kind;
      data[id] = place ? shared[id] + data[4 + id] + own[0] : -1;
    })",
                  kOpenClC3, 4, 4),
            (Ints{1160, 262, 364, -1, 10, 211, 12, 13}));
}

TEST(Pointers, ToTheFirstLocalAndPrivateVariablesAreNotNull) {
  EXPECT_EQ(RunOn({0, 0}, R"(
    kernel void run(global int* data) {
      local int shared[4];
      int own[4];
      local int* volatile to_shared = shared + data[0];
      int* volatile to_own = own + data[0];
      data[0] = to_shared != 0;
      data[1] = to_own != 0;
    })",
                  "", 1, 1),
            (Ints{1, 1}));
}

TEST(Atomics, CombineInGlobalAndLocalMemory) {
  const Ints start = {0, 0, 0, 0, 0, 0, 0, 0, 0, -1, 0, 0, -1};
  const Ints want = {4560, -4560, 96, -96, -40, 55, 0, -1, 0x7FFF, ~0x7FFF, 96, 288, 4559};
  for (const char* space : {"global", "local"}) {
    EXPECT_EQ(RunOn(start, R"(
      int Update(volatile SPACE int* at, int id) {
        atomic_add(at + 0, id);
        atom_sub(at + 1, id);
        atomic_inc(at + 2);
        atomic_dec(at + 3);
        atomic_min(at + 4, id - 40);
        atomic_max(at + 5, id - 40);
        atomic_min((volatile SPACE uint*)at + 6, (uint)(id - 40));
        atomic_max((volatile SPACE uint*)at + 7, (uint)(id - 40));
        atomic_or(at + 8, 1 << id % 15);
        atomic_and(at + 9, ~(1 << id % 15));
        atomic_xor(at + 10, id + 1);
        for (int seen = 0, was; (was = atomic_cmpxchg(at + 11, seen, seen + 3)) != seen;) seen = was;
        return atomic_xchg(at + 12, id);
      }
      kernel void run(global int* global_copy) {
        local int local_copy[13];
        const int id = get_local_id(0);
        if (id < 13) local_copy[id] = global_copy[id];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const int replaced = Update(COPY, id);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        atomic_add(COPY + 12, replaced);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (id < 13) global_copy[id] = COPY[id];
      })",
                    std::string("-DSPACE=") + space + " -DCOPY=" + space + "_copy", 96, 96),
              want)
        << space;
  }
}

TEST(Atomics, OfOpenClC3CombineAcrossGroups) {
  const Ints got = RunOn(Ints(6), R"(
    void AddFloat(volatile atomic_float* sum, float x) {
      float seen = atomic_load_explicit(sum, memory_order_relaxed);
      while (!atomic_compare_exchange_weak(sum, &seen, seen + x)) {}
    }
    kernel void run(global atomic_int* data) {
      local atomic_uint in_group;
      const int id = get_global_id(0);
      if (get_local_id(0) == 0) atomic_init(&in_group, 5);
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      atomic_fetch_add_explicit(&in_group, 1, memory_order_acq_rel, memory_scope_work_group);
      work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
      atomic_fetch_max(data + 0, (int)atomic_load(&in_group));
      atomic_fetch_sub(data + 1, id);
      AddFloat((global atomic_float*)(data + 2), 0.5f);
      if (!atomic_flag_test_and_set((global atomic_flag*)(data + 3))) atomic_fetch_add(data + 4, 1);
      atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
      if (id == 77) atomic_store_explicit(data + 5, id, memory_order_release);
    })",
                         kOpenClC3, 128, 32);
  EXPECT_EQ(got[0], 37);
  EXPECT_EQ(got[1], -127 * 64);
  EXPECT_EQ(got[2], kFloat.ToBits(64));
  EXPECT_EQ(got[4], 1);
  EXPECT_EQ(got[5], 77);
}

// An even work-item's expected value is the object itself, so a write to it would undo the
// exchange.
TEST(Atomics, OfOpenClC3WriteTheExpectedValueOnlyOnFailure) {
  const Ints got = RunOn({1, 2, 3, 4, 5, 6, 7, 7}, R"(
    kernel void run(global int* data, int odd_step) {
      const int i = get_local_id(0);
      global int* expected = data + i + i % 2 * odd_step;
      data[6 + i] = atomic_compare_exchange_strong((global atomic_int*)data + i, expected, 9);
    })",
                         kOpenClC3, 2, 2, 3);
  EXPECT_EQ(got, (Ints{9, 2, 3, 4, 2, 6, 1, 0}));
}

}  // namespace
}  // namespace cruller::conformance
