// Floating-point operators and functions against the host's long double, within the
// specification's bounds.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "conformance/language/numbers.h"

namespace cruller::conformance {
namespace {

constexpr Number kPi = std::numbers::pi_v<Number>;

// Half an ulp, and a little for the rounding of the reference itself.
constexpr double kRounded = 0.501;

struct Function {
  const char* text;
  Number (*reference)(Number x, Number y, Number z);
  double ulps;  // In float and double.
  double half_ulps = ulps;
  double absolute = 0;  // An error this small passes, whatever the ulps.
};

#define REFERENCE(...)                                                                            \
  []([[maybe_unused]] Number x, [[maybe_unused]] Number y, [[maybe_unused]] Number z) -> Number { \
    return __VA_ARGS__;                                                                           \
  }
#define UNARY(name, ...) {#name "(x)", REFERENCE(name##l(x)), __VA_ARGS__}
#define BINARY(name, ...) {#name "(x, y)", REFERENCE(name##l(x, y)), __VA_ARGS__}

Number SinPi(Number x) {
  Number turn = remainderl(x, 2);
  if (std::abs(turn) > 0.5) turn = std::copysign(1, turn) - turn;
  return turn == 0 ? std::copysign(0, x) : sinl(kPi * turn);
}

Number CosPi(Number x) { return sinl(kPi * (0.5L - std::abs(remainderl(x, 2)))); }

Number Powr(Number x, Number y) {
  const bool is_undefined = !(x >= 0) || std::isnan(y) || (x == 1 && std::isinf(y)) ||
                            (y == 0 && (x == 0 || std::isinf(x)));
  return is_undefined ? NAN : powl(std::abs(x), y);
}

Number Rootn(Number x, Number n) {
  const bool is_odd = std::fmod(n, 2) != 0;
  if (n == 0 || (x < 0 && !is_odd)) return NAN;
  return std::copysign(powl(std::abs(x), 1 / n), is_odd ? x : 1);
}

class MathFixture : public testing::Test {
 protected:
  explicit MathFixture(const Type& type = kFloat) : type_(type) {}

  void SetUp() override {
    if (!IsSupported(type_)) GTEST_SKIP() << "the device has no " << type_.name;
  }

  bool IsClose(Number got, Number want, double ulps) const {
    if (want == 0 || !std::isfinite(want)) return IsSame(got, want);
    // An overflow counts as the first value past the greatest.
    const Number limit = type_.Greatest() + type_.Ulp(type_.Greatest());
    const Number error = std::clamp(got, -limit, limit) - std::clamp(want, -limit, limit);
    return std::abs(error) <= ulps * type_.Ulp(want);
  }

  void Expect(const std::vector<Type>& types, const std::vector<Function>& functions, int width = 1,
              const std::string& options = "") {
    ExpectFor(Arguments(types, random_), functions, width, options);
  }

  void ExpectFor(const std::vector<Column>& columns, const std::vector<Function>& functions,
                 int width = 1, const std::string& options = "") {
    std::vector<Expression> expressions;
    for (const Function& function : functions) expressions.push_back({type_, function.text});
    const std::vector<Numbers> results = Evaluate(columns, expressions, width, options);
    for (size_t i = 0; i < functions.size(); ++i) {
      const Function& function = functions[i];
      for (size_t row = 0; row < results[i].size(); ++row) {
        const auto argument = [&](size_t n) { return columns[n % columns.size()].values[row]; };
        const Number want = function.reference(argument(0), argument(1), argument(2));
        if (IsClose(results[i][row], want, type_.bits == 16 ? function.half_ulps : function.ulps) ||
            std::abs(results[i][row] - want) < function.absolute) {
          continue;
        }
        ADD_FAILURE() << function.text << " " << Describe(columns, row, results[i][row], want);
        break;
      }
    }
  }

  const Type type_;
  Random random_;
};

using FloatTest = MathFixture;

class MathTest : public MathFixture, public testing::WithParamInterface<Type> {
 protected:
  MathTest() : MathFixture(GetParam()) {}
};

TEST_P(MathTest, Operators) {
  const double loose = type_.bits == 32 ? 2.5 : kRounded;
  Expect({type_, type_, type_}, {{"x + y", REFERENCE(x + y), kRounded},
                                 {"x - y", REFERENCE(x - y), kRounded},
                                 {"x * y", REFERENCE(x * y), kRounded},
                                 {"-x", REFERENCE(-x), 0},
                                 {"x / y", REFERENCE(x / y), loose, 1},
                                 {"x < y ? x : z", REFERENCE(x < y ? x : z), 0},
                                 {"fma(x, y, z)", REFERENCE(fmal(x, y, z)), kRounded},
                                 UNARY(sqrt, type_.bits == 32 ? 3 : kRounded, 1),
                                 {"rsqrt(x)", REFERENCE(1 / sqrtl(x)), 2, 1}});
}

TEST_F(FloatTest, CorrectlyRoundedDivideAndSquareRoot) {
  if ((DeviceValue<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
       CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) == 0) {
    GTEST_SKIP() << "the device does not offer them";
  }
  Expect({type_, type_}, {{"x / y", REFERENCE(x / y), 0.5}, UNARY(sqrt, 0.5)}, 1,
         "-cl-fp32-correctly-rounded-divide-sqrt");
}

TEST_P(MathTest, ExactFunctions) {
  Expect({type_, type_}, {UNARY(ceil, 0),
                          UNARY(fabs, 0),
                          UNARY(floor, 0),
                          UNARY(logb, 0),
                          UNARY(rint, 0),
                          UNARY(round, 0),
                          UNARY(trunc, 0),
                          BINARY(copysign, 0),
                          BINARY(fdim, kRounded),
                          BINARY(fmod, 0),
                          BINARY(remainder, 0),
                          // Either of two zeros is right.
                          {"fmax(x, y) + (T)0", REFERENCE(fmaxl(x, y) + 0), 0},
                          {"fmin(x, y) + (T)0", REFERENCE(fminl(x, y) + 0), 0},
                          {"fabs(maxmag(x, y))", REFERENCE(fmaxl(fabsl(x), fabsl(y))), 0},
                          {"fabs(minmag(x, y))", REFERENCE(fminl(fabsl(x), fabsl(y))), 0},
                          {"isnormal(x) ? ilogb(x) : logb(x)", REFERENCE(logbl(x)), 0},
                          {"sign(x)",
                           REFERENCE(x > 0    ? 1
                                     : x < 0  ? -1
                                     : x == 0 ? x
                                              : 0),
                           0},
                          {"step(x, y)", REFERENCE(y < x ? 0 : 1), 0}});
}

TEST_P(MathTest, ExponentialsAndLogarithms) {
  Expect({type_}, {UNARY(exp, 3, 2), UNARY(exp2, 3, 2), UNARY(exp10, 3, 2), UNARY(expm1, 3, 2),
                   UNARY(log, 3, 2), UNARY(log2, 3, 2), UNARY(log10, 3, 2), UNARY(log1p, 2),
                   UNARY(cbrt, 2)});
}

TEST_P(MathTest, Trigonometry) {
  Expect({type_}, {UNARY(sin, 4, 2),
                   UNARY(cos, 4, 2),
                   UNARY(tan, 5, 2),
                   {"sinpi(x)", REFERENCE(SinPi(x)), 4, 2},
                   {"cospi(x)", REFERENCE(CosPi(x)), 4, 2},
                   {"tanpi(x)", REFERENCE(SinPi(x) / CosPi(x)), 6, 2}});
}

TEST_P(MathTest, InverseTrigonometry) {
  Expect({type_, type_}, {UNARY(asin, 4, 2),
                          UNARY(acos, 4, 2),
                          UNARY(atan, 5, 2),
                          BINARY(atan2, 6, 2),
                          {"asinpi(x)", REFERENCE(asinl(x) / kPi), 5, 2},
                          {"acospi(x)", REFERENCE(acosl(x) / kPi), 5, 2},
                          {"atanpi(x)", REFERENCE(atanl(x) / kPi), 5, 2},
                          {"atan2pi(x, y)", REFERENCE(atan2l(x, y) / kPi), 6, 2},
                          {"degrees(x)", REFERENCE(x * 180 / kPi), 2},
                          {"radians(x)", REFERENCE(x / 180 * kPi), 2}});
}

TEST_P(MathTest, HyperbolicAndSpecialFunctions) {
  Expect({type_}, {UNARY(sinh, 4, 2),
                   UNARY(cosh, 4, 2),
                   UNARY(tanh, 5, 2),
                   UNARY(asinh, 4, 2),
                   UNARY(acosh, 4, 2),
                   UNARY(atanh, 5, 2),
                   UNARY(erf, 16, 4),
                   UNARY(erfc, 16, 4),
                   UNARY(tgamma, 16, 4),
                   // The specification has no bound, and none could hold at its negative zeros.
                   {"lgamma(fabs(x))", REFERENCE(lgammal(fabsl(x))), 64}});
}

TEST_P(MathTest, Powers) {
  Expect({type_, type_},
         {BINARY(pow, 16, 4), {"powr(x, y)", REFERENCE(Powr(x, y)), 16, 4}, BINARY(hypot, 4, 2)});
  Expect({type_, kInt}, {{"pown(x, y)", REFERENCE(powl(x, y)), 16, 4},
                         {"rootn(x, y)", REFERENCE(Rootn(x, y)), 16, 4},
                         {"ldexp(x, y)", REFERENCE(ldexpl(x, y)), 0.5}});
}

TEST_P(MathTest, VectorsWithSecondResultsAndScalarArguments) {
  Expect({type_, type_},
         {{"({ T whole; modf(x, &whole); whole; })", REFERENCE(truncl(x)), 0},
          {"({ T whole; modf(x, &whole); })", REFERENCE(modfl(x, &y)), 0},
          {"({ T whole; fract(x, &whole); whole; })", REFERENCE(floorl(x)), 0},
          {"({ T whole; fract(x, &whole); })",
           REFERENCE(x == 0 || std::isinf(x) ? copysignl(0, x) : x - floorl(x)), 1},
          {"({ int# e; T f = frexp(x, &e); ldexp(f, e); })", REFERENCE(x), 0},
          {"({ int# q; remquo(x, y, &q); })", REFERENCE(remainderl(x, y)), 0},
          {"({ T c; sincos(x, &c); c; })", REFERENCE(cosl(x)), 4, 2},
          {"ldexp(x, -3)", REFERENCE(x / 8), 0.5},
          {"fmin(x, ((T)2).x)", REFERENCE(fminl(x, 2)), 0},
          BINARY(hypot, 4, 2)},
         3);
}

TEST_P(MathTest, NanTakesAnyCode) {
  Expect({IntegerType(type_.bits, false)}, {{"nan(x)", REFERENCE(NAN), 0}});
}

TEST_P(MathTest, NextafterTakesOneStep) {
  const std::vector<Column> columns = Arguments({type_, type_}, random_);
  const Numbers got = Evaluate(columns, {{{type_, "nextafter(x, y)"}}})[0];
  for (size_t row = 0; row < got.size(); ++row) {
    const Number x = columns[0].values[row], y = columns[1].values[row];
    Number want = type_.FromBits(type_.ToBits(x) + ((x < y) == (x > 0) ? 1 : -1));
    if (x == 0) want = std::copysign(type_.Ulp(0), y);
    if (x == y) want = y;
    if (std::isunordered(x, y)) want = NAN;
    ASSERT_TRUE(IsSame(got[row], want)) << Describe(columns, row, got[row], want);
  }
}

TEST_P(MathTest, RelationsAreOneInAScalarAndAllOnesInAVector) {
  const Function relations[] = {
      {"x == y", REFERENCE(x == y)},
      {"x != y", REFERENCE(x != y)},
      {"isless(x, y)", REFERENCE(x < y)},
      {"islessequal(x, y)", REFERENCE(x <= y)},
      {"isgreater(x, y)", REFERENCE(x > y)},
      {"isgreaterequal(x, y)", REFERENCE(x >= y)},
      {"islessgreater(x, y)", REFERENCE(x < y || x > y)},
      {"isordered(x, y)", REFERENCE(!std::isunordered(x, y))},
      {"isunordered(x, y)", REFERENCE(std::isunordered(x, y))},
      {"isnan(x)", REFERENCE(std::isnan(x))},
      {"isinf(x)", REFERENCE(std::isinf(x))},
      {"isfinite(x)", REFERENCE(std::isfinite(x))},
      {"isnormal(x)", REFERENCE(std::isfinite(x) && std::abs(x) >= z)},
      {"signbit(x)", REFERENCE(std::signbit(x))},
  };
  const Number least_normal = std::ldexp(type_.Ulp(0), type_.precision - 1);
  const std::vector<Column> columns = Arguments({type_, type_}, random_);
  std::vector<Expression> expressions;
  for (const Function& each : relations)
    expressions.push_back({IntegerType(type_.bits, true), each.text});
  for (const int width : {1, 2}) {
    const std::vector<Numbers> results = Evaluate(columns, expressions, width);
    for (size_t i = 0; i < results.size(); ++i) {
      for (size_t row = 0; row < results[i].size(); ++row) {
        const Number want =
            (width == 1 ? 1 : -1) *
            relations[i].reference(columns[0].values[row], columns[1].values[row], least_normal);
        ASSERT_EQ(results[i][row], want)
            << relations[i].text << " " << Describe(columns, row, results[i][row], want);
      }
    }
  }
}

TEST_P(MathTest, GeometryNeitherOverflowsNorUnderflows) {
  Column scales = {type_, {}};
  const int limit = std::ilogb(type_.Greatest()) - 4;
  for (int i = -8; i <= 8; ++i) {
    scales.values.insert(scales.values.end(), 3, std::ldexp(1.0L, i * limit / 8));
  }
  ExpectFor({scales},
            {{"(T)length((T)(2, 3, 6) * x)", REFERENCE(7 * x), 5},
             {"(T)distance((T)(3, 4, 7) * x, x)", REFERENCE(7 * x), 9},
             {"normalize((T)(2, 3, 6) * x).yyy", REFERENCE(3.0L / 7), 5},
             {"(T)dot((T)(2, -3, 6), x)", REFERENCE(5 * x), 0},
             {"cross((T)(2, 3, 6), x).yyy", REFERENCE(4 * x), 0},
             {"mix(x, 5 * x, (T)0.25f)", REFERENCE(2 * x), 0},
             {"smoothstep(x, 5 * x, 2 * x)", REFERENCE(5.0L / 32), 16}},
            3);
}

TEST_F(FloatTest, ReducedPrecisionFunctions) {
  std::vector<Column> columns(2, {type_, {}});
  for (int row = 0; row < 96; ++row) {
    for (Column& column : columns) column.values.push_back(random_.Real(1.1f, 1.5f));
  }
  // The native functions have no bound, but are useless if worse than these.
#define REDUCED(name, arguments, ...)                       \
  {"half_" #name #arguments, REFERENCE(__VA_ARGS__), 8192}, \
      {"native_" #name #arguments, REFERENCE(__VA_ARGS__), 8192}
  ExpectFor(
      columns,
      {REDUCED(divide, (x, y), x / y), REDUCED(exp, (x), expl(x)), REDUCED(exp2, (x), exp2l(x)),
       REDUCED(exp10, (x), exp10l(x)), REDUCED(log, (x), logl(x)), REDUCED(log2, (x), log2l(x)),
       REDUCED(log10, (x), log10l(x)), REDUCED(powr, (x, y), powl(x, y)),
       REDUCED(recip, (x), 1 / x), REDUCED(rsqrt, (x), 1 / sqrtl(x)), REDUCED(sqrt, (x), sqrtl(x))},
      2);
  // Intel's manual allows the native sine and cosine an absolute error. The tangent is their
  // quotient, with a cosine of 0.07 or more.
  constexpr double kWave = 8e-4;
  ExpectFor(
      columns,
      {{"half_cos(x)", REFERENCE(cosl(x)), 8192},
       {"half_sin(x)", REFERENCE(sinl(x)), 8192},
       {"half_tan(x)", REFERENCE(tanl(x)), 8192},
       {.text = "native_cos(x)", .reference = REFERENCE(cosl(x)), .ulps = 0, .absolute = kWave},
       {.text = "native_sin(x)", .reference = REFERENCE(sinl(x)), .ulps = 0, .absolute = kWave},
       {.text = "native_tan(x)",
        .reference = REFERENCE(tanl(x)),
        .ulps = 0,
        .absolute = kWave * 1.1 / (0.07 * 0.07)}},
      2);
}

INSTANTIATE_TEST_SUITE_P(, MathTest, testing::ValuesIn(kFloatTypes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace cruller::conformance
