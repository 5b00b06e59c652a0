#include "hardware/isa/cost.h"

#include <gtest/gtest.h>

namespace cruller::isa {
namespace {

Instruction Make(Opcode opcode, int size, Type type, std::array<int, 3> sources = {2, 4, 7}) {
  Instruction in = {.opcode = opcode,
                    .execution_size = uint8_t(size),
                    .dst = Grf(20, 0, type, Region::Destination())};
  for (int i = 0; i < Describe(opcode).sources; ++i) {
    in.src[i] = Grf(sources[i], 0, type, Region::Strided(1));
  }
  return in;
}

TEST(IssueCycles, GrowWithRegistersAndDoubleForWideOperations) {
  EXPECT_EQ(IssueCycles(Make(Opcode::kAdd, 1, Type::kF), kGen9), 2);
  EXPECT_EQ(IssueCycles(Make(Opcode::kAdd, 16, Type::kHF), kGen9), 2);
  EXPECT_EQ(IssueCycles(Make(Opcode::kAdd, 16, Type::kF), kGen9), 4);
  EXPECT_EQ(IssueCycles(Make(Opcode::kMul, 16, Type::kD), kGen9), 8);
  EXPECT_EQ(IssueCycles(Make(Opcode::kAdd, 8, Type::kQ), kGen9), 8);
  EXPECT_EQ(IssueCycles(Make(Opcode::kAdd, 8, Type::kQ), kGen9LowPower), 16);
}

TEST(IssueCycles, CountAConflictOnlyBetweenTheLastTwoOfThreeDifferentSources) {
  EXPECT_EQ(IssueCycles(Make(Opcode::kMad, 16, Type::kF, {2, 4, 6}), kGen9), 6);
  for (const std::array<int, 3> sources : {std::array{2, 4, 7}, {2, 4, 66}, {2, 4, 4}, {4, 4, 6}}) {
    EXPECT_EQ(IssueCycles(Make(Opcode::kMad, 16, Type::kF, sources), kGen9), 4);
  }
}

}  // namespace
}  // namespace cruller::isa
