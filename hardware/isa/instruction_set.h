// What differs between the instructions of one generation and the next.
#pragma once

namespace cruller::isa {

struct EncodingTables;

struct InstructionSet {
  const EncodingTables& tables;
  // An instruction that has a 64-bit operand or multiplies dwords must keep its sources and its
  // destination in step, and may use no indirect or architecture register.
  bool restricts_wide_regions = false;
};

extern const InstructionSet kGen9;
extern const InstructionSet kGen9LowPower;

}  // namespace cruller::isa
