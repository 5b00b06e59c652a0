// The work-group collective functions.
#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/groups/collective.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

class WorkGroupTest : public testing::TestWithParam<Type> {
  void SetUp() override {
    if (GetParam().name == kDouble.name && !HasDoubles()) GTEST_SKIP();
  }
};
INSTANTIATE_TEST_SUITE_P(, WorkGroupTest,
                         testing::Values(kInt, kUint, kLong, kUlong, kHalf, kFloat, kDouble),
                         testing::PrintToStringParamName());

TEST_P(WorkGroupTest, CombinesAndBroadcasts) {
  std::vector<Case> cases = Combinations(GetParam(), "work_group_", {"add", "min", "max"});
  cases.push_back({"work_group_broadcast(x, get_local_size(0) - 1, get_local_size(1) - 1)",
                   [](const Team& team, const Item&) { return team.back().x; }});
  cases.push_back({"work_group_broadcast(y, 2, 0, 0)",
                   [](const Team& team, const Item&) { return team[2].y; }});
  ExpectModelled(GetParam(), Teams::kWorkGroups, cases);
}

TEST(WorkGroups, Vote) {
  std::vector<Case> cases;
  for (const uint32_t modulus : {2, 100, 1000000}) {
    const auto any = [=](const Team& team, const Item&) {
      return std::ranges::any_of(team, [&](const Item& item) { return item.n % modulus == 0; });
    };
    const std::string remainder = "n % " + std::to_string(modulus);
    cases.push_back({"work_group_any(" + remainder + " == 0) != 0", any});
    cases.push_back({"work_group_all(" + remainder + ") == 0", any});
  }
  ExpectModelled(kInt, Teams::kWorkGroups, cases);
}

TEST(WorkGroups, OfTheGreatestSizeScanBesideTheirOwnLocalMemory) {
  for (const Variant& variant : Variants()) {
    const Kernel kernel = variant.Build(R"(
      KERNEL void run(global ulong* out, local ulong* kept) {
        const size_t i = get_local_id(0);
        kept[i] = i;
        ulong sum = 0;
        for (int round = 0; round < 3; ++round) sum += work_group_scan_inclusive_add(i << 32);
        out[i] = sum + work_group_broadcast(i, 7) + kept[i];
      })");
    size_t items = 0;
    CHECK_CL(clGetKernelWorkGroupInfo(kernel, TheDevice(), CL_KERNEL_WORK_GROUP_SIZE, sizeof(items),
                                      &items, nullptr));
    const Memory out = MakeBuffer(items * 8);
    SetArguments(kernel, out, LocalMemory{items * 8});
    Launch(kernel, {items}, {items});
    const std::vector<uint64_t> got = ReadBuffer<uint64_t>(out, items);
    for (uint64_t i = 0; i < items; ++i) {
      ASSERT_EQ(got[i], (3 * i * (i + 1) / 2 << 32) + 7 + i) << variant.Name();
    }
  }
}

}  // namespace
}  // namespace cruller::conformance
