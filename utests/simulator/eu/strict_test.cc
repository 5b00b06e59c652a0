// What the strict tier adds to a thread: the workarounds, and a math unit that errs.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/eu/meaning/math_error.h"
#include "utests/simulator/eu/machine.h"

namespace cruller::simulator {
namespace {

using isa::MathFunction;

class StrictTest : public testing::Test, protected Machine {
 protected:
  StrictTest() {
    dispatch.barrier_enabled = true;
    dispatch.scratch_bytes_per_thread = 1024;
    dispatch.scratch_offset = 1024;
    dispatch.scratch_slots = 1;
  }

  void ExpectStrictRule(const char* rule, const std::string& broken, const std::string& mended) {
    dispatch.strictness = Strictness::kHardware;
    EXPECT_NE(BrokenRule(broken), rule);
    dispatch.strictness = Strictness::kManual;
    EXPECT_EQ(BrokenRule(broken), rule);
    EXPECT_EQ(BrokenRule(mended), "");
  }
};

TEST_F(StrictTest, NoTwoRegisterWriteFollowsADivision) {
  for (const std::string math : {"math.fdiv", "math.pow"}) {
    const std::string divide = math + " (8) r2:f r4:f r6:f \n";
    ExpectStrictRule("write-after-division", divide + "add (16) r8:f r4:f r6:f",
                     divide + "nop \n add (16) r8:f r4:f r6:f");
    ExpectStrictRule("write-after-division", divide + "mov (8) r8:df r4:f",
                     divide + "mov (16) r8:w r4:w");
  }
}

TEST_F(StrictTest, ABarrierFollowsAClearingOfN0) {
  const auto barrier = [](const std::string& before) {
    return "(W) and (8) r9:ud r0.2<0;1,0>:ud 0x8F000000:ud \n" + before +
           "\n (W) send (1) null r9 0x3 0x02000004 \n (W) wait (1) n0:ud";
  };
  const std::string mended = barrier("(W) mov (1) n0:ud 0:ud {Switch}");
  ExpectStrictRule("notification-not-cleared", barrier(""), mended);
  ExpectStrictRule("notification-not-cleared", barrier("(W) mov (1) n0:ud 0:ud"), mended);
}

TEST_F(StrictTest, OnGen11ASendFromR2IsNotPreempted) {
  dispatch.gen = &hardware::kGen11;
  const std::string load = "(W) mov (8) r2:ud 0:ud \n send (8) r3 r2 0xC 0x02106EFF";
  ExpectStrictRule("preempted-send", load, load + " {NoPreempt}");
}

TEST_F(StrictTest, OnGen11AddressesAreClearedBeforeTheirUseByRows) {
  dispatch.gen = &hardware::kGen11;
  const std::string shuffle = "mov (8) a0:uw 0:uw \n mov (8) r4:d r[a0.0]<1,0>:d";
  ExpectStrictRule("addresses-not-cleared", shuffle, "(W) mov (16) a0:uw 0:uw \n" + shuffle);
}

TEST_F(StrictTest, OnGen11LocalMemoryIsFencedBeforeABarrier) {
  dispatch.gen = &hardware::kGen11;
  dispatch.local_memory_bytes = 1024;
  const auto exchange = [](const std::string& fence) {
    return "(W) mov (16) r3:ud 0:ud \n (W) send (1) null r3 0xC 0x04026EFE \n" + fence + R"(
      (W) and (8) r9:ud r0.2<0;1,0>:ud 0x7F000000:ud
      (W) send (1) null r9 0x3 0x02000004
      (W) wait (1) n0:ud)";
  };
  ExpectStrictRule("local-fence", exchange(""), exchange("(W) send (8) r8 r0 0xA 0x0219E0FE"));
}

TEST_F(StrictTest, Gen8HasNoHeaderlessStatelessMessage) {
  const std::string load = "(W) mov (8) r2:ud 0:ud \n send (8) r3 r2 0xC 0x02106EFF";
  EXPECT_EQ(BrokenRule(load), "");
  dispatch.gen = &hardware::kGen8;
  EXPECT_EQ(BrokenRule(load), "message-lacking");
}

TEST_F(StrictTest, AWrittenFlagIsReadBeforeTheEnd) {
  const std::string compare = "cmp (16) (eq)f1.0 null:d r0<0;1,0>:d 0:w \n";
  ExpectStrictRule("flag-unread-at-end", compare, compare + "(W) mov (1) null:ud f1:ud");
  ExpectStrictRule("flag-unread-at-end", compare + "(W) mov (1) null:ud f0:ud",
                   compare + "(f1.0) mov (16) r2:d 0:w");
}

TEST_F(StrictTest, AResponseLeavesItsPayloadAlone) {
  const std::string address = "(W) mov (8) r2:ud 0:ud \n";
  ExpectStrictRule("response-overlaps-payload", address + "send (8) r2 r2 0xC 0x02106EFF",
                   address + "send (8) r3 r2 0xC 0x02106EFF");
}

TEST_F(StrictTest, TheSamplerReturnsTwoRegistersAtLeast) {
  // The thread jumps over them, as it has no image.
  const auto load = [](const std::string& descriptor) {
    return "(W) jmpi (1) end \n send (8) r4 r2 0x2 " + descriptor + "\n end:";
  };
  ExpectStrictRule("sampler-response", load("0x041A7000"), load("0x042A7000"));
}

// Spills two registers of ones with `channels`.
std::string Spill(const std::string& channels) {
  return "(W) mov (16) r2:ud 1:ud \n (W) sends (" + channels + ") null:w r0 r2 0x8A 0x020E1000";
}

TEST_F(StrictTest, ABlockOfTwoRegistersNeedsSixteenChannels) {
  ExpectStrictRule("block-channels", Spill("8"), Spill("16"));
}

TEST_F(StrictTest, EightChannelsLoseHalfOfABlockInTheFirstTier) {
  EXPECT_EQ(BrokenRule(Spill("8")), "");
  EXPECT_EQ(std::count(data.begin(), data.end(), 1), 8);
  EXPECT_EQ(BrokenRule(Spill("16")), "");
  EXPECT_EQ(std::count(data.begin(), data.end(), 1), 16);
}

TEST_F(StrictTest, OnlyTheStrictTierErrs) {
  const std::string cosine = R"(
    (W) mov (8) r2:f 1.5:f
    (W) math.cos (8) r4:f r2:f
    (W) mov (8) r3:ud 0:ud
    (W) sends (1) null r3 r4 0x4C 0x02026EFF)";
  ASSERT_EQ(BrokenRule(cosine), "");
  EXPECT_NEAR(std::bit_cast<float>(data[0]), std::cos(1.5), 1e-8);
  dispatch.strictness = Strictness::kManual;
  ASSERT_EQ(BrokenRule(cosine), "");
  EXPECT_NEAR(std::abs(std::bit_cast<float>(data[0]) - std::cos(1.5)), 0x1p-11, 2e-6);
}

float WorstCase(MathFunction function, float x, float y = 0) {
  return meaning::WorstCase<double>(function, x, y);
}

double Ulp(double value) { return std::ldexp(1.0, std::max(std::ilogb(value), -126) - 23); }

TEST(MathErrorTest, ReachesEachBoundBothWaysAndNeverPassesIt) {
  const struct {
    MathFunction function;
    double (*exact)(double);
    double (*bound)(double exact);
    float largest;
  } cases[] = {
      {MathFunction::kInv, [](double x) { return 1 / x; }, Ulp, 1e38},
      {MathFunction::kSqrt, sqrt, Ulp, 3e38},
      {MathFunction::kRsqrt, [](double x) { return 1 / sqrt(x); },
       [](double y) { return 3 * Ulp(y); }, 3e38},
      {MathFunction::kExp, exp2, [](double y) { return 3 * Ulp(y); }, 127},
      {MathFunction::kLog, log2, [](double y) { return std::abs(y) > 1 ? 3 * Ulp(y) : 0x1p-21; },
       3e38},
      {MathFunction::kSin, sin, [](double) { return 8e-4; }, 314},
      {MathFunction::kCos, cos, [](double) { return 8e-4; }, 314},
      {MathFunction::kSin, sin, [](double) { return 0x1p-11; }, 3.1416},
      {MathFunction::kCos, cos, [](double) { return 0x1p-11; }, 3.1416},
  };
  for (const auto& [function, exact, bound, largest] : cases) {
    double lowest = 0;
    double highest = 0;
    for (uint32_t bits = 0x00800000; bits < std::bit_cast<uint32_t>(largest); bits += 30011) {
      const auto x = std::bit_cast<float>(bits);
      const double error = (WorstCase(function, x) - exact(x)) / bound(exact(x));
      lowest = std::min(lowest, error);
      highest = std::max(highest, error);
    }
    EXPECT_NEAR(lowest, -0.975, 0.025) << static_cast<int>(function);
    EXPECT_NEAR(highest, 0.975, 0.025) << static_cast<int>(function);
  }
}

TEST(MathErrorTest, KeepsTheSpecialValues) {
  using enum MathFunction;
  EXPECT_EQ(WorstCase(kInv, -0.0f), -INFINITY);
  EXPECT_EQ(WorstCase(kInv, INFINITY), 0);
  EXPECT_TRUE(std::signbit(WorstCase(kSqrt, -0.0f)));
  EXPECT_TRUE(std::isnan(WorstCase(kRsqrt, -1)));
  EXPECT_EQ(WorstCase(kExp, 0), 1);
  EXPECT_EQ(WorstCase(kExp, -INFINITY), 0);
  EXPECT_EQ(WorstCase(kExp, INFINITY), INFINITY);
  EXPECT_EQ(WorstCase(kLog, 0), -INFINITY);
  EXPECT_EQ(WorstCase(kSin, 0), 0);
  EXPECT_EQ(WorstCase(kCos, 0), 1);
  EXPECT_TRUE(std::isnan(WorstCase(kCos, INFINITY)));
}

TEST(MathErrorTest, DividesByWayOfTheReciprocal) {
  EXPECT_EQ(WorstCase(MathFunction::kFdiv, 0x1p-140f, 0x1p-140f), INFINITY);
  EXPECT_EQ(WorstCase(MathFunction::kFdiv, 5, 7), 5 * WorstCase(MathFunction::kInv, 7));
}

}  // namespace
}  // namespace cruller::simulator
