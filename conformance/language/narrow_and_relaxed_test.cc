// Arithmetic that a device may do by other instructions than the plain ones: `half` in pairs, dot
// products that accumulate, and relaxed mathematics.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "conformance/harness/harness.h"

namespace cruller::conformance {
namespace {

// Each work-item of the kernel `run` takes `stride` values, and leaves its results in their place.
template <typename T>
std::vector<T> Transform(const std::string& source, const std::vector<T>& values, size_t stride,
                         const std::string& options = "") {
  const Kernel kernel = MakeKernel(BuildProgram(source, options), "run");
  const Memory buffer = MakeBuffer(values);
  SetArguments(kernel, buffer);
  Launch(kernel, {values.size() / stride});
  return ReadBuffer<T>(buffer, values.size());
}

// Small whole numbers, so that `half` is exact.
TEST(HalfPairs, LanesStayApartThroughLoopsBranchesAndSwizzles) {
  constexpr char kSource[] = R"(
      #pragma OPENCL EXTENSION cl_khr_fp16 : enable
      #define CONVERT(TYPE, value) CONVERT_TO(TYPE, value)
      #define CONVERT_TO(TYPE, value) convert_##TYPE(value)
      kernel void run(global float8* p) {
        const T8 in = CONVERT(T8, p[get_global_id(0)]);
        T4 a = in.lo, b = in.hi;
        T odd = in.s3;
        for (int i = 0; i < 2 + get_global_id(0) % 2; ++i) {
          for (int j = 0; j < get_global_id(0) % 3; ++j) {
            const T4 old = a;
            a = fma(b, in.s1032, a.yxwz);
            b = old;
          }
          if (a.x > b.y) b.yz = b.yz - in.s0; else b.xyz = mad(in.s567, odd, b.zxy);
          odd = -odd * in.s7;
          a.x += in.s2, a.w += in.s5, a.y += a.x;
        }
        p[get_global_id(0)] = convert_float8((T8)(a, b));
      })";
  Random random;
  std::vector<float> values(8 * 600);
  for (float& value : values) value = int(random.Below(3)) - 1;
  EXPECT_EQ(Transform(kSource, values, 8, "-DT=half -DT4=half4 -DT8=half8"),
            Transform(kSource, values, 8, "-DT=float -DT4=float4 -DT8=float8"));
}

TEST(DotProducts, AccumulateWithEveryMixOfSigns) {
  Random random;
  std::vector<uint32_t> values(2 * 500);
  for (uint32_t& value : values) value = random.Next();
  const std::vector<uint32_t> got = Transform(R"(
      kernel void run(global uint2* p) {
        const uint2 in = p[get_global_id(0)];
        const int twice = dot(as_uchar4(in.x), as_char4(in.y));
        p[get_global_id(0)] = (uint2)(
            in.x + dot_4x8packed_ss_int(in.x, in.y) + dot(as_uchar4(in.x), as_uchar4(in.x)) + twice,
            dot_4x8packed_su_int(in.x, in.y) + 2 * twice);
      })",
                                              values, 2, "-cl-std=CL3.0");
  const auto dot = []<typename A, typename B>(A, B, uint32_t a, uint32_t b) {
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8) sum += A(a >> shift) * B(b >> shift);
    return sum;
  };
  constexpr int8_t kSigned = 0;
  constexpr uint8_t kUnsigned = 0;
  for (size_t i = 0; i < values.size(); i += 2) {
    const uint32_t x = values[i], y = values[i + 1], twice = dot(kUnsigned, kSigned, x, y);
    ASSERT_EQ(got[i], x + dot(kSigned, kSigned, x, y) + dot(kUnsigned, kUnsigned, x, x) + twice);
    ASSERT_EQ(got[i + 1], dot(kSigned, kUnsigned, x, y) + 2 * twice);
  }
}

// The bounds are OpenCL C's for -cl-unsafe-math-optimizations, or follow from them.
TEST(RelaxedMathematics, StaysWithinItsBounds) {
  constexpr float kPi = std::numbers::pi;
  constexpr double kUlp = 0x1p-23;
  struct Case {
    const char* expression;
    std::function<double(double)> exact;
    float lowest, highest;
    double absolute_error, relative_error;
  };
  const Case cases[] = {
      {"sin(x)", [](double x) { return std::sin(x); }, -kPi, kPi, 0x1p-11, 0},
      {"cos(x)", [](double x) { return std::cos(x); }, -kPi, kPi, 0x1p-11, 0},
      {"(sincos(x, &y), y)", [](double x) { return std::cos(x); }, -kPi, kPi, 0x1p-11, 0},
      {"sincos(x, &y)", [](double x) { return std::sin(x); }, -kPi, kPi, 0x1p-11, 0},
      {"tan(x)", [](double x) { return std::tan(x); }, -1, 1, 0x1p-8, 0},
      {"exp(x)", [](double x) { return std::exp(x); }, -4, 4, 0, 11 * kUlp},
      {"exp2(x)", [](double x) { return std::exp2(x); }, -100, 100, 0, 3 * kUlp},
      {"log(x)", [](double x) { return std::log(x); }, 0.5, 2, 0x1p-21, 0},
      {"log2(x)", [](double x) { return std::log2(x); }, 2, 1e9, 0, 3 * kUlp},
      {"pow(x, 3.0f)", [](double x) { return x * x * x; }, -9, 9, 1e-12, 64 * kUlp},
      {"pow(x, -2.0f)", [](double x) { return 1 / (x * x); }, -9, -1, 0, 64 * kUlp},
      {"pow(0.0f * x, x)", [](double) { return 0; }, 1, 9, 0, 0},
      {"pown(x, 0) + pown(x, 5)", [](double x) { return 1 + std::pow(x, 5); }, -9, -2, 0,
       64 * kUlp},
      {"3.0f / x", [](double x) { return 3 / x; }, 1e-3, 1e3, 0, 2.5 * kUlp},
  };
  Random random;
  for (const Case& each : cases) {
    std::vector<float> values(1024);
    for (float& value : values) value = random.Real(each.lowest, each.highest);
    const std::vector<float> got = Transform(
        std::string("kernel void run(global float2* p) { float2 x = p[get_global_id(0)], y;"
                    "p[get_global_id(0)] = ") +
            each.expression + "; }",
        values, 2, "-cl-fast-relaxed-math");
    for (size_t i = 0; i < values.size(); ++i) {
      const double exact = each.exact(values[i]);
      ASSERT_NEAR(got[i], exact, each.absolute_error + each.relative_error * std::abs(exact))
          << each.expression << " at " << values[i];
    }
  }
}

}  // namespace
}  // namespace cruller::conformance
