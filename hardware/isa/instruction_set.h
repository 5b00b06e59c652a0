// What differs between the instructions of one generation and the next.
#pragma once

namespace cruller::isa {

struct EncodingTables;

struct InstructionSet {
  const EncodingTables& tables;
  // An instruction that has a 64-bit operand or multiplies dwords must keep its sources and its
  // destination in step, and may use no indirect or architecture register.
  bool restricts_wide_regions = false;
  // 64-bit operations run at an eighth of the rate of floats, where other parts manage a quarter.
  bool has_slow_qwords = false;
};

extern const InstructionSet kGen9;
extern const InstructionSet kGen9LowPower;

}  // namespace cruller::isa
