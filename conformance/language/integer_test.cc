// Integer operators and functions, and every conversion, against the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

using Wide = __int128;

// One row's arguments, and their type.
struct Row {
  Wide x, y, z;
  Type type;

  uint64_t Bits(Wide value) const {
    return uint64_t(value) << (64 - type.bits) >> (64 - type.bits);
  }
  Wide Saturate(Wide value) const { return std::clamp<Wide>(value, type.Least(), type.Greatest()); }
  Wide Product() const { return Wide(__uint128_t(x) * __uint128_t(y)); }
  Wide MultiplyAddSaturated() const {
    // A product of two ulongs may overflow even a wide integer.
    return !type.is_signed && Product() >> 64 != 0 ? Wide(type.Greatest()) : Saturate(x * y + z);
  }
  // A scalar is promoted to int before it is shifted; a vector's element is not.
  int Count(int width) const {
    return y & ((width == 1 ? std::max(type.bits, 32) : type.bits) - 1);
  }
  Wide Divisor() const { return y == 0 || y == -1 ? 3 : y; }
};

struct Function {
  const char* text;
  Wide (*reference)(const Row& r, int width);  // Only the type's bits count.
};

#define REFERENCE(...) [](const Row& r, [[maybe_unused]] int width) -> Wide { return __VA_ARGS__; }

const Function kFunctions[] = {
    {"~x ^ (y & z) | (T)4", REFERENCE((~r.x ^ (r.y & r.z)) | 4)},
    {"x << y", REFERENCE(r.Bits(r.x) << r.Count(width))},
    {"x >> y", REFERENCE(r.x >> r.Count(width))},
    {"x / (y == (T)0 || y < (T)0 && y == (T)-1 ? (T)3 : y)", REFERENCE(r.x / r.Divisor())},
    {"x % (y == (T)0 || y < (T)0 && y == (T)-1 ? (T)3 : y)", REFERENCE(r.x % r.Divisor())},
    {"x / (T)7", REFERENCE(r.x / 7)},
    {"x % (T)16", REFERENCE(r.x % 16)},
    {"x <= y ? z : x", REFERENCE(r.x <= r.y ? r.z : r.x)},
    {"AS(abs(x))", REFERENCE(r.x < 0 ? -r.x : r.x)},
    {"AS(abs_diff(x, y))", REFERENCE(r.x < r.y ? r.y - r.x : r.x - r.y)},
    {"add_sat(x, y)", REFERENCE(r.Saturate(r.x + r.y))},
    {"sub_sat(x, y)", REFERENCE(r.Saturate(r.x - r.y))},
    {"hadd(x, y)", REFERENCE((r.x + r.y) >> 1)},
    {"rhadd(x, y)", REFERENCE((r.x + r.y + 1) >> 1)},
    {"clamp(x, min(y, z), max(y, z))",
     REFERENCE(std::clamp(r.x, std::min(r.y, r.z), std::max(r.y, r.z)))},
    {"clz(x)", REFERENCE(std::countl_zero(r.Bits(r.x)) - (64 - r.type.bits))},
    {"ctz(x)", REFERENCE(std::min(std::countr_zero(r.Bits(r.x)), r.type.bits))},
    {"popcount(x)", REFERENCE(std::popcount(r.Bits(r.x)))},
    {"mul_hi(x, y)", REFERENCE(r.Product() >> r.type.bits)},
    {"mad_hi(x, y, z)", REFERENCE((r.Product() >> r.type.bits) + r.z)},
    {"mad_sat(x, y, z)", REFERENCE(r.MultiplyAddSaturated())},
    {"rotate(x, y)",
     REFERENCE(r.Bits(r.x) << r.Count(2) | Wide(r.Bits(r.x)) >> (r.type.bits - r.Count(2)))},
    {"bitselect(x, y, z)", REFERENCE((r.x & ~r.z) | (r.y & r.z))},
    {"select(x, y, z)",
     REFERENCE((width == 1 ? r.z != 0 : r.Bits(r.z) >> (r.type.bits - 1)) ? r.y : r.x)},
};

// These overflow, which only an unsigned type may.
const Function kUnsignedFunctions[] = {
    {"x + y", REFERENCE(r.x + r.y)},
    {"x - y", REFERENCE(r.x - r.y)},
    {"x * y", REFERENCE(r.Product())},
};

class IntegerTest : public testing::TestWithParam<Type> {};

TEST_P(IntegerTest, OperatorsAndFunctions) {
  const Type& type = GetParam();
  std::vector<Function> functions(std::begin(kFunctions), std::end(kFunctions));
  if (!type.is_signed) {
    functions.insert(functions.end(), std::begin(kUnsignedFunctions), std::end(kUnsignedFunctions));
  }
  std::vector<Expression> expressions;
  for (const Function& function : functions) expressions.push_back({type, function.text});
  Random random;
  const std::vector<Column> columns = Arguments({type, type, type}, random);
  for (const int width : {1, 2}) {
    const std::vector<Numbers> results =
        Evaluate(columns, expressions, width,
                 std::string("-w -cl-std=CL3.0 -DAS=as_") + type.name + (width == 1 ? "" : "2"));
    for (size_t i = 0; i < functions.size(); ++i) {
      for (size_t row = 0; row < results[i].size(); ++row) {
        const Row arguments = {Wide(columns[0].values[row]), Wide(columns[1].values[row]),
                               Wide(columns[2].values[row]), type};
        const Number want = type.FromBits(functions[i].reference(arguments, width));
        if (results[i][row] == want) continue;
        ADD_FAILURE() << functions[i].text << " at width " << width << " "
                      << Describe(columns, row, results[i][row], want);
        break;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, IntegerTest, testing::ValuesIn(kIntegerTypes),
                         testing::PrintToStringParamName());

TEST(Integers, NarrowMultiplicationsAndUpsample) {
  Random random;
  const std::vector<Column> columns = Arguments({kShort, kUshort, kInt}, random);
  const Expression expressions[] = {{kInt, "mul24(x * 200, (int)y / 256)"},
                                    {kUint, "mad24(y * 200u, 77u, (uint)z)"},
                                    {kInt, "upsample(x, y)"},
                                    {kLong, "upsample(z, (uint)y)"}};
  const std::vector<Numbers> results = Evaluate(columns, expressions);
  for (size_t row = 0; row < results[0].size(); ++row) {
    const int64_t x = columns[0].values[row], y = columns[1].values[row],
                  z = columns[2].values[row];
    ASSERT_EQ(results[0][row], x * 200 * (y / 256));
    ASSERT_EQ(results[1][row], uint32_t(y * 200 * 77 + z));
    ASSERT_EQ(results[2][row], x * 65536 + y);
    ASSERT_EQ(results[3][row], z * (int64_t{1} << 32) + y);
  }
}

struct Conversion {
  Type to;
  bool saturate;
  Rounding rounding;

  // Whether `got` is right, or the result is one that the specification leaves open.
  bool Allows(const Type& from, Number x, Number got, Number& want) const {
    want = to.Round(x, rounding);
    if (to.is_float()) return IsSame(got, want);
    if (saturate) want = std::isnan(x) ? 0 : std::clamp(want, to.Least(), to.Greatest());
    if (want >= to.Least() && want <= to.Greatest()) return got == want;
    if (from.is_float()) return true;
    want = to.FromBits(Wide(x));
    return got == want;
  }
};

class ConversionTest : public testing::TestWithParam<Type> {};

TEST_P(ConversionTest, ToEveryTypeInEveryMode) {
  const Type& from = GetParam();
  if (!IsSupported(from)) GTEST_SKIP() << "the device has no " << from.name;
  std::vector<Conversion> conversions;
  std::vector<Expression> expressions;
  for (const Type& to : kAllTypes) {
    for (const bool saturate : {false, true}) {
      if (!IsSupported(to) || (saturate && to.is_float())) continue;
      const auto add = [&](const char* suffix, Rounding rounding) {
        conversions.push_back({to, saturate, rounding});
        expressions.push_back(
            {to, std::string("convert_") + to.name + (saturate ? "_sat" : "") + suffix + "(x)"});
      };
      add("", to.is_float() ? Rounding::kNearestEven : Rounding::kTowardZero);
      if (!from.is_float() && !to.is_float()) continue;
      for (const RoundingMode& mode : kRoundingModes) add(mode.suffix, mode.rounding);
    }
  }
  Random random;
  const std::vector<Column> columns = Arguments({from}, random);
  const std::vector<Numbers> results = Evaluate(columns, expressions);
  for (size_t i = 0; i < conversions.size(); ++i) {
    for (size_t row = 0; row < results[i].size(); ++row) {
      Number want = 0;
      if (conversions[i].Allows(from, columns[0].values[row], results[i][row], want)) continue;
      ADD_FAILURE() << expressions[i].text << " " << Describe(columns, row, results[i][row], want);
      break;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, ConversionTest, testing::ValuesIn(kAllTypes),
                         testing::PrintToStringParamName());

TEST(Conversions, HalfStorageRoundsOnce) {
  for (const Type& from : {kFloat, kDouble}) {
    if (!IsSupported(from)) continue;
    Random random;
    std::vector<Column> columns = Arguments({from}, random);
    // A trace above a tie, which a conversion through float would lose.
    columns[0].values.back() = 1 + kHalf.Ulp(1) / 2 + from.Ulp(1);
    std::vector<Expression> expressions;
    for (const RoundingMode& mode : kRoundingModes) {
      expressions.push_back({kFloat, std::string("({ ushort4 bits; vstorea_half3") + mode.suffix +
                                         "(x, 0, (half*)&bits); vload_half3(0, (half*)&bits); })"});
    }
    const std::vector<Numbers> results = Evaluate(columns, expressions, 3);
    for (size_t i = 0; i < results.size(); ++i) {
      for (size_t row = 0; row < results[i].size(); ++row) {
        const Number want = kHalf.Round(columns[0].values[row], kRoundingModes[i].rounding);
        ASSERT_TRUE(IsSame(results[i][row], want))
            << kRoundingModes[i].suffix << " " << Describe(columns, row, results[i][row], want);
      }
    }
  }
}

}  // namespace
}  // namespace cruller::conformance
