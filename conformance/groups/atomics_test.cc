// 64-bit atomics, on which all the work-items of a group contend.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "absl/strings/str_format.h"
#include "conformance/harness/features.h"
#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

using Ulongs = std::vector<uint64_t>;

constexpr size_t kItems = 70;
constexpr uint64_t kStart = 0x1234'5678'FFFF'FFE0;  // Small steps carry into the upper half.

struct Update {
  const char* type;
  // Applies `x` to what `p` points to, and gives the old value.
  const char* expression;
  std::function<uint64_t(uint64_t old, uint64_t x)> model;
};

// Whether the work-items can be put in an order in which each saw what the one before it left.
bool IsSerial(const Update& update, const Ulongs& operands, const Ulongs& seen, uint64_t last) {
  Ulongs before = seen, after = {kStart};
  before.push_back(last);
  for (size_t i = 0; i < kItems; ++i) after.push_back(update.model(seen[i], operands[i]));
  return std::ranges::is_permutation(before, after);
}

class WideAtomicTest : public testing::TestWithParam<std::string> {
 protected:
  // The objects are in the address space that is the test's parameter, or are chosen at run time.
  void Expect(const std::vector<Update>& updates, const std::string& options) {
    REQUIRE_EXTENSION("cl_khr_int64_base_atomics");
    REQUIRE_EXTENSION("cl_khr_int64_extended_atomics");
    const std::string space = GetParam();
    std::string body;
    for (size_t u = 0; u < updates.size(); ++u) {
      absl::StrAppendFormat(
          &body, "{ %1$s %2$s* p = (%1$s %2$s*)(objects + %3$d); seen[%3$d * %4$d + i] = %5$s; }\n",
          space, updates[u].type, u, kItems, updates[u].expression);
    }
    const Kernel kernel = MakeKernel(
        BuildProgram(absl::StrFormat(R"(
      #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
      #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
      kernel void run(global ulong* far, global ulong* operands, global ulong* seen, uint count) {
        local ulong near[32];
        const uint i = get_local_id(0);
        const ulong x = operands[i];
        %s ulong* objects = %s;
        if (i < count) near[i] = far[i];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        %s
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (i < count) far[i] = objects[i];
      })",
                                     space,
                                     space == "local"    ? "near"
                                     : space == "global" ? "far"
                                                         : "count > 0 ? (ulong*)near : (ulong*)far",
                                     body),
                     options),
        "run");
    Random random;
    Ulongs operands(kItems);
    for (uint64_t& operand : operands) operand = random.Next();
    const Memory objects = MakeBuffer(Ulongs(updates.size(), kStart));
    const Memory given = MakeBuffer(operands), seen = MakeBuffer(updates.size() * kItems * 8);
    SetArguments(kernel, objects, given, seen, cl_uint(updates.size()));
    Launch(kernel, {kItems}, {kItems});
    const Ulongs last = ReadBuffer<uint64_t>(objects, updates.size());
    const Ulongs olds = ReadBuffer<uint64_t>(seen, updates.size() * kItems);
    for (size_t u = 0; u < updates.size(); ++u) {
      const auto first = olds.begin() + u * kItems;
      EXPECT_TRUE(IsSerial(updates[u], operands, {first, first + kItems}, last[u]))
          << updates[u].expression << " of " << updates[u].type;
    }
  }
};

uint64_t Second(uint64_t, uint64_t x) { return x; }
uint64_t SignedMin(int64_t a, int64_t b) { return std::min(a, b); }
uint64_t SignedMax(int64_t a, int64_t b) { return std::max(a, b); }

class OldWideAtomicTest : public WideAtomicTest {};
INSTANTIATE_TEST_SUITE_P(, OldWideAtomicTest, testing::Values("global", "local"),
                         [](const auto& test) { return test.param; });
INSTANTIATE_TEST_SUITE_P(, WideAtomicTest, testing::Values("global", "local", "generic"),
                         [](const auto& test) { return test.param; });

TEST_P(OldWideAtomicTest, HappenOneAtATime) {
  Expect({{"long", "atom_add(p, x)", std::plus<>()},
          {"ulong", "atom_sub(p, x)", std::minus<>()},
          {"long", "atom_inc(p)", [](uint64_t old, uint64_t) { return old + 1; }},
          {"ulong", "atom_dec(p)", [](uint64_t old, uint64_t) { return old - 1; }},
          {"long", "atom_xchg(p, x)", Second},
          {"ulong", "atom_and(p, x)", std::bit_and<>()},
          {"long", "atom_or(p, x)", std::bit_or<>()},
          {"ulong", "atom_xor(p, x)", std::bit_xor<>()},
          {"long", "atom_min(p, x)", SignedMin},
          {"long", "atom_max(p, x)", SignedMax},
          {"ulong", "atom_min(p, x)", std::ranges::min},
          {"ulong", "atom_max(p, x)", std::ranges::max},
          {"ulong",
           "({ ulong old = 0, was; while ((was = atom_cmpxchg(p, old, 3 * old + x)) != old) old = "
           "was; old; })",
           [](uint64_t old, uint64_t x) { return 3 * old + x; }}},
         "");
}

TEST_P(WideAtomicTest, HappenOneAtATime) {
  Expect({{"atomic_long", "atomic_fetch_add(p, x)", std::plus<>()},
          {"atomic_long", "atomic_fetch_max_explicit(p, x, memory_order_relaxed)", SignedMax},
          {"atomic_ulong", "atomic_fetch_min(p, x)", std::ranges::min},
          {"atomic_uintptr_t", "atomic_fetch_sub(p, (ptrdiff_t)x)", std::minus<>()},
          {"atomic_size_t", "atomic_exchange(p, x)", Second},

          {"atomic_ulong",
           "({ ulong old = atomic_load(p); while (!atomic_compare_exchange_weak(p, &old, old ^ x)) "
           "{} old; })",
           std::bit_xor<>()},
          {"atomic_long", "({ atomic_store(p, atomic_load(p)); atomic_load(p); })",
           [](uint64_t old, uint64_t) { return old; }}},
         "-cl-std=CL3.0");
  if (HasDoubles())
    Expect({{"atomic_double", "as_ulong(atomic_exchange(p, as_double(x)))", Second}},
           "-cl-std=CL3.0");
}

}  // namespace
}  // namespace cruller::conformance
