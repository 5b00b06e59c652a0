// The passes over the machine IR, each on a few lines of its text form.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "backend/gen/emit/emit.h"
#include "backend/gen/mir/parser.h"
#include "backend/gen/mir/text.h"
#include "backend/gen/mir/verifier.h"
#include "backend/gen/optimize/passes.h"
#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"
#include "hardware/isa/text.h"
#include "utests/backend/gen/from_text.h"

namespace cruller::gen {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Code = std::vector<isa::Instruction>;

// Two values that no pass can see through.
const std::string kInputs = "undefined (16) v1:d \n undefined (16) v2:d \n";

// The options of messages that move a dword of local memory.
const std::string kLoad = " {surface=254 lanes=16 channels=1}\n";
const std::string kStore = " {write surface=254 lanes=16 channels=1}\n";

Code CodeOf(Function function) {
  if (function.assignment.empty()) EXPECT_TRUE(Allocate(function, 128));
  EXPECT_EQ(CheckAllocation(function), absl::OkStatus());
  return ApplyWorkarounds(Emit(function).value(), *function.gen).instructions;
}

std::vector<std::string> Mnemonics(const Code& code) {
  std::vector<std::string> names;
  for (const isa::Instruction& instruction : code) names.push_back(isa::Mnemonic(instruction));
  return names;
}

TEST(LegalizeOperandsTest, AnImmediateGoesLastOrIntoAScalar) {
  ExpectText(After({LegalizeOperands}, FromText(kInputs + R"(
    cmp (16) (lt)f0.0 null:d 5:d v1:d
    shl (16) v3:d 1:d v2:d)")),
             R"(
    cmp (16) (gt)f0.0 null:d v1:d 5:d
    (W) mov (1) v4<0>:ud 1:ud
    shl (16) v3:d v4<0>:d v2:d)");
}

TEST(LegalizeOperandsTest, ConstantsAreSetBeforeTheLoop) {
  ExpectText(After({LegalizeOperands}, FromText(kInputs + R"(
    jump b1
  b1:
    mad (16) v3:f 0x3F800000:f v1:f v2:f
    cmp (16) (lt)f0.0 null:f v3:f v1:f
    branch f0.0 b1 b2
  b2:)")),
             R"(
    (W) mov (1) v4<0>:ud 1065353216:ud
    jump b1
  b1:
    mad (16) v3:f v4<0>:f v1:f v2:f
    cmp (16) (lt)f0.0 null:f v3:f v1:f
    branch f0.0 b1 b2
  b2:)");
}

TEST(LegalizeOperandsTest, AConstantServesTheBlocksThatItsOwnDominates) {
  ExpectText(After({LegalizeOperands}, FromText(kInputs + R"(
    shl (16) (ne)f0.0 v2:d 7:d v1:d
    branch f0.0 b1 b2
  b1:
    shl (16) v3:d 7:d v1:d
    shl (16) v4:d 9:d v1:d
    jump b2
  b2:
    shl (16) v5:d 9:d v1:d)")),
             R"(
    (W) mov (1) v6<0>:ud 7:ud
    shl (16) (ne)f0.0 v2:d v6<0>:d v1:d
    branch f0.0 b1 b2
  b1:
    shl (16) v3:d v6<0>:d v1:d
    (W) mov (1) v7<0>:ud 9:ud
    shl (16) v4:d v7<0>:d v1:d
    jump b2
  b2:
    (W) mov (1) v8<0>:ud 9:ud
    shl (16) v5:d v8<0>:d v1:d)");
}

TEST(LegalizeOperandsTest, LowPowerPartsGetQwordStrides) {
  Function function = FromText(kInputs + "mov (16) v3:q v1:d");
  function.gen = &hardware::kGen9LowPower;
  EXPECT_FALSE(Validate(CodeOf(function), hardware::kGen9LowPower).ok());
  function = After({LegalizeOperands}, function);
  ExpectText(function, "mov (16) v4<8>:d v1:d \n mov (16) v3:q v4<8>:d");
  EXPECT_EQ(Validate(CodeOf(function), hardware::kGen9LowPower), absl::OkStatus());
}

TEST(EmulateQwordsTest, LeavesCodeThatGen11Takes) {
  for (const std::string operation :
       {"add (16) v5:q v3:q v4:q", "add (16) v5:q v3:q -v4:q", "xor (16) v5:q v3:q v4:q",
        "shl (16) v5:q v3:q v1:d", "shr (16) v5:uq v3:uq 35:d", "asr (16) v5:q v3:q v2:d",
        "cmp (16) (lt)f0.0 v5:q v3:q v4:q"}) {
    Function function =
        FromText(kInputs + "mov (16) v3:q v1:d \n mov (16) v4:uq v2:ud \n" + operation);
    function.gen = &hardware::kGen11;
    EXPECT_THAT(Validate(CodeOf(function), hardware::kGen11).ToString(), HasSubstr("64-bit"));
    function = After({EmulateQwords, LegalizeOperands}, function);
    EXPECT_EQ(Validate(CodeOf(function), hardware::kGen11), absl::OkStatus()) << operation;
  }
}

TEST(PropagateCopiesTest, ExtensionsAndNegationsFoldIntoTheirReaders) {
  ExpectText(After({PropagateCopies}, FromText(kInputs + R"(
    mov (16) v3:d v1:w
    add (16) v4:d v2:d v3:d
    mov (16) v5:f -v1:f
    mul (16) v6:f v5:f -v5:f)")),
             R"(
    mov (16) v3:d v1:w
    add (16) v4:d v2:d v1:w
    mov (16) v5:f -v1:f
    mul (16) v6:f -v1:f v1:f)");
}

TEST(PropagateCopiesTest, ASignExtensionReadAsUnsignedStays) {
  const std::string text = kInputs + "mov (16) v3:d v1:w \n mov (16) v4:f v3:ud";
  ExpectText(After({PropagateCopies}, FromText(text)), text);
}

TEST(RemoveDeadCodeTest, AComparisonKeptForItsFlagLosesItsResult) {
  const std::string use =
      "(f0.0) sel (16) v5:d v1:d v2:d \n send.untyped (16) null v1[64] v5[64]" + kStore;
  ExpectText(After({RemoveDeadCode}, FromText(kInputs + R"(
    cmp (16) (lt)f0.0 v3:d v1:d v2:d
    cmp (16) (eq)f0.0 v4:d v1:d v2:d
    )" + use)),
             "cmp (16) (eq)f0.0 null:d v1:d v2:d \n" + use);
}

TEST(LeaveSsaTest, ALoadedPairIsStoredWithoutMoves) {
  ExpectText(After({LeaveSsa}, FromText(kInputs + R"(
    variable v3 {size_bytes=128 lane_bytes=4}
    variable v4 {size_bytes=128 lane_bytes=4}
    send.untyped (16) v3[128] v1[64] {lanes=16 channels=3}
    mov (16) v4:d v3:d
    mov (16) v4+64:d v3+64:d
    send.untyped (16) null v2[64] v4[128] {write lanes=16 channels=3})")),
             R"(
    send.untyped (16) v4[128] v1[64] {lanes=16 channels=3}
    send.untyped (16) null v2[64] v4[128] {write lanes=16 channels=3})");
}

TEST(LeaveSsaTest, AnAddressStoredAtItselfHasTwoPayloads) {
  const Function function = After({LeaveSsa}, FromText(kInputs + R"(
    mov (16) v3:d v1:d
    mov (16) v4:d v1:d
    send.untyped (16) null v3[64] v4[64])" + kStore));
  ExpectText(function, "mov (16) v4:d v3:d \n send.untyped (16) null v3[64] v4[64]" + kStore);
  EXPECT_EQ(Validate(CodeOf(function), hardware::kGen9), absl::OkStatus());
}

TEST(LeaveSsaTest, ACounterNeedsNoMovesButSwappedPhisDo) {
  const Function function = After({LeaveSsa}, FromText(kInputs + R"(
    undefined (16) v3:d
    jump b1
  b1:
    phi (16) v4:d v1:d v7:d
    phi (16) v5:d v2:d v6:d
    phi (16) v6:d v3:d v5:d
    add (16) v7:d v4:d 1:d
    cmp (16) (lt)f0.0 null:d v7:d v5:d
    branch f0.0 b1 b2
  b2:)"));
  const std::vector<Instruction>& loop = function.blocks[1].instructions;
  const auto add = std::ranges::find(loop, Opcode::kAdd, &Instruction::opcode);
  EXPECT_EQ(add->dst, add->sources[0]);
  EXPECT_GE(std::ranges::count(loop, Opcode::kMov, &Instruction::opcode), 3);
}

// Block 2 reads a value that block 0 writes, and block 1 has one of its own.
Function Diamond(const std::string& branch) {
  return FromText("undefined (16) v1:d \n cmp (16) (eq)f0.0 null:d v0<0>:d 0:d \n" + branch +
                  R"( f0.0 b1 b2
  b1:
    undefined (16) v2:d
    not (16) v3:d v2:d
    jump b3
  b2:
    not (16) v4:d v1:d
    jump b3
  b3:)");
}

TEST(AllocateTest, WaitingLanesKeepTheirRegisters) {
  Function function = Diamond("branch.divergent");
  const Liveness liveness(function, Scope::kThread);
  EXPECT_TRUE(liveness.IsLive(1, 0, liveness.ReadPosition(1, 1)));
  EXPECT_FALSE(Liveness(function, Scope::kLane).IsLive(1, 0, liveness.ReadPosition(1, 1)));

  EXPECT_FALSE(Allocate(function, 4));
  ASSERT_TRUE(Allocate(function, 128));
  EXPECT_EQ(CheckAllocation(function), absl::OkStatus());
  function.assignment[2] = function.assignment[1];
  EXPECT_FALSE(CheckAllocation(function).ok());
}

TEST(AllocateTest, TheArmsOfAUniformBranchShareRegisters) {
  Function function = Diamond("branch");
  ASSERT_TRUE(Allocate(function, 4));
  EXPECT_EQ(CheckAllocation(function), absl::OkStatus());
}

TEST(AllocateTest, TheCheckerFollowsBackEdges) {
  const Function function = FromText(R"(
    undefined (16) v1@r2:d
    jump b1
  b1:
    not (16) (ne)f0.0 v2@r2:d v1:d
    branch f0.0 b1 b2
  b2:)");
  EXPECT_THAT(CheckAllocation(function).ToString(), HasSubstr("finds another variable"));
}

TEST(SpillTest, MakesRoomEvenBeyondTheScratchMessagesReach) {
  constexpr int kValues = 2100;
  std::string text = kInputs;
  for (int i = 0; i < kValues; ++i) absl::StrAppendFormat(&text, "not (16) v%d:d v1:d\n", 3 + i);
  for (int i = 0; i < kValues; ++i) {
    absl::StrAppendFormat(&text, "send.untyped (16) null v2[64] v%d[64]%s", 3 + i, kStore);
  }
  Function function = FromText(text);
  EXPECT_FALSE(Allocate(function, 128));
  Spill(function, 32);
  EXPECT_EQ(Verify(function), absl::OkStatus());
  EXPECT_GT(function.spill_bytes, 128U << 10);
  EXPECT_LT(function.spill_bytes, kValues * 64U);
  EXPECT_EQ(Validate(CodeOf(function), hardware::kGen9), absl::OkStatus());
}

// Expects the lines in this order once they are scheduled. v1 and v2 are in r2 and r4.
void ExpectOrder(const std::vector<std::string>& lines, const std::vector<int>& order) {
  std::string before = "undefined (16) v1@r2:d \n undefined (16) v2@r4:d \n";
  std::string after = before;
  for (const std::string& line : lines) before += line + "\n";
  for (const int index : order) after += lines[index] + "\n";
  const Function function = After({Schedule}, FromText(before));
  ExpectText(function, ToString(FromText(after)));
  EXPECT_EQ(CheckAllocation(function), absl::OkStatus());
}

TEST(ScheduleTest, StartsBothLoadsBeforeUsingEither) {
  ExpectOrder({"send.untyped (16) v3@r10[64] v1[64]" + kLoad, "not (16) v4@r12:d v3:d",
               "send.untyped (16) v5@r14[64] v2[64]" + kLoad, "not (16) v6@r16:d v5:d"},
              {0, 2, 1, 3});
}

TEST(ScheduleTest, KeepsALoadAfterTheLastReaderOfItsRegisters) {
  ExpectOrder({"not (16) v3@r10:d v2:d", "send.untyped (16) v4@r4[64] v1[64]" + kLoad,
               "not (16) v5@r12:d v4:d"},
              {0, 1, 2});
}

TEST(ScheduleTest, KeepsALoadAfterAStoreOrABarrier) {
  for (const std::string& first : {"send.untyped (16) null v1[64] v3[64]" + kStore,
                                   std::string("(W) send.barrier (1) null v3[32]")}) {
    ExpectOrder({"not (16) v3@r10:d v2:d", first, "send.untyped (16) v4@r12[64] v1[64]" + kLoad,
                 "not (16) v5@r14:d v4:d"},
                {0, 1, 2, 3});
  }
}

TEST(ScheduleTest, StartsALoadBeforeAnExactDivisionButKeepsItsFlag) {
  ExpectOrder({"cmp (16) (lt)f0.0 null:d v1:d v2:d", "(f0.0) sel (16) v3@r10:d v1:d v2:d",
               "undefined (1) v4@r20[256]", "divide (16) (eo)f0.0 v5@r12:f v1:f v2:f v4[256]",
               "send.untyped (16) v6@r14[64] v1[64]" + kLoad, "add (16) v7@r16:d v6:d v5:d"},
              {4, 0, 2, 1, 3, 5});
}

TEST(EmitTest, ABlockOfTwoRegistersHasSixteenChannelsOfWords) {
  const Code code = CodeOf(FromText(R"(
    (W) send.scratch (8) v1[32] v0[32] {header block_bytes=32}
    (W) send.scratch (8) v2[64] v0[32] {header block_bytes=64})"));
  EXPECT_EQ(code[0].execution_size, 8);
  EXPECT_EQ(code[1].execution_size, 16);
  EXPECT_EQ(code[1].dst.type, Type::kW);
}

TEST(EmitTest, WorkaroundsGoInAndJumpsStillLand) {
  const Code code = CodeOf(FromText(kInputs + R"(
    cmp (16) (lt)f1.0 null:d v1:d v2:d
    jump b1
  b1:
    (W) send.barrier (1) null v0[32]
    math.fdiv (16) v3:f v1:f v2:f
    cmp (16) (lt)f0.0 null:f v3:f v1:f
    branch f0.0 b1 b2
  b2:)"));
  ASSERT_THAT(Mnemonics(code), ElementsAre("or", "cmp", "mov", "send", "wait", "math.fdiv", "nop",
                                           "cmp", "jmpi", "mov", "mov", "send"));
  EXPECT_EQ(code[2].dst.file, isa::RegisterFile::kNotification);
  EXPECT_EQ(code[8].jip, -6 * isa::kInstructionBytes);
  EXPECT_EQ(isa::ToString(code[10]), "(W) mov (1|M0) null<1>:ud f1.0<0;1,0>:ud");
  EXPECT_EQ(Validate(code, hardware::kGen9), absl::OkStatus());
}

TEST(ValidateTest, WantsTheWorkarounds) {
  Function function = FromText("(W) send.barrier (1) null v0@r0[32]");
  EXPECT_THAT(Validate(Emit(function)->instructions, hardware::kGen9).ToString(),
              HasSubstr("n0.0"));
}

TEST(ValidateTest, WantsAJoinForEachGotoAndAnEnd) {
  Code code = CodeOf(Diamond("branch.divergent"));
  EXPECT_EQ(Validate(code, hardware::kGen9), absl::OkStatus());
  EXPECT_FALSE(Validate(std::span(code).first(code.size() - 1), hardware::kGen9).ok());
  for (isa::Instruction& instruction : code) {
    if (instruction.opcode == Opcode::kJoin) instruction = {.opcode = Opcode::kNop};
  }
  EXPECT_FALSE(Validate(code, hardware::kGen9).ok());
}

TEST(FoldHalfCopiesTest, ArithmeticUsesTheMessagesOwnRegisters) {
  const Function function = After({FoldHalfCopies}, ParseFunction(R"(
    function {simd_width=32}
    variable v3 {size_bytes=128 lane_bytes=4}
  b0:
    (W) undefined (1) v1[128]
    (W) undefined (1) v2[128]
    mov (16) v3:d v1+64:d
    mov (16|M16) v3+64:d v2+64:d
    add (32) v4:f v3:f v3:f
    mov (16) v1:d v4:d
    mov (16|M16) v2:d v4+64:d)")
                                                        .value());
  ExpectText(function, R"(
    add (16) v1:f v1+64:f v1+64:f
    add (16|M16) v2:f v2+64:f v2+64:f)");
}

// A load that a chain of additions does not need, before a store that reads both.
Function LoadAfter(const std::string& before) {
  return FromText(kInputs + before +
                  "add (16) v3:d v2:d v2:d \n add (16) v4:d v3:d v2:d \n"
                  "shl (16) v5:d v1:d 2:d \n send.untyped (16) v6[64] v5[64]" +
                  kLoad + "send.untyped (16) null v6[64] v4[64]" + kStore);
}

std::vector<Opcode> OpcodesOf(const Function& function) {
  std::vector<Opcode> opcodes;
  for (const Instruction& instruction : function.blocks[0].instructions) {
    if (instruction.kind == Instruction::Kind::kUndefined) continue;
    opcodes.push_back(instruction.kind == Instruction::Kind::kSend ? Opcode::kSend
                                                                   : instruction.opcode);
  }
  return opcodes;
}

TEST(PlaceLoadsTest, ALoadRisesWithItsAddressIfThereIsRoomAndSinksAgain) {
  using enum Opcode;
  Function function = LoadAfter("");
  HoistLoads(function, 4);
  EXPECT_THAT(OpcodesOf(function), ElementsAre(kAdd, kAdd, kShl, kSend, kSend));
  EXPECT_TRUE(HoistLoads(function, 100));
  EXPECT_THAT(OpcodesOf(function), ElementsAre(kShl, kSend, kAdd, kAdd, kSend));
  EXPECT_TRUE(SinkLoads(function));
  EXPECT_THAT(OpcodesOf(function), ElementsAre(kShl, kAdd, kAdd, kSend, kSend));
}

TEST(PlaceLoadsTest, ALoadPassesOnlyStoresToOtherMemory) {
  for (const auto& [surface, is_first] : {std::pair{254, false}, {3, true}}) {
    Function function = LoadAfter(absl::StrFormat(
        "send.untyped (16) null v1[64] v2[64] {write surface=%d lanes=16 channels=1}\n", surface));
    HoistLoads(function, 100);
    EXPECT_EQ(OpcodesOf(function)[0] == Opcode::kShl, is_first) << surface;
  }
}

}  // namespace
}  // namespace cruller::gen
