// Integer functions that libclc lacks, or computes with needless masking.
#include "overloads.h"

#define DEFINE_MAD_HI(T) \
  BUILTIN T mad_hi(T a, T b, T c) { return (ulong)mul_hi(a, b) + (ulong)c; }
FOR_EACH_INTEGER(DEFINE_MAD_HI)

// The result is implementation-defined for operands of more than 24 bits.
BUILTIN uint mul24(uint a, uint b) { return a * b; }
BUILTIN int mul24(int a, int b) { return (uint)a * (uint)b; }
BUILTIN uint mad24(uint a, uint b, uint c) { return a * b + c; }
BUILTIN int mad24(int a, int b, int c) { return (uint)a * (uint)b + (uint)c; }
