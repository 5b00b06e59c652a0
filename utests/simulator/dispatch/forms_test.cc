// What the forms of the simulator's report tell apart, and what they do not.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "utests/simulator/eu/machine.h"

namespace cruller::simulator {
namespace {

using testing::Contains;
using testing::IsEmpty;
using testing::IsSupersetOf;

std::set<std::string> FormsOf(const std::string& text,
                              const hardware::GenInfo& gen = hardware::kGen9) {
  Machine machine;
  machine.options.record_forms = true;
  machine.dispatch.gen = &gen;
  EXPECT_EQ(machine.BrokenRule(text), "") << text;
  return machine.record.new_forms;
}

// Whether running `witnessed` leaves some form of `ours` unseen.
bool LeavesUnproven(const std::string& witnessed, const std::string& ours) {
  return !testing::Value(FormsOf(witnessed), IsSupersetOf(FormsOf(ours)));
}

TEST(Forms, LeaveOutRegisterNumbersValuesAndCodeThatDidNotRun) {
  EXPECT_EQ(FormsOf("add (8) r2:d r3:d 1:w"), FormsOf("add (8) r20:d r30:d 7:w"));
  EXPECT_EQ(FormsOf("(W) jmpi (1) end \n mul (8) r2:f r2:f r2:f \n end:"),
            FormsOf("(W) jmpi (1) end \n mov (8) r2:w r2:w \n end:"));
}

TEST(Forms, TellInstructionsApart) {
  const std::string add = "add (8) r2:d r4:d r6:d";
  EXPECT_TRUE(LeavesUnproven(add, "add (16) r2:d r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "(W) add (8) r2:d r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "(f0.0) add (8) r2:d r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8|M8) r2:d r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2:d r4:ud r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2:ud r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2:d -r4:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2:d r4:d 1:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2:d r4<2;1,0>:d r6:d"));
  EXPECT_TRUE(LeavesUnproven(add, "add (8) r2<2>:d r4:d r6:d"));
}

TEST(Forms, TellMessagesApart) {
  const auto read = [](const std::string& header, const std::string& send) {
    return "(W) mov (8) r2:ud 0:ud \n" + header + "\n" + send + " r2 0xA 0x022803FF";
  };
  const std::string witnessed = read("(W) mov (1) r2.2:ud 1:ud", "(W) send (16) r10");
  EXPECT_FALSE(LeavesUnproven(witnessed, read("(W) mov (1) r2.2:ud 2:ud", "(W) send (16) r20")));
  EXPECT_TRUE(LeavesUnproven(witnessed, read("(W) mov (1) r2.2:ud 1:ud", "(W) send (8) r10")));
  EXPECT_TRUE(LeavesUnproven(witnessed, read("(W) mov (1) r2.2:ud 1:ud", "send (16) r10")));
  EXPECT_THAT(FormsOf(read("(W) mov (1) r2.1:ud 1:ud", "(W) send (16) r10")),
              Contains("header:block dword 1 is another value"));
  EXPECT_THAT(FormsOf(""), Contains("header:end of thread dword 5 is as in r0"));
}

TEST(Forms, NameEachPairOfNeighbours) {
  const std::string divide = "math.fdiv (8) r2:f r4:f r6:f \n";
  const std::string narrow = "mov (8) r8:f r10:f \n", wide = "mov (16) r8:f r10:f \n";
  EXPECT_TRUE(LeavesUnproven(divide + narrow + wide, narrow + wide + divide));
  EXPECT_THAT(FormsOf(wide + divide),
              Contains("sequence:write of 2 registers, then math.fdiv of 1 register"));
}

TEST(Forms, OfSixtyFourBitsAreTheirOwnOnLowPowerParts) {
  EXPECT_NE(FormsOf("mov (8) r2:q r4:q"), FormsOf("mov (8) r2:q r4:q", hardware::kGen9LowPower));
  EXPECT_EQ(FormsOf("mov (8) r2:d r4:d"), FormsOf("mov (8) r2:d r4:d", hardware::kGen9LowPower));
}

TEST(Forms, AreGivenOnceForEachKernel) {
  Machine machine;
  machine.options.record_forms = true;
  ASSERT_EQ(machine.BrokenRule("mov (8) r2:d r4:d"), "");
  EXPECT_THAT(machine.record.new_forms, Contains("instruction:mov (8) d d"));
  machine.record = {};
  ASSERT_TRUE(machine.Run().ok());
  EXPECT_THAT(machine.record.new_forms, IsEmpty());
}

}  // namespace
}  // namespace cruller::simulator
