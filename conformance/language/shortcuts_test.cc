// Code in which an optimiser can merge accesses, comparisons or clamps, and must keep the results.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "absl/strings/str_format.h"
#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

constexpr size_t kItems = 20;

TEST(Shortcuts, NeighbouringLoadsAndStoresKeepTheirOrder) {
  constexpr size_t kRowBytes = 48;
  Random random;
  for (int round = 0; round < 24; ++round) {
    Bytes rows = random.Data(kItems * kRowBytes);
    const Memory buffer = MakeBuffer(rows);
    std::vector<uint32_t> sums(kItems);
    std::string body;
    for (size_t step = 0, at = 0; step < 40; ++step) {
      const size_t bytes = random.Below(3) == 0 ? 1 : 4;
      at =
          (random.Below(3) == 0 ? random.Below(kRowBytes) : at + bytes) % kRowBytes / bytes * bytes;
      const std::string place = absl::StrFormat("%s[%d]", bytes == 1 ? "b" : "w", at / bytes);
      const bool stores = random.Below(2) == 0;
      body += stores ? place + " = ++sum;\n" : "sum = 3 * sum + " + place + ";\n";
      for (size_t item = 0; item < kItems; ++item) {
        uint32_t value = 0;
        std::memcpy(&value, &rows[item * kRowBytes + at], bytes);
        sums[item] = stores ? sums[item] + 1 : 3 * sums[item] + value;
        if (stores) std::memcpy(&rows[item * kRowBytes + at], &sums[item], bytes);
      }
    }
    const std::string source = R"(kernel void run(global uint* rows, global uint* sums) {
      global uint* w = rows + 12 * get_global_id(0);
      global uchar* b = (global uchar*)w;
      uint sum = 0;
      )" + body + "sums[get_global_id(0)] = sum; }";
    const Kernel kernel = MakeKernel(BuildProgram(source), "run");
    const Memory results = MakeBuffer(sums.size() * sizeof(uint32_t));
    SetArguments(kernel, buffer, results);
    Launch(kernel, {kItems});
    ASSERT_EQ(ReadBuffer<uint32_t>(results, kItems), sums) << source;
    ASSERT_EQ(ReadBuffer(buffer, rows.size()), rows) << source;
  }
}

TEST(Shortcuts, AWalkThroughMemoryMayHaveAnyLength) {
  const Kernel kernel = MakeKernel(BuildProgram(R"(kernel void run(global int* rows) {
      const int length = get_global_id(0);
      global int* row = rows + get_global_size(0) * length;
      for (int i = 1; i < length; ++i) row[i] += row[i - 1];
    })"),
                                   "run");
  std::vector<int> rows(kItems * kItems);
  std::iota(rows.begin(), rows.end(), 0);
  const Memory buffer = MakeBuffer(rows);
  SetArguments(kernel, buffer);
  Launch(kernel, {kItems});
  for (size_t length = 0; length < kItems; ++length) {
    int* row = &rows[kItems * length];
    std::partial_sum(row, row + length, row);
  }
  EXPECT_EQ(ReadBuffer<int>(buffer, rows.size()), rows);
}

// Compares each expression of three columns with the member of `expected` in the same place.
template <typename Expected>
void ExpectValues(const Type& type, const std::vector<Expression>& expressions, Expected expected) {
  Random random;
  const std::vector<Column> columns = Arguments({type, type, type}, random);
  const std::vector<Numbers> got = Evaluate(columns, expressions);
  for (size_t row = 0; row < got[0].size(); ++row) {
    const Numbers want =
        expected(columns[0].values[row], columns[1].values[row], columns[2].values[row]);
    for (size_t i = 0; i < expressions.size(); ++i) {
      ASSERT_EQ(got[i][row], want[i])
          << expressions[i].text << ": " << Describe(columns, row, got[i][row], want[i]);
    }
  }
}

TEST(Shortcuts, ChainsOfComparisonsAndClampsOfFloats) {
  ExpectValues(kFloat,
               {{kInt, "x < y && y <= z ? 3 : 9"},
                {kInt, "(x > z || y == z) && x != 1 ? 5 : 11"},
                {kInt, "!(x >= y) || z > 0 ? 7 : 2"},
                {kFloat, "clamp(x, 0.0f, 1.0f)"},
                {kFloat, "fmax(fmin(y, 1.0f), 0.0f)"}},
               [](Number x, Number y, Number z) {
                 return Numbers{x < y && y <= z ? 3.0 : 9.0,
                                (x > z || y == z) && x != 1 ? 5.0 : 11.0,
                                !(x >= y) || z > 0 ? 7.0 : 2.0,
                                std::isnan(x) ? 0 : std::clamp<Number>(x, 0, 1),
                                std::isnan(y) ? 1 : std::clamp<Number>(y, 0, 1)};
               });
}

TEST(Shortcuts, NarrowResultsFeedFurtherArithmetic) {
  for (const Type& type : {kChar, kUchar, kShort, kUshort}) {
    ExpectValues(type,
                 {{type, "max(min(x, y), min(max(x, y), z))"},
                  {type, "sub_sat(add_sat(x, y), z)"},
                  {kInt, "convert_char_sat(x * 3 - z) + convert_uchar_sat(y - z)"}},
                 [&](Number x, Number y, Number z) {
                   const auto fit = [](Number value, const Type& to) {
                     return std::clamp(value, to.Least(), to.Greatest());
                   };
                   return Numbers{std::clamp(z, std::min(x, y), std::max(x, y)),
                                  fit(fit(x + y, type) - z, type),
                                  fit(x * 3 - z, kChar) + fit(y - z, kUchar)};
                 });
  }
}

TEST(Shortcuts, ACountedLoopEndsAtEitherOfItsTests) {
  const std::string source = R"(kernel void run(global uint* out) {
      uint x = get_global_id(0) + 1, steps = 0;
      for (; steps < LIMIT && x != 1; ++steps) x = x % 2 ? 3 * x + 1 : x / 2;
      out[get_global_id(0)] = x << 8 | steps;
    })";
  constexpr size_t kStarts = 200;
  for (const uint32_t limit : {17, 40, 64, 101}) {
    const Kernel kernel =
        MakeKernel(BuildProgram(source, "-DLIMIT=" + std::to_string(limit)), "run");
    const Memory out = MakeBuffer(kStarts * sizeof(uint32_t));
    SetArguments(kernel, out);
    Launch(kernel, {kStarts});
    std::vector<uint32_t> expected;
    for (uint32_t start = 1; start <= kStarts; ++start) {
      uint32_t x = start, steps = 0;
      for (; steps < limit && x != 1; ++steps) x = x % 2 != 0 ? 3 * x + 1 : x / 2;
      expected.push_back(x << 8 | steps);
    }
    EXPECT_EQ(ReadBuffer<uint32_t>(out, kStarts), expected) << limit;
  }
}

}  // namespace
}  // namespace cruller::conformance
