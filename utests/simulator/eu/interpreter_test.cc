// What instructions compute, and how channels follow branches, on one thread.
#include "simulator/eu/interpreter.h"

#include <bit>
#include <cmath>
#include <random>

#include "gtest/gtest.h"
#include "hardware/isa/encoding.h"
#include "utests/hardware/isa/parse.h"
#include "utests/simulator/eu/machine.h"

namespace cruller::simulator {
namespace {

template <typename T>
using V = std::vector<T>;
constexpr float kNan = NAN;
constexpr uint32_t kKeepDenormals = 0x4C0;

class Eu : public testing::Test {
 protected:
  void Load(const std::string& text) {
    const auto code = isa::Assemble(isa::ParseProgram(text + kEndOfThread + "illegal"), isa::kGen9,
                                    isa::Compaction::kOn);
    interpreter_.emplace(Kernel::Decode(code.value(), hardware::kGen9, false).value());
  }

  void Run(uint32_t channels = 0xFFFF) {
    thread_.next = 0;
    thread_.active = channels;
    Stop stop = Stop::kYielded;
    while (stop == Stop::kYielded) stop = interpreter_->Run(thread_, group_);
    ASSERT_EQ(stop, Stop::kEnded) << group_.fault;
    ASSERT_EQ(thread_.active, channels);
  }

  void Run(const std::string& text, uint32_t channels = 0xFFFF) {
    Load(text);
    Run(channels);
  }

  template <typename T>
  void Put(int number, const V<T>& values) {
    std::memcpy(&thread_.grf[number * isa::kRegisterBytes], values.data(),
                values.size() * sizeof(T));
  }

  template <typename T>
  V<T> Get(int number, int count = 4) const {
    V<T> values(count);
    std::memcpy(values.data(), &thread_.grf[number * isa::kRegisterBytes], count * sizeof(T));
    return values;
  }

  // Runs the text with its sources in r2, r4 and r6, and expects these bits in r10.
  template <typename Result, typename Source>
  void Expect(const std::string& text, const V<V<Source>>& sources, const V<Result>& expected) {
    for (size_t i = 0; i < sources.size(); ++i) Put(2 + 2 * i, sources[i]);
    Run(text);
    const V<Result> actual = Get<Result>(10, expected.size());
    EXPECT_EQ(std::memcmp(actual.data(), expected.data(), expected.size() * sizeof(Result)), 0)
        << text << " gave " << testing::PrintToString(actual);
  }

  Dispatch dispatch_;
  Thread thread_ = {.control = {kKeepDenormals}};
  Group group_ = {.dispatch = &dispatch_};
  std::optional<Interpreter> interpreter_;
};

TEST_F(Eu, RegionsAndImmediates) {
  const V<int> count = {0, 1, 2, 3, 4, 5, 6, 7};
  Expect<int, int>("mov (8) r10:d r2.1<4;2,0>:d", {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13}},
                   {1, 1, 5, 5, 9, 9, 13, 13});
  Expect<int, int>("mov (8) r10:d r2<0;4,2>:d", {count}, {0, 2, 4, 6, 0, 2, 4, 6});
  Expect<int16_t, int>("mov (8) r10:w 0x87F03210:v", {}, {0, 1, 2, 3, 0, -1, 7, -8});
  Expect<int16_t, int>("mov (8) r10:w 0x87F03210:uv", {}, {0, 1, 2, 3, 0, 15, 7, 8});
  Expect<int, int>("mov (4) r10:ud 0x0C080400:uv", {}, {0, 4, 8, 12});
  Expect<float, int>("mov (4) r10:f 0x7FB03000:vf", {}, {0, 1, -1, 31});
}

TEST_F(Eu, IndirectOperands) {
  Put<uint16_t>(6, {76, 64, 68, 72});
  Expect<int, int>("mov (4) a0:uw r6:uw \n mov (4) r10:d r[a0.0]<1,0>:d", {{5, 6, 7, 8}},
                   {8, 5, 6, 7});
  Expect<int, int>("mov (2) r[a0.1,260]:d r[a0.2,-4]:d", {{1, 2}}, {8, 1, 2, 7});
  Expect<int, int>("smov (4) r[a0.1,256]:d r2:d 0x9:uw", {{3, 4, 5, 6}}, {3, 1, 2, 6});
}

TEST_F(Eu, MasksPredicatesAndFlags) {
  Put<int>(2, {5, -5, 0, 9, 1, 1, 1, 1});
  thread_.flags = {0xFFFF0000, 0};
  Run(R"(cmp (4|M16) (gt)f0.0 r12:d r2:d 0:w
         (~f0.0) mov (4|M16) r10:d 7:w
         (W&f0.0) sel (4|M16) r11:d r2:d 3:w
         (W&f0.0.all2h) mov (8|M16) r13:d 1:w
         (W&f0.0.any2h) mov (4|M16) r14:d 1:w)",
      0x000B0001);
  EXPECT_EQ(thread_.flags[0], 0xFFFD0000);  // Channel 18 is off, and keeps its bit.
  EXPECT_EQ(Get<int>(12), (V<int>{-1, 0, 0, -1}));
  EXPECT_EQ(Get<int>(10), (V<int>{0, 7, 0, 0}));
  EXPECT_EQ(Get<int>(11), (V<int>{5, 3, 0, 9}));
  EXPECT_EQ(Get<int>(13), (V<int>{0, 0, 1, 1}));
  EXPECT_EQ(Get<int>(14), (V<int>{1, 1, 1, 1}));
}

TEST_F(Eu, AConditionTestsWhatTheDestinationGets) {
  Put<int>(2, {0x10000, 0x8000, 1, 0});
  Run("mov (4) (eq)f0.0 r10<2>:w r2:d \n mov (4) (lt)f0.1 null<2>:w r2:d \n"
      "add (4) (ov)f1.0 null<2>:w r2:d 0:w");
  EXPECT_EQ(thread_.flags, (std::array<uint32_t, 2>{0x00020009, 0x3}));
}

TEST_F(Eu, Integers) {
  const V<int> a = {INT32_MAX, INT32_MIN, -7, 7};
  Expect<int, int>("add (4) (sat)r10:d r2:d -r4:d", {a, {-1, 1, 1, 1}},
                   {INT32_MAX, INT32_MIN, -8, 6});
  Expect<int, int>("mov (4) (sat)r10:ud r2:d", {a}, {INT32_MAX, 0, 0, 7});
  Expect<int, int>("mov (4) r10:d (abs)r2:d", {a}, {INT32_MAX, INT32_MIN, 7, 7});
  Expect<int, int>("and (4) r10:d ~r2:d 15:w", {a}, {0, 15, 6, 8});
  Expect<int, int>("asr (4) r10:d r2:d 33:w", {a}, {0x3FFFFFFF, -0x40000000, -4, 3});
  Expect<int, int>("shr (4) r10:d r2:ud 28:w", {a}, {7, 8, 15, 0});
  Expect<int, int>("shr (2) r10:d r2:d 1:w", {{-6, 6}}, {-3, 3});
  Expect<int, int>("avg (4) r10:d r2:d r2:d", {a}, a);
  Expect<int, int>("sel (4) (lt)f0.0 r10:ud r2:ud 8:ud", {a}, {8, 8, 8, 7});
  Expect<int, int>("math.iqot (4) r10:d r2:d r4:d", {a, {0, -1, 2, -2}},
                   {INT32_MAX, INT32_MIN, -3, -3});
  Expect<int, int>("math.irem (4) r10:d r2:d r4:d", {a, {2, -1, 2, -2}}, {1, 0, -1, 1});
  Expect<int, int>("math.idiv (4) r9:d r2:d r4:d", {a, {2, 3, 4, 5}}, {1, -2, -3, 2});
}

TEST_F(Eu, Bits) {
  const V<int> a = {0, -1, 0x00F00100, -0x100};
  Expect<int, int>("lzd (4) r10:ud r2:ud", {a}, {32, 0, 8, 0});
  Expect<int, int>("fbh (4) r10:d r2:d", {a}, {-1, -1, 8, 24});
  Expect<int, int>("fbl (4) r10:ud r2:ud", {a}, {-1, 0, 8, 8});
  Expect<int, int>("cbit (4) r10:ud r2:ud", {a}, {0, 32, 5, 24});
  Expect<int, int>("bfrev (4) r10:ud r2:ud", {a}, {0, -1, 0x00800F00, 0x00FFFFFF});
  Expect<int, int>("bfe (4) r10:d r2:d r4:d r6:d", {{4, 0, 4, 8}, {0, 0, 20, 28}, a},
                   {0, 0, -1, -1});
  Expect<int, int>("bfi1 (2) r10:ud r2:ud r4:ud", {{4, 1}, {8, 30}}, {0xF00, 1 << 30});
  Expect<int, int>("bfi2 (2) r10:ud r2:ud r4:ud r6:ud", {{0xF00, 0}, {0x15, 1}, {-1, 2}},
                   {~0xA00, 2});
}

TEST_F(Eu, Qwords) {
  const V<int64_t> a = {INT64_MAX, -1};
  Expect<int64_t, int64_t>("add (2) r10:q r2:q 1:w", {a}, {INT64_MIN, 0});
  Expect<int64_t, int64_t>("add (2) (sat)r10:uq r2:uq 1:uw", {a}, {INT64_MIN, -1});
  Expect<int64_t, int64_t>("shr (2) r10:uq r2:uq 60:w", {a}, {7, 15});
  Expect<int64_t, int64_t>("cmp (2) (gt)f0.0 r10:q r2:uq r4:uq", {a, {-2, -2}}, {0, -1});
  Expect<double, int64_t>("mov (2) r10:df r2:uq", {a}, {0x1p63, 0x1p64});
  Expect<int64_t, int>("shl (2) r10:q r2:d 40:w", {{1, -1}},
                       {int64_t{1} << 40, -(int64_t{1} << 40)});
  Expect<uint64_t, int>("mul (1) r10:uq r2:ud r2:ud", {{-1}}, {0xFFFFFFFE00000001});
}

TEST_F(Eu, Accumulators) {
  const V<V<int>> factors = {{-1, INT32_MIN, 0x12345678, 3}, {-1, INT32_MIN, 0x7654321F, -5}};
  Expect<uint32_t, int>(
      "mul (4) acc0:ud r2:ud r4<2;1,0>:uw \n mach (4) r10:ud r2:ud r4:ud {AccWrEn} \n"
      "mov (4) r10.4:ud acc0:ud",
      factors, {0xFFFFFFFE, 0x40000000, 0x086A1C98, 2, 1, 0, 0x1C99E888, 0xFFFFFFF1});
  Expect<int, int>("mul (4) acc0:d r2:d r4<2;1,0>:uw \n mach (4) r10:d r2:d r4:d {AccWrEn}",
                   factors, {0, 0x40000000, 0x086A1C98, -1});
  Expect<int, int>("addc (2) r10:ud r2:ud r4:ud {AccWrEn} \n mov (2) r10.2:ud acc0:ud",
                   {{-1, 1}, {2, 2}}, {1, 3, 1, 0});
  Expect<int, int>("subb (1) r10.1:ud r2:ud r4:ud {AccWrEn} \n mov (1) r10:ud acc0.1:ud",
                   {{1}, {2}}, {1, -1});
  Expect<float, float>("mov (2) acc0:f r6:f \n mac (2) r10:f r2:f r4:f", {{2, 3}, {4, 5}, {1, -1}},
                       {9, 14});
}

TEST_F(Eu, Floats) {
  const V<float> a = {-2.5, 3.5, -0.0, 1e20};
  Expect<float, float>("rnde (4) r10:f r2:f", {a}, {-2, 4, -0.0, 1e20});
  Expect<float, float>("rndd (4) r10:f r2:f", {a}, {-3, 3, -0.0, 1e20});
  Expect<float, float>("frc (2) r10:f r2:f", {a}, {0.5, 0.5});
  Expect<float, float>("mov (4) (sat)r10:f r2:f", {{kNan, -1, 0.25, 2}}, {0, 0, 0.25, 1});
  Expect<int, float>("mov (4) r10:d r2:f", {{kNan, -2.9, 1e20, -1e20}},
                     {0, -2, INT32_MAX, INT32_MIN});
  Expect<float, float>("sel (4) (lt)f0.0 r10:f r2:f r4:f", {{kNan, 1, 0, -0.0}, {2, kNan, -0.0, 0}},
                       {2, 1, -0.0, -0.0});
  Expect<int, float>("cmp (2) (ne)f0.0 r10:f r2:f r2:f", {{kNan, 1}}, {-1, 0});
  Expect<float, float>("csel (2) (ge)f0.0 r10:f r2:f r4:f r6:f", {{1, 2}, {3, 4}, {0, -1}}, {1, 4});
  // Unfused, the product would round to 1.
  Expect<float, float>("mad (2) r10:f -r2:f r4:f r6:f",
                       {{1, 0}, {1 + 0x1p-13, 0}, {1 - 0x1p-13, 0}}, {-0x1p-26});
  Expect<float, float>("math.rsqt (2) r10:f r2:f", {{4, 0}}, {0.5, INFINITY});
  Expect<float, float>("math.log (2) r10:f r2:f", {{8, 1}}, {3, 0});
  Expect<float, float>("math.pow (2) r10:f r2:f r4:f", {{2, 9}, {10, 0.5}}, {1024, 3});
}

TEST_F(Eu, Halves) {
  Expect<uint16_t, float>("mov (4) r10:hf r2:f", {{1, 65520, 0x1p-24, 1 + 0x1p-11}},
                          {0x3C00, 0x7C00, 1, 0x3C00});
  Expect<uint16_t, uint16_t>("mul (2) r10:hf r2:hf r4:hf", {{0x4000, 0x0400}, {0x4200, 0x3800}},
                             {0x4600, 0x0200});
  Expect<uint32_t, uint32_t>("mov (1) r10:f r2:f", {{0x7F800001}}, {0x7F800001});
}

TEST_F(Eu, RoundingModes) {
  const std::pair<isa::Rounding, V<int>> cases[] = {{isa::Rounding::kNearestEven, {0, 0}},
                                                    {isa::Rounding::kUp, {1, 0}},
                                                    {isa::Rounding::kDown, {0, 1}},
                                                    {isa::Rounding::kTowardZero, {0, 0}}};
  for (const auto& [rounding, ulps] : cases) {
    thread_.control[0] = kKeepDenormals | static_cast<uint32_t>(rounding)
                                              << isa::kControlRoundingShift;
    const V<uint32_t> ones = {0x3F800000U + ulps[0], 0xBF800000U + ulps[1]};
    Expect<uint32_t, float>("add (2) r10:f r2:f r4:f", {{1, -1}, {1e-20, -1e-20}}, ones);
    Expect<uint32_t, double>("mov (2) r12<2>:f r2:df \n mov (2) r10:ud r12<2;1,0>:ud",
                             {{1 + 1e-12, -1 - 1e-12}}, ones);
    Expect<uint32_t, int>("mov (2) r10:f r2:d", {{0x40000001, -0x40000001}},
                          {0x4E800000U + ulps[0], 0xCE800000U + ulps[1]});
    Expect<uint16_t, float>("mov (2) r10:hf r2:f", {{1.00001, -1.00001}},
                            {uint16_t(0x3C00 + ulps[0]), uint16_t(0xBC00 + ulps[1])});
  }
  Expect<uint16_t, float>("mov (1) r10:hf r2:f", {{1.9999}}, {0x3FFF});
}

TEST_F(Eu, TranscendentalsAreWithinOneUlp) {
  const struct {
    const char* name;
    double (*exact)(double);
    float largest;
  } functions[] = {
      {"exp", exp2, INFINITY}, {"log", log2, INFINITY}, {"sin", sin, 1e5}, {"cos", cos, 1e5}};
  for (const auto& [name, exact, largest] : functions) {
    Load(std::string("math.") + name + " (8) r10:f r2:f");
    // Steps through the floats of both signs, from the zeros to the infinities and NaNs.
    for (uint32_t bits = 0; bits < 0x80000000; bits += 1 << 19) {
      V<float> x;
      for (const uint32_t low : {0, 1, 0x31415, 0x7FFFF}) {
        x.push_back(std::bit_cast<float>(bits | low));
        x.push_back(-x.back());
      }
      Put(2, x);
      Run();
      const V<float> results = Get<float>(10, 8);
      for (size_t i = 0; i < x.size(); ++i) {
        if (std::isfinite(x[i]) && std::abs(x[i]) > largest) continue;
        const auto expected = static_cast<float>(exact(x[i]));
        if (std::isnan(expected) && std::isnan(results[i])) continue;
        const int64_t ulps =
            int64_t{std::bit_cast<uint32_t>(results[i])} - std::bit_cast<uint32_t>(expected);
        ASSERT_LE(std::abs(ulps), 1) << name << " " << std::hexfloat << x[i];
      }
    }
  }
}

TEST_F(Eu, DenormalsAreFlushedUnlessKept) {
  const V<V<float>> sources = {{-0x1p-130, 0x1p-100}, {0x1p20, 0x1p-30}};
  Expect<float, float>("mul (2) r10:f r2:f r4:f", sources, {-0x1p-110, 0x1p-130});
  thread_.control[0] = 0;
  Expect<float, float>("mul (2) r10:f r2:f r4:f", sources, {-0.0, 0});
  Expect<float, float>("mov (1) r10:f r2:f", sources, {-0x1p-130});
}

// The sequences that Intel's compiler emits, with 0, 1, 0.5 and 1.5 in r20 to r23.
class Macro : public Eu {
 protected:
  template <typename T, typename Bits>
  void Check(const std::string& sequence, T (*reference)(T, T)) {
    constexpr int kLanes = isa::kRegisterBytes / sizeof(T);
    std::string text;
    for (char c : sequence) {
      text += c == '#'   ? std::to_string(kLanes)
              : c == '@' ? (kLanes == 8 ? ":f" : ":df")
                         : std::string(1, c);
    }
    Load(text);
    for (int i = 0; i < 4; ++i) Put(20 + i, V<T>(kLanes, V<T>{0, 1, 0.5, 1.5}[i]));
    std::mt19937_64 random(1);
    const auto pick = [&]() -> T {
      const T any = std::bit_cast<T>(static_cast<Bits>(random()));
      const T nudge = std::numeric_limits<T>::epsilon() * (random() % 4);
      return V<T>{any, std::ldexp(T(random() | 1), -60), 2 - nudge, 1 + nudge}[random() % 4];
    };
    for (int round = 0; round < 3000; ++round) {
      V<T> a(kLanes);
      V<T> b(kLanes);
      for (int i = 0; i < kLanes; ++i) std::tie(a[i], b[i]) = std::pair(pick(), pick());
      Put(2, a);
      Put(4, b);
      Run();
      const V<T> results = Get<T>(10, kLanes);
      for (int i = 0; i < kLanes; ++i) {
        const T expected = reference(a[i], b[i]);
        if (std::isnan(expected) && std::isnan(results[i])) continue;
        ASSERT_EQ(results[i], expected) << std::hexfloat << a[i] << ", " << b[i];
      }
    }
  }
};

TEST_F(Macro, FloatDivision) {
  Check<float, uint32_t>(R"(
    math.invm (#) (eo)f0.0 r10.mme0@ r2@ r4@
    (~f0.0) madm (#) r11.mme1@ r20@ r2@ r10.mme0@
    (~f0.0) madm (#) r12.mme2@ r21@ -r4@ r10.mme0@
    (~f0.0) madm (#) r13.mme3@ r10.mme0@ r12.mme2@ r10.mme0@
    (~f0.0) madm (#) r14.mme4@ r2@ -r4@ r11.mme1@
    (~f0.0) madm (#) r11.mme5@ r11.mme1@ r14.mme4@ r13.mme3@
    (~f0.0) madm (#) r15.mme6@ r2@ -r4@ r11.mme5@
    (~f0.0) madm (#) r10@ r11.mme5@ r15.mme6@ r13.mme3@)",
                         [](float a, float b) { return a / b; });
}

TEST_F(Macro, DoubleDivision) {
  Check<double, uint64_t>(R"(
    math.invm (#) (eo)f0.0 r10.mme0@ r2@ r4@
    (~f0.0) if (#) done done
    madm (#) r11.mme1@ r20@ r2@ r10.mme0@
    madm (#) r12.mme2@ r21@ -r4@ r10.mme0@
    madm (#) r13.mme3@ r2@ -r4@ r11.mme1@
    madm (#) r14.mme4@ r10.mme0@ r12.mme2@ r10.mme0@
    madm (#) r15.mme5@ r21@ -r4@ r14.mme4@
    madm (#) r10.mme6@ r10.mme0@ r12.mme2@ r14.mme4@
    madm (#) r11.mme7@ r11.mme1@ r13.mme3@ r14.mme4@
    madm (#) r14.mme0@ r14.mme4@ r10.mme6@ r15.mme5@
    madm (#) r13.mme1@ r2@ -r4@ r11.mme7@
    madm (#) r10@ r11.mme7@ r13.mme1@ r14.mme0@
    done:
    endif (#) 16)",
                          [](double a, double b) { return a / b; });
}

TEST_F(Macro, FloatSquareRoot) {
  Check<float, uint32_t>(R"(
    math.rsqtm (#) (eo)f0.0 r10.mme0@ r2@
    (~f0.0) madm (#) r11.mme1@ r20@ r22@ r10.mme0@
    (~f0.0) madm (#) r12.mme2@ r20@ r2@ r10.mme0@
    (~f0.0) madm (#) r13.mme3@ r22@ -r12.mme2@ r11.mme1@
    (~f0.0) madm (#) r11.mme4@ r11.mme1@ r13.mme3@ r11.mme1@
    (~f0.0) madm (#) r10.mme5@ r12.mme2@ r13.mme3@ r12.mme2@
    (~f0.0) madm (#) r13.mme6@ r2@ -r10.mme5@ r10.mme5@
    (~f0.0) madm (#) r10@ r10.mme5@ r11.mme4@ r13.mme6@)",
                         [](float a, float) { return std::sqrt(a); });
}

TEST_F(Macro, DoubleSquareRoot) {
  Check<double, uint64_t>(R"(
    math.rsqtm (#) (eo)f0.0 r10.mme0@ r2@
    (~f0.0) madm (#) r11.mme1@ r20@ r22@ r10.mme0@
    (~f0.0) madm (#) r12.mme2@ r20@ r2@ r10.mme0@
    (~f0.0) madm (#) r13.mme3@ r22@ -r12.mme2@ r11.mme1@
    (~f0.0) madm (#) r14.mme5@ r21@ r23@ r13.mme3@
    (~f0.0) madm (#) r10.mme6@ r20@ r13.mme3@ r12.mme2@
    (~f0.0) madm (#) r13.mme7@ r20@ r13.mme3@ r11.mme1@
    (~f0.0) madm (#) r10.mme6@ r12.mme2@ r14.mme5@ r10.mme6@
    (~f0.0) madm (#) r14.mme5@ r11.mme1@ r14.mme5@ r13.mme7@
    (~f0.0) madm (#) r11.mme1@ r2@ -r10.mme6@ r10.mme6@
    (~f0.0) madm (#) r10@ r10.mme6@ r11.mme1@ r14.mme5@)",
                          [](double a, double) { return std::sqrt(a); });
}

TEST_F(Eu, IfAndElse) {
  const std::string text = R"(
      cmp (16) (gt)f0.0 null:d r2:d 0:w
      (f0.0) if (16) otherwise end
      mov (16) r10:d 1:w
      (W) add (1) r12:d r12:d 1:w
      else (16) end end
    otherwise:
      mov (16) r10:d 2:w
    end:
      endif (16) 16)";
  Expect<int, int>(text, {{1, 0, 0, 1}}, {1, 2, 2, 1});
  Expect<int, int>(text, {{0, 0, 0, 0}}, {2, 2, 2, 2});
  EXPECT_EQ(Get<int>(12)[0], 1) << "a block that no channel enters is skipped";
}

TEST_F(Eu, LoopWithBreakAndContinue) {
  // Sums the odd numbers up to r2, and stops once the sum is over 10.
  Expect<int, int>(R"(
    top:
      add (16) r12:d r12:d 1:w
      and (16) (eq)f0.0 null:d r12:d 1:w
      (f0.0) cont (16) test test
      add (16) r10:d r10:d r12:d
      cmp (16) (gt)f0.0 null:d r10:d 10:w
      (f0.0) break (16) again again
    test:
      cmp (16) (lt)f0.0 null:d r12:d r2:d
    again:
      (f0.0) while (16) top)",
                   {{1, 4, 5, 1000}}, {1, 4, 9, 16});
}

TEST_F(Eu, GotoAndJoin) {
  Expect<int, int>(R"(
      cmp (16) (eq)f0.0 null:d r2:d 0:w
      (~f0.0) goto (16) middle end
      cmp (16) (eq)f0.0 null:d r2:d 1:w
      (~f0.0) goto (16) middle middle
    top:
      add (16) r10:d r10:d 10:w
      add (16) (gt)f0.0 r2:d r2:d -1:w
      (f0.0) goto.b (16) middle top
    middle:
      join (16) end
      add (16) r10:d r10:d 1:w
    end:
      join (16) 16)",
                   {{0, 1, 2, 600}}, {0, 1, 21, 6001});
}

TEST_F(Eu, CallReturnAndJump) {
  Expect<int, int>(R"(
      cmp (16) (ne)f0.0 null:d r2:d 0:w
      (f0.0) call (16) r20:d function
      add (16) r10:d r10:d 100:w
      (W) jmpi (1) end
    function:
      add (16) r10:d r10:d 1:w
      cmp (16) (eq)f0.0 null:d r2:d 1:w
      (f0.0) ret (16) r20:d
      add (16) r10:d r10:d 10:w
      ret (16) r20:d
    end:
      (W) mov (1) r21:d 16:w
      (W) jmpi (1) r21:d
      mov (16) r10:d 0x12345:d)",
                   {{0, 1, 2, 1}}, {100, 101, 111, 101});
}

}  // namespace
}  // namespace cruller::simulator
