// Mathematics in float and double that libclc lacks or gets wrong.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

#define DEFINE_ROUND(T)                                                  \
  BUILTIN T round(T x) {                                                 \
    const T whole = trunc(x);                                            \
    return whole + copysign(fabs(x - whole) >= (T)0.5 ? (T)1 : (T)0, x); \
  }
FOR_EACH_FLOAT(DEFINE_ROUND)

BUILTIN float rsqrt(float x) {
  // The hardware may take a subnormal for zero.
  const bool is_tiny = fabs(x) < FLT_MIN;
  return native_rsqrt(is_tiny ? x * 0x1p24f : x) * (is_tiny ? 0x1p12f : 1.0f);
}

BUILTIN double rsqrt(double x) { return 1.0 / sqrt(x); }

// A product is rounded only if it leaves the normal range. A step down stops a whole mantissa short
// of that, so if it is rounded all the same, the last step gives zero either way.
#define DEFINE_LDEXP(T, BITS, MANTISSA_BITS, MAX_EXPONENT)                   \
  static T PowerOfTwo_##T(int exponent) {                                    \
    return as_##T((BITS)(exponent + MAX_EXPONENT) << MANTISSA_BITS);         \
  }                                                                          \
  BUILTIN T ldexp(T x, int n) {                                              \
    const int min_exponent = 1 - MAX_EXPONENT;                               \
    for (int i = 0; i < 2; ++i) {                                            \
      const int step = n > MAX_EXPONENT   ? MAX_EXPONENT                     \
                       : n < min_exponent ? min_exponent + MANTISSA_BITS + 1 \
                                          : 0;                               \
      x *= PowerOfTwo_##T(step);                                             \
      n -= step;                                                             \
    }                                                                        \
    return x * PowerOfTwo_##T(clamp(n, min_exponent, MAX_EXPONENT));         \
  }
DEFINE_LDEXP(float, uint, 23, 127)
DEFINE_LDEXP(double, ulong, 52, 1023)
