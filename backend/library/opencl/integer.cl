// Integer functions that libclc lacks, gets wrong, or computes with needless masking.
#include "overloads.h"

#define DEFINE_MAD_HI(T) \
  BUILTIN T mad_hi(T a, T b, T c) { return (ulong)mul_hi(a, b) + (ulong)c; }
FOR_EACH_INTEGER(DEFINE_MAD_HI)

// The result is implementation-defined for operands of more than 24 bits.
BUILTIN uint mul24(uint a, uint b) { return a * b; }
BUILTIN int mul24(int a, int b) { return (uint)a * (uint)b; }
BUILTIN uint mad24(uint a, uint b, uint c) { return a * b + c; }
BUILTIN int mad24(int a, int b, int c) { return (uint)a * (uint)b + (uint)c; }

// The sum has 128 bits, and fits if its upper half only extends its sign.
BUILTIN long mad_sat(long a, long b, long c) {
  const ulong low = (ulong)a * (ulong)b + (ulong)c;
  const long high = mul_hi(a, b) + (c >> 63) + (low < (ulong)c);
  return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}
