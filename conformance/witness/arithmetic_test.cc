// Leads the witnesses to emit each operation on each type, for operands that vary from lane to lane
// and for those that do not.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "conformance/harness/features.h"
#include "conformance/harness/harness.h"
#include "conformance/witness/at_simd_width.h"

namespace cruller::conformance {
namespace {

using Wide = __int128;

// An expression of `a` and `b`, whose type is T. `SATURATE` converts to T.
template <typename T>
struct Expression {
  const char* text;
  T (*model)(T a, T b);
};

template <typename T, typename From>
T Saturate(From value) {
  using Limits = std::numeric_limits<T>;
  return T(std::clamp<Wide>(Wide(value), Limits::min(), Limits::max()));
}

template <typename T>
std::vector<Expression<T>> IntegerExpressions() {
  using Unsigned = std::make_unsigned_t<T>;
  static constexpr int kShiftMask = sizeof(T) == 8 ? 63 : 31;
  // clang-format off
  return {
      {"a + b", [](T a, T b) { return T(Wide{a} + b); }},
      {"a - b", [](T a, T b) { return T(Wide{a} - b); }},
      {"a * b", [](T a, T b) { return T(uint64_t(a) * uint64_t(b)); }},
      {"a & b", [](T a, T b) { return T(a & b); }},
      {"a | b", [](T a, T b) { return T(a | b); }},
      {"a ^ b", [](T a, T b) { return T(a ^ b); }},
      {"a << b", [](T a, T b) { return T(uint64_t(a) << (b & kShiftMask)); }},
      {"a >> b", [](T a, T b) { return T(a >> (b & kShiftMask)); }},
      {"a << 3 ^ b >> 5", [](T a, T b) { return T(uint64_t(a) << 3 ^ b >> 5); }},
      {"min(a, b)", [](T a, T b) { return std::min(a, b); }},
      {"max(a, b)", [](T a, T b) { return std::max(a, b); }},
      {"a < b ? a ^ 5 : b", [](T a, T b) { return T(a < b ? a ^ 5 : b); }},
      {"a > 9 ? b : 7", [](T a, T b) { return T(a > 9 ? b : 7); }},
      {"add_sat(a, b)", [](T a, T b) { return Saturate<T>(Wide{a} + b); }},
      {"sub_sat(a, b)", [](T a, T b) { return Saturate<T>(Wide{a} - b); }},
      {"clz(a)", [](T a, T) { return T(std::countl_zero(Unsigned(a))); }},
      {"ctz(a)", [](T a, T) { return T(std::countr_zero(Unsigned(a))); }},
      {"popcount(a)", [](T a, T) { return T(std::popcount(Unsigned(a))); }},
      // Intel's compiler divides a narrow value as unsigned if it knows the divisor to be positive.
      {"(int)a / ((int)b >> 4 | 1)", [](T a, T b) { return T(int(a) / (int(b) >> 4 | 1)); }},
      {"(int)a % ((int)b >> 5 | 1)", [](T a, T b) { return T(int(a) % (int(b) >> 5 | 1)); }},
      {"SATURATE((int)a ^ (int)b << 4)", [](T a, T b) { return Saturate<T>(int(a) ^ int(b) << 4); }},
      {"SATURATE((float)a * 1.5f)", [](T a, T) { return Saturate<T>(float(a) * 1.5F); }},
      {"SATURATE((double)b * 1.5)", [](T, T b) { return Saturate<T>(double(b) * 1.5); }},
  };
  // clang-format on
}

template <typename T>
std::vector<Expression<T>> RealExpressions() {
  using std::abs;
  // clang-format off
  return {
      {"a + b", [](T a, T b) { return a + b; }},
      {"a - b", [](T a, T b) { return a - b; }},
      {"fabs(a) - b", [](T a, T b) { return abs(a) - b; }},
      {"b - fabs(a)", [](T a, T b) { return b - abs(a); }},
      {"fabs(a) + fabs(b)", [](T a, T b) { return abs(a) + abs(b); }},
      {"a * b", [](T a, T b) { return a * b; }},
      {"fabs(a) * b", [](T a, T b) { return abs(a) * b; }},
      {"-a", [](T a, T) { return -a; }},
      {"-fabs(a)", [](T a, T) { return -abs(a); }},
      {"fabs(b)", [](T, T b) { return abs(b); }},
      {"fma(a, b, a)", [](T a, T b) { return std::fma(a, b, a); }},
      {"fma(a, b, -b)", [](T a, T b) { return std::fma(a, b, -b); }},
      {"fma(-a, a, b)", [](T a, T b) { return std::fma(-a, a, b); }},
      {"fma(fabs(a), b, fabs(b))", [](T a, T b) { return std::fma(abs(a), b, abs(b)); }},
      {"fmin(a, b)", [](T a, T b) { return std::fmin(a, b); }},
      {"fmax(fabs(a), b)", [](T a, T b) { return std::fmax(abs(a), b); }},
      {"clamp(a, (T)0, (T)1)", [](T a, T) { return std::clamp<T>(a, 0, 1); }},
      {"fabs(a) < fabs(b) ? a : b + 1", [](T a, T b) { return abs(a) < abs(b) ? a : b + 1; }},
      {"a < fabs(b) ? a : b + 2", [](T a, T b) { return a < abs(b) ? a : b + 2; }},
      {"floor(a)", [](T a, T) { return std::floor(a); }},
      {"rint(a)", [](T a, T) { return std::rint(a); }},
      {"trunc(a)", [](T a, T) { return std::trunc(a); }},
      {"(int)fabs(a)", [](T a, T) { return T(int(abs(a))); }},
      {"(float)((double)a / b)", [](T a, T b) { return T(float(double{a} / b)); }},
  };
  // clang-format on
}

class Arithmetic : public AtSimdWidth {
 protected:
  // Each expression runs four times: with both operands from the work-item, with either of them
  // from an argument, and with both from arguments.
  template <typename T>
  void Check(const std::string& type, std::vector<Expression<T>> expressions,
             const std::vector<T>& in) {
    std::erase_if(expressions, [has_doubles = HasDoubles()](const Expression<T>& expression) {
      return !has_doubles && std::string(expression.text).find("double") != std::string::npos;
    });
    std::string body;
    for (const Expression<T>& expression : expressions) {
      body += "*out = " + std::string(expression.text) + "; out += 32;\n";
    }
    const Program program = Build("typedef " + type + " T;\n#define SATURATE convert_" + type +
                                      "_sat\nvoid each(T a, T b, global T* out) {\n" + body + R"(}
      KERNEL void both(global const T* in, global T* out, T a, T b) {
        each(in[SCATTERED], in[32 + SCATTERED], out + SCATTERED);
      }
      KERNEL void first(global const T* in, global T* out, T a, T b) {
        each(in[SCATTERED], b, out + SCATTERED);
      }
      KERNEL void second(global const T* in, global T* out, T a, T b) {
        each(a, in[32 + SCATTERED], out + SCATTERED);
      }
      KERNEL void neither(global const T* in, global T* out, T a, T b) {
        each(a, b, out + SCATTERED);
      })",
                                  "-cl-std=CL3.0 -w");
    const Memory operands = MakeBuffer(in);
    const size_t results = kItems * expressions.size();
    for (const std::string name : {"both", "first", "second", "neither"}) {
      const Memory out = MakeBuffer(results * sizeof(T));
      Run(program, name, operands, out, in[0], in[kItems]);
      const std::vector<T> got = ReadBuffer<T>(out, results);
      for (size_t i = 0; i < results; ++i) {
        const T a = in[name == "both" || name == "first" ? i % kItems : 0];
        const T b = in[kItems + (name == "both" || name == "second" ? i % kItems : 0)];
        const Expression<T>& expression = expressions[i / kItems];
        ASSERT_EQ(+got[i], +expression.model(a, b))
            << expression.text << " of " << type << " " << +a << ", " << +b << " in " << name;
      }
    }
  }

  template <typename T>
  void CheckInteger(const std::string& type) {
    std::vector<T> in(2 * kItems);
    for (T& value : in) value = T(random_.Next());
    std::vector<Expression<T>> expressions = IntegerExpressions<T>();
    // Intel's saturating arithmetic on longs is wrong at edge values.
    std::erase_if(expressions, [](const Expression<T>& expression) {
      return sizeof(T) == 8 && std::string(expression.text).find("_sat") != std::string::npos;
    });
    Check(type, expressions, in);
  }

  template <typename T>
  void CheckReal(const std::string& type) {
    std::vector<T> in(2 * kItems);
    for (T& value : in) value = random_.Real(-3, 3);
    Check(type, RealExpressions<T>(), in);
  }
};

TEST_P(Arithmetic, OfBytes) {
  CheckInteger<int8_t>("char");
  CheckInteger<uint8_t>("uchar");
}

TEST_P(Arithmetic, OfShorts) {
  CheckInteger<int16_t>("short");
  CheckInteger<uint16_t>("ushort");
}

TEST_P(Arithmetic, OfInts) {
  CheckInteger<int32_t>("int");
  CheckInteger<uint32_t>("uint");
}

TEST_P(Arithmetic, OfLongs) {
  CheckInteger<int64_t>("long");
  CheckInteger<uint64_t>("ulong");
}

TEST_P(Arithmetic, OfFloats) { CheckReal<float>("float"); }
TEST_P(Arithmetic, OfDoubles) {
  REQUIRE_EXTENSION("cl_khr_fp64");
  CheckReal<double>("double");
}

INSTANTIATE_TEST_SUITE_P(Forms, Arithmetic, testing::Values(8, 16));

}  // namespace
}  // namespace cruller::conformance
