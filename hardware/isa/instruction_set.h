// What differs between the instructions of one generation and the next. The defaults are Skylake's.
#pragma once

namespace cruller::isa {

struct EncodingTables;

struct InstructionSet {
  const EncodingTables& tables;

  // 64-bit integers and doubles.
  bool has_qwords = true;
  // An instruction that has a 64-bit operand or multiplies dwords must keep its sources and its
  // destination in step, and may use no indirect or architecture register.
  bool restricts_wide_regions = false;
  // 64-bit operations run at an eighth of the rate of floats, where other parts manage a quarter.
  bool has_slow_qwords = false;

  // `madm`, `invm` and `rsqrtm`, which make a division or a square root correctly rounded.
  bool has_macros = true;
  bool has_split_sends = true;

  // Without it, `mul` takes at most a word for its second source. In its place, a `mach` that does
  // not write the accumulator gives the low half of the product.
  bool has_dword_multiply = true;
  bool has_byte_second_source = true;

  // Whether arithmetic may mix halves and floats, and a conversion may write packed halves.
  bool has_mixed_floats = true;
  // Whether a `mad` of halves may read a scalar, or start inside a register.
  bool has_half_mad_regions = true;
  // Otherwise three-source instructions are in Align16. In Align1 they also take integers,
  // immediates of a word and the accumulator, and write to a multiple of 8 bytes.
  bool has_align1_three_source = false;

  // Whether an operand that spans two registers may have more channels in one than in the other.
  bool has_uneven_regions = true;

  // Whether the channels that take a forward `goto` are those that pass its predicate.
  bool goto_takes_passing = false;
  bool has_no_preempt = false;
  bool has_rotations = false;
};

extern const InstructionSet kGen8;
extern const InstructionSet kGen8LowPower;
extern const InstructionSet kGen9;
extern const InstructionSet kGen9LowPower;
extern const InstructionSet kGen11;

}  // namespace cruller::isa
