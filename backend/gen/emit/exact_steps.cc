// One table of steps for each operation and precision.
#include "backend/gen/emit/exact_steps.h"

namespace cruller::gen::exact {
namespace {

// Newton-Raphson steps from the estimate in Y, as the manual gives them under invm and rsqtm.
constexpr Step kFloatQuotient[] = {
    {{kT0, 1}, {kZero}, {kX}, {kY, 0}},       {{kT1, 2}, {kOne}, {kDivisor}, {kY, 0}, true},
    {{kT2, 3}, {kY, 0}, {kT1, 2}, {kY, 0}},   {{kT3, 4}, {kX}, {kDivisor}, {kT0, 1}, true},
    {{kT0, 5}, {kT0, 1}, {kT3, 4}, {kT2, 3}}, {{kT1, 6}, {kX}, {kDivisor}, {kT0, 5}, true},
    {{kY}, {kT0, 5}, {kT1, 6}, {kT2, 3}},
};
constexpr Step kDoubleQuotient[] = {
    {{kT0, 1}, {kZero}, {kX}, {kY, 0}},           {{kT1, 2}, {kOne}, {kDivisor}, {kY, 0}, true},
    {{kT2, 3}, {kX}, {kDivisor}, {kT0, 1}, true}, {{kT3, 4}, {kY, 0}, {kT1, 2}, {kY, 0}},
    {{kY, 6}, {kY, 0}, {kT1, 2}, {kT3, 4}},       {{kT1, 5}, {kOne}, {kDivisor}, {kT3, 4}, true},
    {{kT0, 7}, {kT0, 1}, {kT2, 3}, {kT3, 4}},     {{kT3, 0}, {kT3, 4}, {kY, 6}, {kT1, 5}},
    {{kT2, 1}, {kX}, {kDivisor}, {kT0, 7}, true}, {{kY}, {kT0, 7}, {kT2, 1}, {kT3, 0}},
};
constexpr Step kFloatRoot[] = {
    {{kT0, 1}, {kZero}, {kHalf}, {kY, 0}},         {{kT1, 2}, {kZero}, {kX}, {kY, 0}},
    {{kT2, 3}, {kHalf}, {kT1, 2}, {kT0, 1}, true}, {{kT0, 4}, {kT0, 1}, {kT2, 3}, {kT0, 1}},
    {{kY, 5}, {kT1, 2}, {kT2, 3}, {kT1, 2}},       {{kT2, 6}, {kX}, {kY, 5}, {kY, 5}, true},
    {{kY}, {kY, 5}, {kT0, 4}, {kT2, 6}},
};
constexpr Step kDoubleRoot[] = {
    {{kT0, 1}, {kZero}, {kHalf}, {kY, 0}},         {{kT1, 2}, {kZero}, {kX}, {kY, 0}},
    {{kT2, 3}, {kHalf}, {kT1, 2}, {kT0, 1}, true}, {{kT3, 5}, {kOne}, {kThreeHalves}, {kT2, 3}},
    {{kY, 6}, {kZero}, {kT2, 3}, {kT1, 2}},        {{kT2, 7}, {kZero}, {kT2, 3}, {kT0, 1}},
    {{kY, 6}, {kT1, 2}, {kT3, 5}, {kY, 6}},        {{kT3, 5}, {kT0, 1}, {kT3, 5}, {kT2, 7}},
    {{kT0, 1}, {kX}, {kY, 6}, {kY, 6}, true},      {{kY}, {kY, 6}, {kT0, 1}, {kT3, 5}},
};

}  // namespace

std::span<const Step> StepsOf(const Instruction& instruction) {
  const bool is_double = instruction.dst.type == Type::kDF;
  if (instruction.kind == Instruction::Kind::kExactDivide) {
    if (is_double) return kDoubleQuotient;
    return kFloatQuotient;
  }
  if (is_double) return kDoubleRoot;
  return kFloatRoot;
}

}  // namespace cruller::gen::exact
