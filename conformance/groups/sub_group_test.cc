// The Khronos sub-group functions, and the queries about sub-groups.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>

#include "conformance/groups/collective.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

using Uints = std::vector<uint32_t>;

class SubGroupTest : public testing::TestWithParam<Type> {
  void SetUp() override {
    if (GetParam().name == kDouble.name && !HasDoubles()) GTEST_SKIP();
  }
};
INSTANTIATE_TEST_SUITE_P(, SubGroupTest, testing::ValuesIn(kAllTypes),
                         testing::PrintToStringParamName());

// An expression that gives the `x` of another lane.
Case Moving(std::string expression, uint32_t (*source)(const Item&)) {
  return {std::move(expression),
          [=](const Team& team, const Item& own) { return ValueOf(team, source(own)); }};
}

std::vector<Case> Shuffles() {
  return {
      Moving("sub_group_shuffle(x, n / 2 % size)", [](const Item& i) { return i.n / 2 % i.size; }),
      Moving("sub_group_shuffle(x, 3)", [](const Item&) { return 3U; }),
      Moving("sub_group_shuffle_xor(x, 5)", [](const Item& i) { return i.lane ^ 5; }),
      Moving("sub_group_shuffle_up(x, n / 2 % 3)",
             [](const Item& i) { return i.lane - i.n / 2 % 3; }),
      Moving("sub_group_shuffle_down(x, n / 2 % 3)",
             [](const Item& i) { return i.lane + i.n / 2 % 3; }),
      Moving("sub_group_non_uniform_broadcast(x, size - 1)",
             [](const Item& i) { return i.size - 1; }),
      {"sub_group_broadcast_first(x)", [](const Team& team, const Item&) { return team[0].x; }},
  };
}

TEST_P(SubGroupTest, WholeSubGroupsExchangeAndCombine) {
  std::vector<Case> cases = Combinations(GetParam(), "sub_group_", {"add", "min", "max"});
  std::ranges::copy(Shuffles(), std::back_inserter(cases));
  cases.push_back(
      Moving("sub_group_broadcast(x, size / 2)", [](const Item& i) { return i.size / 2; }));
  ExpectModelled(GetParam(), Teams::kSubGroups, cases);
}

TEST_P(SubGroupTest, PartsOfSubGroupsExchangeAndCombine) {
  const Type& type = GetParam();
  std::vector<Case> cases = Shuffles();
  const auto add = [&](const char* prefix, const std::vector<std::string>& names, int cluster) {
    std::ranges::copy(Combinations(type, prefix, names, cluster), std::back_inserter(cases));
  };
  add("sub_group_non_uniform_", {"mul", "min"}, 0);
  add("sub_group_clustered_", {"add"}, 4);
  add("sub_group_clustered_", {"max"}, 8);
  if (!type.is_float()) add("sub_group_clustered_", {"and", "or", "xor"}, 2);
  cases.push_back({"sub_group_non_uniform_all_equal((T)(n % 16 < 2)) != 0",
                   [](const Team& team, const Item& own) {
                     return std::ranges::all_of(team, [&](const Item& item) {
                       return (item.n % 16 < 2) == (own.n % 16 < 2);
                     });
                   }});
  ExpectModelled(type, Teams::kPartedSubGroups, cases);
}

void ExpectShuffleDownByTwo(Teams teams) {
  for (const Type& type : {kUint, kLong}) {
    ExpectModelled(
        type, teams,
        {Moving("sub_group_shuffle_down(x, 2)", [](const Item& i) { return i.lane + 2; })});
  }
}

TEST(SubGroups, ShuffleDownByAConstant) { ExpectShuffleDownByTwo(Teams::kSubGroups); }
TEST(SubGroups, ShuffleDownByAConstantInABranch) {
  ExpectShuffleDownByTwo(Teams::kPartedSubGroups);
}

TEST(SubGroups, CombineBitsAndTruths) {
  ExpectModelled(
      kInt, Teams::kPartedSubGroups,
      Combinations(kInt, "sub_group_non_uniform_",
                   {"add", "and", "or", "xor", "logical_and", "logical_or", "logical_xor"}));
}

TEST(SubGroups, Rotate) {
  REQUIRE_EXTENSION("cl_khr_subgroup_rotate");
  ExpectModelled(
      kLong, Teams::kSubGroups,
      {Moving("sub_group_rotate(x, 3)", [](const Item& i) { return (i.lane + 3) % i.width; }),
       Moving("sub_group_clustered_rotate(x, 5, 4)",
              [](const Item& i) { return i.lane / 4 * 4 + (i.lane + 5) % 4; })});
}

TEST(SubGroups, BroadcastVectors) {
  ExpectModelled(
      kShort, Teams::kSubGroups,
      {Moving("sub_group_broadcast((short3)(y, y, x), 2).z", [](const Item&) { return 2U; }),
       Moving("sub_group_broadcast((long16)(x), size - 1).sd",
              [](const Item& i) { return i.size - 1; })});
}

uint32_t Ballot(const Team& team, uint32_t bits_of_n) {
  uint32_t ballot = 0;
  for (const Item& item : team) ballot |= uint32_t{(item.n & bits_of_n) != 0} << item.lane;
  return ballot;
}

uint32_t LowBits(uint32_t count) { return (uint64_t{1} << count) - 1; }

TEST(SubGroups, Vote) {
  const auto any = [](const Team& team, const Item&) {
    return std::ranges::any_of(team, [](const Item& item) { return (item.n & 30) == 0; });
  };
  const auto all = [=](const Team& team, const Item& own) { return !any(team, own); };
  ExpectModelled(kUint, Teams::kSubGroups,
                 {{"sub_group_any((n & 30) == 0) != 0", any}, {"sub_group_all(n & 30) != 0", all}});
  ExpectModelled(
      kUint, Teams::kPartedSubGroups,
      {{"sub_group_non_uniform_any((n & 30) == 0) != 0", any},
       {"sub_group_non_uniform_all(n & 30) != 0", all},
       {"sub_group_elect() != 0",
        [](const Team& team, const Item& own) { return team[0].lane == own.lane; }},
       {"sub_group_ballot(n & 4).x", [](const Team& team, const Item&) { return Ballot(team, 4); }},
       {"sub_group_ballot(1).x", [](const Team& team, const Item&) { return Ballot(team, ~0U); }},
       {"sub_group_ballot(1).y", [](const Team&, const Item&) { return 0; }}});
}

TEST(SubGroups, ReadBallots) {
  const auto of_item = [](const char* expression, uint32_t (*model)(const Item&)) {
    return Case{expression, [=](const Team&, const Item& own) { return model(own); }};
  };
  ExpectModelled(
      kUint, Teams::kSubGroups,
      {of_item("get_sub_group_eq_mask().x", [](const Item& i) { return 1U << i.lane; }),
       of_item("get_sub_group_lt_mask().x", [](const Item& i) { return LowBits(i.lane); }),
       of_item("get_sub_group_le_mask().x", [](const Item& i) { return LowBits(i.lane + 1); }),
       of_item("get_sub_group_ge_mask().x & UINT_MAX >> (32 - size)",
               [](const Item& i) { return LowBits(i.size) - LowBits(i.lane); }),
       of_item("get_sub_group_gt_mask().x & UINT_MAX >> (32 - size)",
               [](const Item& i) { return LowBits(i.size) - LowBits(i.lane + 1); }),
       of_item("sub_group_inverse_ballot((uint4)0x9A6C35D2) != 0",
               [](const Item& i) { return 0x9A6C35D2 >> i.lane & 1; }),
       of_item("sub_group_ballot_bit_extract((uint4)n, 2) != 0",
               [](const Item& i) { return i.n >> 2 & 1; }),
       of_item("sub_group_ballot_bit_count((uint4)n)",
               [](const Item& i) -> uint32_t { return std::popcount(i.n & LowBits(i.width)); }),
       of_item("sub_group_ballot_inclusive_scan((uint4)n)",
               [](const Item& i) -> uint32_t { return std::popcount(i.n & LowBits(i.lane + 1)); }),
       of_item("sub_group_ballot_exclusive_scan((uint4)n)",
               [](const Item& i) -> uint32_t { return std::popcount(i.n & LowBits(i.lane)); }),
       of_item("sub_group_ballot_find_lsb((uint4)(n | 16))",
               [](const Item& i) -> uint32_t { return std::countr_zero(i.n | 16); }),
       of_item("sub_group_ballot_find_msb((uint4)(n | 1))", [](const Item& i) -> uint32_t {
         return std::bit_width((i.n & LowBits(i.width)) | 1) - 1;
       })});
}

uint32_t CountOf(const Team& team, std::function<bool(uint32_t n)> holds) {
  return std::ranges::count_if(team, [&](const Item& item) { return holds(item.n); });
}

TEST(SubGroups, PartAndMeetAgainInBranchesAndLoops) {
  ExpectModelled(
      kUint, Teams::kSubGroups,
      {// The lanes that are still in a loop.
       {"({ uint sum = 0; for (uint i = 0; i < n % 7; ++i) sum += "
        "sub_group_non_uniform_reduce_add(i); sum; })",
        [](const Team& team, const Item& own) {
          uint32_t sum = 0;
          for (uint32_t i = 0; i < own.n % 7; ++i) {
            sum += i * CountOf(team, [=](uint32_t n) { return i < n % 7; });
          }
          return sum;
        }},
       // All of them after it, with what each had when it left.
       {R"(({ uint count = 0;
              for (uint i = 0; i <= n % 5; ++i) count = popcount(sub_group_ballot(1).x);
              sub_group_shuffle(count, size - 1 - lane); }))",
        [](const Team& team, const Item& own) {
          const uint32_t last = team[own.size - 1 - own.lane].n % 5;
          return CountOf(team, [=](uint32_t n) { return n % 5 >= last; });
        }},
       // Those that come to one block by two edges.
       {R"(({ uint count = 0;
              if (n & 1 || *(volatile global uint*)&AT(2) & 2) count = sub_group_non_uniform_reduce_add(1);
              count; }))",
        [](const Team& team, const Item& own) {
          return own.n % 4 == 0 ? 0 : CountOf(team, [](uint32_t n) { return n % 4 != 0; });
        }},
       // Those that neither left the loop nor skipped the rest of an iteration.
       {R"(({ uint sum = 0;
              for (uint i = 0; i < size; ++i) {
                if (n >> i & 1) {
                  if (*(volatile global uint*)&AT(2) >> 29 == i) break;
                } else {
                  sum += popcount(sub_group_ballot(1).x);
                }
              }
              sum; }))",
        [](const Team& team, const Item& own) {
          uint32_t sum = 0;
          for (uint32_t i = 0; i < own.size; ++i) {
            const auto counts = [=](uint32_t n) {
              return (n >> i & 1) == 0 && !(n >> 29 < i && (n >> (n >> 29) & 1) != 0);
            };
            if (counts(own.n)) sum += CountOf(team, counts);
          }
          return sum;
        }},
       // A value that a loop feeds back through one of its own lanes.
       {"({ uint v = x; for (uint i = 0; i < size; ++i) v += sub_group_broadcast(v, 1); v; })",
        [](const Team& team, const Item& own) {
          return uint32_t(uint32_t(own.x) + uint32_t(team[1].x) * LowBits(own.size));
        }}});
}

TEST(SubGroups, ShareMemoryAcrossTheirBarrier) {
  constexpr size_t kItems = 96;
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(R"(
      KERNEL void run(global uint* restrict data, local uint* restrict near) {
        const uint i = get_local_id(0);
        near[i] = data[i] = 3 * i;
        sub_group_barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        const uint sum = near[i ^ 1] + data[i ^ 6];
        sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);
        data[i] = sum;
      })");
    const Memory data = MakeBuffer(kItems * 4);
    SetArguments(kernel, data, LocalMemory{kItems * 4});
    Launch(kernel, {kItems}, {kItems});
    const Uints got = ReadBuffer<uint32_t>(data, kItems);
    for (uint32_t i = 0; i < kItems; ++i)
      ASSERT_EQ(got[i], 3 * ((i ^ 1) + (i ^ 6))) << variant.Name();
  }
}

TEST(SubGroups, WaitForEachOther) {
  ASSERT_TRUE(DeviceValue<cl_bool>(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS));
  const Kernel kernel = Variant().Build(R"(
    KERNEL void run(global atomic_uint* turn) {
      const uint mine = get_num_sub_groups() - 1 - get_sub_group_id();
      if (get_sub_group_local_id() != 0) return;
      while (atomic_load(turn) != mine) {}
      atomic_store(turn, mine + 1);
    })");
  const Memory turn = MakeBuffer(Uints{0});
  SetArguments(kernel, turn);
  Launch(kernel, {128}, {128});
  EXPECT_EQ(ReadBuffer<uint32_t>(turn, 1)[0],
            SubGroupInfo(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, {128}));
}

TEST(SubGroups, KnowTheirPlaceInARangeThatIsNotUniform) {
  constexpr size_t kItems = 170, kGroupItems = 100;
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(R"(
      KERNEL void run(global uint8* out) {
        out[get_global_id(0)] = (uint8)(
            get_sub_group_id(), get_sub_group_local_id(), get_sub_group_size(), get_num_sub_groups(),
            get_enqueued_num_sub_groups(), get_max_sub_group_size(), 0, 0);
      })");
    const size_t width =
        SubGroupInfo(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, {kGroupItems});
    const size_t count = SubGroupInfo(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, {kGroupItems});
    const Memory out = MakeBuffer(kItems * sizeof(cl_uint8));
    SetArguments(kernel, out);
    Launch(kernel, {kItems}, {kGroupItems});
    const Uints got = ReadBuffer<uint32_t>(out, kItems * 8);
    for (size_t i = 0; i < kItems; ++i) {
      const size_t id = i % kGroupItems / width;
      const size_t items = i < kGroupItems ? kGroupItems : kItems - kGroupItems;
      ASSERT_EQ(std::vector<size_t>(&got[8 * i], &got[8 * i + 6]),
                (std::vector{id, i % kGroupItems % width, std::min(width, items - id * width),
                             (items + width - 1) / width, count, width}))
          << i << ", " << variant.Name();
    }
  }
}

TEST(SubGroupQueries, AgreeWithEachOther) {
  const Kernel kernel = Variant().Build("KERNEL void run(global int* p) { *p = 1; }");
  const size_t width = SubGroupInfo(kernel, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, {64});
  const size_t most = SubGroupInfo(kernel, CL_KERNEL_MAX_NUM_SUB_GROUPS);
  EXPECT_LE(most, DeviceValue<cl_uint>(CL_DEVICE_MAX_NUM_SUB_GROUPS));
  EXPECT_EQ(SubGroupInfo(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, {width, 1, 2}), 2);
  EXPECT_EQ(SubGroupInfo(kernel, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, {width + 1}), 2);
  EXPECT_EQ(SubGroupInfo(kernel, CL_KERNEL_COMPILE_NUM_SUB_GROUPS), 0);
  const auto size_for = [&](size_t count) {
    Size3 size;
    CHECK_CL(clGetKernelSubGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT,
                                     sizeof(count), &count, sizeof(size), &size, nullptr));
    return size;
  };
  EXPECT_EQ(size_for(most), (Size3{most * width, 1, 1}));
  EXPECT_EQ(size_for(most + 1), Size3{});
}

TEST(SubGroupQueries, RefuseBadInput) {
  const Kernel kernel = Variant().Build("KERNEL void run(global int* p) { *p = 1; }");
  const size_t input[4] = {1, 1, 1, 1};
  const auto ask = [&](cl_kernel_sub_group_info name, size_t input_bytes, const void* data,
                       size_t capacity_bytes) {
    size_t answer[4];
    return clGetKernelSubGroupInfo(kernel, TheDevice(), name, input_bytes, data, capacity_bytes,
                                   answer, nullptr);
  };
  for (const cl_kernel_sub_group_info name :
       {CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT}) {
    EXPECT_EQ(ask(name, 8, input, 8), CL_SUCCESS);
    EXPECT_EQ(ask(name, 8, nullptr, 8), CL_INVALID_VALUE);
    EXPECT_EQ(ask(name, 12, input, 8), CL_INVALID_VALUE);
    EXPECT_EQ(ask(name, 32, input, 8), CL_INVALID_VALUE);
    EXPECT_EQ(ask(name, 8, input, 4), CL_INVALID_VALUE);
  }
  EXPECT_EQ(ask(CL_KERNEL_NUM_ARGS, 8, input, 8), CL_INVALID_VALUE);
}

TEST(SubGroups, AreInOpenClC12) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void run(global uint* out) { *out = sub_group_reduce_add(get_sub_group_local_id()); })"),
                                   "run");
  const Memory out = MakeBuffer(4);
  SetArguments(kernel, out);
  Launch(kernel, {5}, {5});
  EXPECT_EQ(ReadBuffer<uint32_t>(out, 1)[0], 10);
}

}  // namespace
}  // namespace cruller::conformance
