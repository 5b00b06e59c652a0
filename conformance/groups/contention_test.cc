// Work-items that update one address, and groups that wait for each other.
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

constexpr int kItems = 90;

// Every third work-item stays out.
std::vector<int> Update(const std::string& space, const std::string& call, int start) {
  const Program program = BuildProgram(R"(
      kernel void run(global int* out, int step) {
        local int shared;
        const int i = get_local_id(0), x = (i * 37 % 101 - 50) * 0x10203;
        if (i == 0) shared = out[0];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        )" + (space == "local" ? std::string("local int* p = &shared;") : "global int* p = out;") +
                                       R"(
        if (i % 3 != 1) )" + call + R"(;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (i == 0) out[0] = *p;
      })");
  const Kernel kernel = MakeKernel(program, "run");
  const Memory out = MakeBuffer(std::vector<int>(1 + kItems, start));
  SetArguments(kernel, out, 5);
  Launch(kernel, {kItems}, {kItems});
  return ReadBuffer<int>(out, 1 + kItems);
}

class OneAddress : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(In, OneAddress, testing::Values("global", "local"),
                         [](const auto& info) { return info.param; });

TEST_P(OneAddress, GetsEveryUpdate) {
  const std::pair<const char*, int (*)(int old, int x)> updates[] = {
      {"atomic_add(p, x)", [](int old, int x) { return old + x; }},
      {"atomic_sub(p, x)", [](int old, int x) { return old - x; }},
      {"atomic_add(p, step)", [](int old, int) { return old + 5; }},
      {"atomic_dec(p)", [](int old, int) { return old - 1; }},
      {"atomic_xor(p, x)", [](int old, int x) { return old ^ x; }},
      {"atomic_xor(p, step)", [](int old, int) { return old ^ 5; }},
      {"atomic_or(p, x & 0x5A5A0)", [](int old, int x) { return old | (x & 0x5A5A0); }},
      {"atomic_and(p, x | 0x303)", [](int old, int x) { return old & (x | 0x303); }},
      {"atomic_min(p, x | 0x40000000)",
       [](int old, int x) { return std::min(old, x | 0x40000000); }},
      {"atomic_max(p, x)", [](int old, int x) { return std::max(old, x); }},
      {"atomic_max(p, step * 1000)", [](int old, int) { return std::max(old, 5000); }},
      {"atomic_max((SPACE uint*)p, x)",
       [](int old, int x) -> int { return std::max<unsigned>(old, x); }},
      {"atomic_min((SPACE uint*)p, x | 64)",
       [](int old, int x) -> int { return std::min<unsigned>(old, x | 64); }},
  };
  for (const auto& [call, model] : updates) {
    int wanted = 0x777;
    for (int i = 0; i < kItems; ++i)
      wanted = i % 3 == 1 ? wanted : model(wanted, (i * 37 % 101 - 50) * 0x10203);
    EXPECT_EQ(Update(GetParam(), absl::StrReplaceAll(call, {{"SPACE", GetParam()}}), 0x777)[0],
              wanted)
        << call;
  }
}

TEST_P(OneAddress, GivesEachWorkItemItsOwnTicket) {
  for (const auto& [call, step] : {std::pair{"atomic_inc(p)", 1},
                                   {"atomic_dec(p)", -1},
                                   {"atomic_add(p, step)", 5},
                                   {"atomic_sub(p, 3)", -3}}) {
    const std::vector<int> out = Update(GetParam(), std::string("out[1 + i] = ") + call, 1000);
    std::vector<int> turns;
    for (int i = 0; i < kItems; ++i) {
      if (i % 3 != 1) turns.push_back(out[1 + i] - 1000);
    }
    std::ranges::sort(turns, {}, [](int turn) { return std::abs(turn); });
    for (int turn = 0; turn < std::ssize(turns); ++turn)
      EXPECT_EQ(turns[turn], turn * step) << call;
    EXPECT_EQ(out[0], 1000 + step * std::ssize(turns)) << call;
  }
}

TEST(Groups, AsManyAsComputeUnitsMayWaitForEachOther) {
  const Program program = BuildProgram(R"(
      kernel void run(global int* arrived, global int* marks) {
        const int group = get_group_id(0), groups = get_num_groups(0);
        if (get_local_id(0) != 0) return;
        atomic_xchg(&marks[group], group + 1);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(arrived);
        while (atomic_or(arrived, 0) < groups) {}
        marks[groups + group] = atomic_or(&marks[groups - 1 - group], 0);
      })");
  const Kernel kernel = MakeKernel(program, "run");
  const size_t groups = DeviceValue<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  const Memory arrived = MakeBuffer(std::vector{0}),
               marks = MakeBuffer(std::vector<int>(2 * groups));
  SetArguments(kernel, arrived, marks);
  Launch(kernel, {32 * groups}, {32});
  const std::vector<int> seen = ReadBuffer<int>(marks, 2 * groups);
  for (size_t group = 0; group < groups; ++group) EXPECT_EQ(seen[groups + group], groups - group);
}

}  // namespace
}  // namespace cruller::conformance
