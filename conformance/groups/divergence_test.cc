// Sub-group functions and locks in code that only some lanes run.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "conformance/groups/collective.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

class WaitingLaneTest : public testing::TestWithParam<Type> {
  void SetUp() override {
    if (GetParam().name == kDouble.name && !HasDoubles()) GTEST_SKIP();
  }
};
INSTANTIATE_TEST_SUITE_P(, WaitingLaneTest, testing::ValuesIn(kAllTypes),
                         testing::PrintToStringParamName());

// The standard leaves these undefined, and OpenVINO's kernels rely on them.
TEST_P(WaitingLaneTest, IsReadByAShuffleInABranch) {
  // Only the odd lanes run `shuffle`, and it reads an even one.
  const auto in_branch = [](const std::string& before, const std::string& shuffle,
                            uint32_t (*source)(const Item&)) {
    return Case{"({ volatile T result = 0; " + before + " if (lane & 1) result = " + shuffle +
                    "; result; })",
                [=](const Team& team, const Item& own) {
                  return own.lane & 1 ? ValueOf(team, source(own)) : 0;
                }};
  };
  const auto first = [](const Item&) { return 0U; };
  const auto neighbour = [](const Item& own) { return own.lane ^ 1; };
  ExpectModelled(
      GetParam(), Teams::kSubGroups,
      {in_branch("", "sub_group_shuffle(x, 0)", first),
       in_branch("", "sub_group_shuffle_xor(x, 1)", neighbour),
       in_branch("", "sub_group_shuffle(x, n % size & ~1)",
                 [](const Item& own) { return own.n % own.size & ~1U; }),
       // A value that is in an array until a loop is unrolled.
       in_branch(
           "T w[4]; for (int i = 0; i < 4; ++i) w[i] = i < 3 ? y : x;",
           "({ T last; for (int i = 0; i < 4; ++i) last = sub_group_shuffle_up(w[i], 1); last; })",
           neighbour)});
}

TEST(WaitingLanes, HaveLoadedWhatOnlyAShuffleUses) {
  constexpr size_t kItems = 8;
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(R"(
      KERNEL void run(global const ushort* in, global ushort* out) {
        const uint lane = get_sub_group_local_id();
        const ushort own = in[lane] * 3;
        if (lane >= 4) out[lane] = sub_group_shuffle(own, lane - 4);
      })");
    using Shorts = std::vector<uint16_t>;
    const Memory in = MakeBuffer(Shorts{1, 2, 3, 4, 5, 6, 7, 8}), out = MakeBuffer(Shorts(kItems));
    SetArguments(kernel, in, out);
    Launch(kernel, {kItems}, {kItems});
    EXPECT_EQ(ReadBuffer<uint16_t>(out, kItems), (Shorts{0, 0, 0, 0, 3, 6, 9, 12}))
        << variant.Name();
  }
}

TEST(LoopExits, ExchangeInTheirOwnIteration) {
  // Lanes leave together if they have the same key.
  const auto with_same_key = [](const Team& team, const Item& own) {
    return std::ranges::count_if(team, [&](const Item& item) { return item.n % 4 == own.n % 4; });
  };
  std::vector<Case> cases;
  for (const std::string loop : {
           "for (;;) { if (key == sub_group_broadcast_first(key)) { COUNT; break; } }",
           "while (true) { if (key != sub_group_broadcast_first(key)) continue; COUNT; break; }",
           "for (;;) { if (key != sub_group_broadcast_first(key)) continue; COUNT; break; }",
           "for (uint i = 0; i < size + 4; ++i) { if (i == key) { if (n | size) COUNT; break; } }",
           "for (uint i = 0; i < 4; ++i) { if (i == key) { COUNT; break; } }",
           "uint i = 0; do { switch (key - i++) { case 0: COUNT; goto out1; } } while (1); out1:",
           "for (uint i = 0;; i += 2) for (uint j = i; j < i + 2; ++j) if (j == key) {"
           "  for (uint k = 0; k <= size % 2; ++k) COUNT; goto out2; } out2:",
       }) {
    cases.push_back(
        {"\n#define COUNT count = sub_group_non_uniform_reduce_add(1)\n"
         "({ uint count = 0; const uint key = n % 4; " +
             loop + "; count; })",
         with_same_key});
  }
  // What follows a loop is for all of them again.
  for (const std::string loop :
       {"while (1) { if (key-- > 0) continue; break; }",
        "do { sub_group_barrier(0); } while (0); do {} while (key-- > 0);",
        "for (;;) { if (key == sub_group_broadcast_first(key)) { COUNT; break; } }"}) {
    cases.push_back({"({ uint count, key = n % 4; " + loop + " COUNT; count; })",
                     [](const Team& team, const Item&) { return team.size(); }});
  }
  ExpectModelled(kUint, Teams::kSubGroups, cases);
}

TEST(LoopExits, ExchangeThroughFunctionsThatReturn) {
  constexpr size_t kItems = 8;
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(R"(
      int Count() { return sub_group_non_uniform_reduce_add(1); }
      int CountSame(int key) {
        for (;;) if (key == sub_group_broadcast_first(key)) return Count();
      }
      KERNEL void run(global int* keys) {
        global int* own = keys + get_local_id(0);
        *own = 10 * CountSame(*own) + CountSame(*own % 2);
      })");
    const Memory keys = MakeBuffer(std::vector{1, 2, 1, 3, 1, 2, 4, 1});
    SetArguments(kernel, keys);
    Launch(kernel, {kItems}, {kItems});
    EXPECT_EQ(ReadBuffer<int>(keys, kItems), (std::vector{45, 23, 45, 15, 45, 23, 13, 45}))
        << variant.Name();
  }
}

TEST(LoopExits, ReleaseALockThatOtherLanesWaitFor) {
  constexpr int kItems = 40;
  const Kernel kernel = Variant().Build(R"(
    KERNEL void run(volatile global int* lock) {
      for (int tries = 0; tries < 100000; ++tries) {
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
          atomic_xchg(lock + 1, atomic_or(lock + 1, 0) + 1);
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          atomic_xchg(lock, 0);
          break;
        }
      }
    })");
  const Memory lock = MakeBuffer(std::vector{0, 0});
  SetArguments(kernel, lock);
  Launch(kernel, {kItems}, {kItems});
  EXPECT_EQ(ReadBuffer<int>(lock, 2), (std::vector{0, kItems}));
}

}  // namespace
}  // namespace cruller::conformance
