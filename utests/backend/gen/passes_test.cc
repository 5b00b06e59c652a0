// The passes over the machine IR, each on small functions built by hand.

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "backend/gen/emit/emit.h"
#include "backend/gen/mir/builder.h"
#include "backend/gen/optimize/passes.h"
#include "backend/gen/regalloc/liveness.h"
#include "backend/gen/regalloc/passes.h"
#include "backend/gen/select/messages.h"

namespace cruller::gen {
namespace {

using enum Opcode;
using enum Type;
using Blocks = std::vector<BlockId>;

TEST(ControlFlowTest, ADivergentBranchJoinsWhereItsPathsMeet) {
  ControlFlow flow = MakeControlFlow({{1, 2}, {3}, {3}, {4, 5}, {5}, {}});
  EXPECT_EQ(MarkDivergent(flow, 0), Blocks{3});
  PlanBranches(flow);
  EXPECT_TRUE(flow.nodes[0].parks[1]);
  EXPECT_TRUE(flow.nodes[1].parks[0]) << "a jump would pass the lanes that wait at block 2";
  EXPECT_FALSE(flow.nodes[3].parks[1]);
  EXPECT_EQ(flow.nodes[2].next_join, 3U);
}

TEST(ControlFlowTest, ABranchThatRejoinsWithinALoopLeavesItUniform) {
  ControlFlow flow = MakeControlFlow({{1}, {2, 3}, {3}, {1, 4}, {}});
  EXPECT_EQ(MarkDivergent(flow, 1), Blocks{3});
  EXPECT_FALSE(flow.loops[0].diverges);
}

TEST(ControlFlowTest, AUniformExitUnderADivergentBranchMakesEveryExitAJoin) {
  ControlFlow flow = MakeControlFlow({{1}, {2, 3}, {5, 3}, {1, 4}, {5}, {}});
  const Blocks joins = MarkDivergent(flow, 1);
  EXPECT_TRUE(flow.loops[0].diverges);
  EXPECT_NE(std::count(joins.begin(), joins.end(), 4), 0);
  PlanBranches(flow);
  EXPECT_EQ(flow.nodes[5].waits_from, 1U);
}

class PassTest : public testing::Test {
 protected:
  PassTest() { Shape({{}}); }

  void Shape(std::vector<Blocks> successors, const Blocks& divergent = {}) {
    function_.blocks.resize(successors.size());
    function_.flow = MakeControlFlow(std::move(successors));
    for (BlockId block : divergent) MarkDivergent(function_.flow, block);
    PlanBranches(function_.flow);
    Enter(0);
  }
  void Enter(BlockId block) { b_.AppendTo(function_.blocks[block].instructions); }

  // A value that no pass can see through.
  Operand Input(Type type = kD) {
    const Operand value = b_.NewValue(type, false);
    b_.Undefine(value);
    return value;
  }
  void Output(const Operands& values) {
    messages_.Store({.memory = Memory::kLocal, .elements = static_cast<int>(values.size())},
                    Input(), values);
  }

  std::vector<Instruction> All(Opcode opcode) const {
    std::vector<Instruction> found;
    for (const Block& block : function_.blocks) {
      for (const Instruction& instruction : block.instructions) {
        if (instruction.Is(opcode)) found.push_back(instruction);
      }
    }
    return found;
  }

  void Simplify() {
    LegalizeOperands(function_);
    PropagateCopies(function_);
    RemoveDeadCode(function_);
  }

  std::vector<isa::Instruction> Code() {
    const Assignment assignment = Allocate(function_, 128).value();
    EXPECT_EQ(CheckAllocation(function_, assignment), absl::OkStatus());
    std::vector<Origin> origins;
    std::vector<isa::Instruction> code = Emit(function_, assignment, &origins).value();
    ApplyWorkarounds(code, origins);
    return code;
  }

  // Block 2 reads a value that block 0 writes, and block 1 has one of its own.
  std::pair<Operand, Operand> BuildDiamond(const Blocks& divergent) {
    Shape({{1, 2}, {3}, {3}, {}}, divergent);
    const Operand waiting = Input();
    Enter(1);
    const Operand other = Input();
    b_.Compute(kNot, kD, {other});
    Enter(2);
    b_.Compute(kNot, kD, {waiting});
    return {waiting, other};
  }

  Function function_ = {.simd_width = 16};
  std::vector<Instruction> unused_;
  Builder b_{function_, unused_};
  MessageBuilder messages_{b_, b_, 0};
};

TEST_F(PassTest, AnImmediateGoesLastOrIntoAScalar) {
  b_.Define(kCmp, kD, {Literal(kD, 5), Input()}).condition = Condition::kLess;
  b_.Compute(kShl, kD, {Literal(kD, 1), Input()});
  LegalizeOperands(function_);
  EXPECT_EQ(All(kCmp)[0].sources[1], Literal(kD, 5));
  EXPECT_EQ(All(kCmp)[0].condition, Condition::kGreater);
  EXPECT_TRUE(function_.variables[All(kShl)[0].sources[0].variable].is_scalar());
}

TEST_F(PassTest, ConstantsAreSetBeforeTheLoop) {
  Shape({{1}, {1, 2}, {}});
  Enter(1);
  b_.Compute(kMad, kF, {Literal(kF, 0x3F800000), Input(kF), Input(kF)});
  LegalizeOperands(function_);
  EXPECT_EQ(function_.blocks[0].instructions.size(), 1U);
}

TEST_F(PassTest, AConstantServesTheBlocksThatItsOwnDominates) {
  Shape({{1, 2}, {3}, {3}, {}});
  for (const auto& [block, bits] : {std::pair{0, 7}, {1, 7}, {1, 9}, {2, 9}, {3, 9}, {3, 7}}) {
    Enter(block);
    b_.Compute(kShl, kD, {Literal(kD, bits), Input()});
  }
  LegalizeOperands(function_);
  EXPECT_EQ(All(kMov).size(), 4U);
}

TEST_F(PassTest, LowPowerPartsGetQwordStrides) {
  function_.low_power = true;
  Output({b_.Convert(kF, b_.Compute(kAdd, kQ, {Input(kQ), b_.Convert(kQ, Input())}))});
  EXPECT_FALSE(Validate(Code(), true).ok());
  Simplify();
  EXPECT_EQ(Validate(Code(), true), absl::OkStatus());
}

TEST_F(PassTest, ExtensionsAndNegationsFoldIntoTheirReaders) {
  const Operand sum = b_.Compute(kAdd, kD, {b_.Extend(Input(), 8, true), Input()});
  const Operand negated = b_.Compute(kMov, kF, {Input(kF).Negated()});
  Output({sum, b_.Compute(kMul, kF, {negated, negated.Negated()})});
  Simplify();
  EXPECT_EQ(All(kAdd)[0].sources[0].type, kB);
  EXPECT_TRUE(All(kMul)[0].sources[0].negate);
  EXPECT_FALSE(All(kMul)[0].sources[1].negate);
}

TEST_F(PassTest, ASignExtensionReadAsUnsignedStays) {
  Output({b_.Convert(kF, b_.Extend(Input(), 16, true).As(kUD))});
  Simplify();
  EXPECT_EQ(All(kMov)[1].sources[0].type, kUD);
}

TEST_F(PassTest, AComparisonKeptForItsFlagLosesItsResult) {
  b_.Define(kCmp, kD, {Input(), Input()}).condition = Condition::kLess;
  b_.Define(kCmp, kD, {Input(), Input()}).condition = Condition::kEqual;
  Instruction& choice = b_.Define(kSel, kD, {Input(), Input()});
  choice.predicated = true;
  Output({choice.dst});
  RemoveDeadCode(function_);
  ASSERT_EQ(All(kCmp).size(), 1U);
  EXPECT_EQ(All(kCmp)[0].condition, Condition::kEqual);
  EXPECT_FALSE(All(kCmp)[0].dst.is_variable());
}

TEST_F(PassTest, ALoadedVectorIsStoredWithoutMoves) {
  const Access access = {.elements = 4};
  messages_.Store(access, Input(kQ), messages_.Load(access, Input(kQ)));
  LeaveSsa(function_);
  EXPECT_TRUE(All(kMov).empty());
}

TEST_F(PassTest, AnAddressStoredAtItselfHasTwoPayloads) {
  const Operand address = Input(kQ);
  messages_.Store({.element_bytes = 8}, address, {address});
  LeaveSsa(function_);
  EXPECT_EQ(All(kMov).size(), 1U);
  EXPECT_EQ(Validate(Code(), false), absl::OkStatus());
}

TEST_F(PassTest, ACounterNeedsNoMovesButSwappedPhisDo) {
  Shape({{1}, {1, 2}, {}});
  const Operands first = {Input(), Input(), Input()};
  const Operands phis = {b_.NewValue(kD, false), b_.NewValue(kD, false), b_.NewValue(kD, false)};
  const Operands next = {b_.NewValue(kD, false), phis[2], phis[1]};
  Enter(1);
  for (size_t i = 0; i < phis.size(); ++i) {
    b_.Emit(kMov, phis[i], {first[i], next[i]}).kind = Instruction::Kind::kPhi;
  }
  b_.Emit(kAdd, next[0], {phis[0], Literal(kD, 1)});
  LeaveSsa(function_);
  EXPECT_EQ(All(kAdd)[0].dst, All(kAdd)[0].sources[0]);
  EXPECT_GE(All(kMov).size(), 3U);
}

TEST_F(PassTest, WaitingLanesKeepTheirRegisters) {
  const auto [waiting, other] = BuildDiamond({0});
  const Liveness liveness(function_, Scope::kThread);
  EXPECT_TRUE(liveness.IsLive(waiting.variable, 0, liveness.ReadPosition(1, 1)));
  EXPECT_FALSE(
      Liveness(function_, Scope::kLane).IsLive(waiting.variable, 0, liveness.ReadPosition(1, 1)));

  Assignment assignment = Allocate(function_, 128).value();
  EXPECT_EQ(CheckAllocation(function_, assignment), absl::OkStatus());
  assignment[other.variable] = assignment[waiting.variable];
  EXPECT_FALSE(CheckAllocation(function_, assignment).ok());
}

TEST_F(PassTest, TheArmsOfAUniformBranchShareRegisters) {
  BuildDiamond({});
  const std::optional<Assignment> assignment = Allocate(function_, 4);
  ASSERT_TRUE(assignment.has_value());
  EXPECT_EQ(CheckAllocation(function_, *assignment), absl::OkStatus());
}

TEST_F(PassTest, TheCheckerFollowsBackEdges) {
  Shape({{1}, {1, 2}, {}});
  const Operand outer = Input();
  Enter(1);
  const Operand inner = b_.Compute(kNot, kD, {outer});
  Assignment assignment = Allocate(function_, 128).value();
  assignment[inner.variable] = assignment[outer.variable];
  EXPECT_FALSE(CheckAllocation(function_, assignment).ok());
}

TEST_F(PassTest, SpillingMakesRoomEvenBeyondTheScratchMessagesReach) {
  Operands values;
  for (int i = 0; i < 2100; ++i) values.push_back(b_.Compute(kNot, kD, {Input()}));
  for (const Operand& value : values) Output({value});
  EXPECT_FALSE(Allocate(function_, 128).has_value());
  Spill(function_, 32);
  EXPECT_GT(function_.spill_bytes, 128U << 10);
  EXPECT_LT(function_.spill_bytes, 2100U * 64);
  EXPECT_EQ(Validate(Code(), false), absl::OkStatus());
}

TEST_F(PassTest, TheSchedulerStartsBothLoadsBeforeUsingEither) {
  const Operand first = b_.Compute(kNot, kD, {messages_.Load({}, Input(kQ))[0]});
  Output({first, b_.Compute(kNot, kD, {messages_.Load({}, Input(kQ))[0]})});
  LeaveSsa(function_);
  std::vector<isa::Instruction> code = Code();
  ASSERT_EQ(code[1].opcode, kNot);
  Schedule(code);
  EXPECT_EQ(code[0].opcode, kSend);
  EXPECT_EQ(code[1].opcode, kSend);
}

TEST_F(PassTest, TheSchedulerKeepsALoadAfterAStore) {
  Output({Input()});
  Output({b_.Compute(kNot, kD, {messages_.Load({.memory = Memory::kLocal}, Input())[0]})});
  LeaveSsa(function_);
  std::vector<isa::Instruction> code = Code();
  Schedule(code);
  EXPECT_EQ(code[0].opcode, kSends);
}

TEST_F(PassTest, TheValidatorWantsAJoinForEachGotoAndAnEnd) {
  BuildDiamond({0});
  std::vector<isa::Instruction> code = Code();
  EXPECT_EQ(Validate(code, false), absl::OkStatus());
  EXPECT_FALSE(Validate(std::span(code).first(code.size() - 1), false).ok());
  for (isa::Instruction& instruction : code) {
    if (instruction.opcode == kJoin) instruction = {.opcode = kNop};
  }
  EXPECT_FALSE(Validate(code, false).ok());
}

}  // namespace
}  // namespace cruller::gen
