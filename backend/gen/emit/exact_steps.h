// The madm steps that make a quotient or a square root correctly rounded.
#pragma once

#include <cstdint>
#include <span>

#include "backend/gen/mir/machine_ir.h"

namespace cruller::gen::exact {

// The registers of an exactly rounded sequence: its operands, then those of its workspace.
enum Role : uint8_t { kX, kDivisor, kY, kZero, kOne, kHalf, kThreeHalves, kT0, kT1, kT2, kT3 };

// A register, with the extra precision in one of the mme registers.
struct Term {
  Role role;
  uint8_t mme = isa::Operand::kNoMme;
};

// result = addend + factor * other_factor, or minus if `subtract`.
struct Step {
  Term result, addend, factor, other_factor;
  bool subtract = false;
};

// Of an instruction that `is_exact`.
std::span<const Step> StepsOf(const Instruction& instruction);

}  // namespace cruller::gen::exact
