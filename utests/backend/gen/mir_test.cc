// The machine IR itself: control flow, the text form, the verifier and the pass runner.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "backend/gen/mir/parser.h"
#include "backend/gen/mir/pass_runner.h"
#include "backend/gen/mir/text.h"
#include "backend/gen/mir/verifier.h"

namespace cruller::gen {
namespace {

using testing::HasSubstr;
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

constexpr char kEverySyntax[] = R"(function {simd_width=16 spill_bytes=64}
variable v1 {size_bytes=32 fixed_register=1}
variable v4 {size_bytes=128 lane_bytes=4}
b0:
  mov (16) v2@r10:d v1@r1<2>:uw {file=1 line=7}
  (W) add (1) v3@r12.4<0>:d v0@r0+4<0>:d -5:w
  cmp (16) (lt)f1.1 null:d v2@r10:d v3@r12.4<0>:d
  (~f1.1) math.inv (8|M8) v4@r20+32:f -(abs)v2@r10+32:f {saturate partial}
  (W&f1.1) mov (1) v3@r12.4<0>:f 0x3F800000:f
  branch.divergent ~f1.1 b1 b2 {line=8}
b1:
  send.untyped (16) null v2@r10[64] v4@r20+64[64] {write surface=254 lanes=16 channels=1}
  jump b2
b2:
)";

TEST(TextTest, PrintsWhatItParses) {
  const Function function = ParseFunction(kEverySyntax).value();
  EXPECT_EQ(ToString(function), kEverySyntax);
  EXPECT_EQ(Verify(function), absl::OkStatus());
  EXPECT_EQ(function.variables[2], (Variable{.size_bytes = 64, .lane_bytes = 4}));
  EXPECT_EQ(function.assignment[3], 12U * 32 + 4);
  EXPECT_EQ(function.blocks[0].instructions[1].sources[1], Literal(Type::kW, -5));
  EXPECT_EQ(function.flow.nodes[2].waits_from, 1U);
}

TEST(TextTest, AnErrorNamesItsLine) {
  for (const auto& [text, error] : {
           std::pair{"mov (8) v1:d 1:d", "line 1: expected b0:"},
           {"b0:\nmove (8) v1:d 1:d", "line 2: expected an instruction at 'move"},
           {"b0:\n\nmov (8) v1:x 1:d", "line 3: expected a type"},
           {"b0:\nmov (8) v1:d 1:d {wide}", "line 2: expected an option"},
           {"b0:\nmov (8) v1:d 1:d {partial", "line 2: expected an option"},
           {"b0:\nmov (8) v1@r128:d 1:d", "line 2: expected a number up to 127"},
           {"b0:\njump b1\nmov (8) v1:d 1:d", "line 3: expected b1:"},
           {"b0:\njump b1", "a block that is missing"},
       }) {
    EXPECT_THAT(ParseFunction(text).status().ToString(), HasSubstr(error));
  }
}

TEST(VerifierTest, RefusesEachKindOfFault) {
  for (const auto& [text, error] : {
           std::pair{"mov (16) v1:d 1:d", "has lanes that the thread lacks"},
           {"mov (8) v1+4:d 1:d", "runs past the end of a variable"},
           {"mov (8) 1:d 1:d", "cannot write its destination"},
           {"add (8) v1:d 1:d", "has the wrong number of sources"},
           {"mov (8) v1:d null:d", "has a null source"},
           {"mov (8) v1:d v2:d", "reads a variable that nothing writes"},
           {"mov (8) v1@r2:d v0<0>:d", "names a variable that has no register"},
           {"cmp (8) (lt)f0.0 null:d v0:d 1:d \n jump b1 \n b1: \n (f0.0) mov (8) v1:d 1:d",
            "in b1, '(f0.0) mov (8) v1:d 1:d' reads a flag that its block has not set"},
           {"branch f0.0 b1 b2 \n b1: \n jump b2 \n b2:", "b0 branches on a flag"},
           {"b1:", "b0 must end the thread if, and only if"},
           {"jump b1 \n b1: \n mov (8) v1:d 1:d \n phi (8) v2:d 1:d", "must start its block"},
           {"jump b1 \n b1: \n phi (8) v2:d 1:d 2:d", "has the wrong number of sources"},
           {"send.barrier (1) null v0[16]", "not whole registers"},
           {"send.untyped (8) null v0[32] {write channels=1}", "a payload of the wrong size"},
           {"send.untyped (8) v1[32] v0[32] {channels=3}", "a response of the wrong size"},
       }) {
    const Function function = ParseFunction(std::string("b0:\n") + text).value();
    EXPECT_THAT(Verify(function).ToString(), HasSubstr(error)) << text;
  }
}

TEST(PassRunnerTest, RecordsEachStepAndBlamesThePassThatGoesWrong) {
  Function function = ParseFunction("b0: \n mov (8) v1:d 1:d \n mov (8) v2:d v1:d").value();
  std::string steps;
  const PassRunner passes(&steps);
  EXPECT_EQ(passes.Accept("Select", function), absl::OkStatus());
  const auto drop_first = [](Function& changed) {
    changed.blocks[0].instructions.erase(changed.blocks[0].instructions.begin());
  };
  EXPECT_THAT(passes.Run("DropFirst", drop_first, function).ToString(),
              HasSubstr("DropFirst left wrong machine IR"));
  EXPECT_EQ(steps,
            "// After Select\nfunction\nb0:\n  mov (8) v1:d 1:d\n  mov (8) v2:d v1:d\n\n"
            "// After DropFirst\nfunction\nb0:\n  mov (8) v2:d v1:d\n\n");
}

}  // namespace
}  // namespace cruller::gen
