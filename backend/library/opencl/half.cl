// cl_khr_fp16. Most functions compute in float and round once, which meets their error bounds.
#include "overloads.h"

#define UNARY(NAME) \
  BUILTIN half NAME(half x) { return NAME((float)x); }
// The hardware's approximation of these is good enough for a half.
#define NATIVE(NAME) \
  BUILTIN half NAME(half x) { return native_##NAME((float)x); }
#define BINARY(NAME) \
  BUILTIN half NAME(half x, half y) { return NAME((float)x, (float)y); }
#define TERNARY(NAME) \
  BUILTIN half NAME(half x, half y, half z) { return NAME((float)x, (float)y, (float)z); }
#define WITH_INT(NAME, INT) \
  BUILTIN half NAME(half x, INT n) { return NAME((float)x, n); }
#define WITH_SECOND_RESULT(NAME)               \
  BUILTIN half NAME(half x, half* second) {    \
    float wide;                                \
    const half result = NAME((float)x, &wide); \
    *second = wide;                            \
    return result;                             \
  }

// clang-format off
UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan)
UNARY(atanh) UNARY(atanpi) UNARY(cbrt) UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(degrees)
UNARY(erf) UNARY(erfc) UNARY(expm1) UNARY(lgamma) UNARY(log1p) UNARY(logb) UNARY(radians)
UNARY(sign) UNARY(sin) UNARY(sinh) UNARY(sinpi) UNARY(tan) UNARY(tanpi) UNARY(tgamma)

NATIVE(exp) NATIVE(exp10) NATIVE(exp2) NATIVE(log) NATIVE(log10) NATIVE(log2) NATIVE(rsqrt)

BINARY(atan2) BINARY(atan2pi) BINARY(fmod) BINARY(hypot) BINARY(maxmag)
BINARY(minmag) BINARY(pow) BINARY(powr) BINARY(remainder) BINARY(step)

TERNARY(mix) TERNARY(smoothstep)

WITH_INT(frexp, int*) WITH_INT(ldexp, int) WITH_INT(lgamma_r, int*) WITH_INT(pown, int)
WITH_INT(rootn, int)

WITH_SECOND_RESULT(modf) WITH_SECOND_RESULT(sincos)

BUILTIN int ilogb(half x) { return ilogb((float)x); }
// clang-format on

// Near zero the difference would lose its digits, and x itself is within an ulp.
BUILTIN half tanh(half x) {
  const float power = native_exp2((float)x * (2 * M_LOG2E_F));
  return fabs(x) < 0x1p-6h ? x : (half)fma(-2.0f, native_recip(power + 1.0f), 1.0f);
}

BUILTIN half remquo(half x, half y, int* quotient) { return remquo((float)x, (float)y, quotient); }

#define DEFINE_GEOMETRIC(N)                                                                        \
  BUILTIN half dot(half##N p, half##N q) { return dot(convert_float##N(p), convert_float##N(q)); } \
  BUILTIN half length(half##N p) { return length(convert_float##N(p)); }                           \
  BUILTIN half distance(half##N p, half##N q) {                                                    \
    return distance(convert_float##N(p), convert_float##N(q));                                     \
  }                                                                                                \
  BUILTIN half##N normalize(half##N p) { return convert_half##N(normalize(convert_float##N(p))); }
DEFINE_GEOMETRIC()
DEFINE_GEOMETRIC(2)
DEFINE_GEOMETRIC(3)
DEFINE_GEOMETRIC(4)

#define DEFINE_CROSS(N)                                                      \
  BUILTIN half##N cross(half##N p, half##N q) {                              \
    return convert_half##N(cross(convert_float##N(p), convert_float##N(q))); \
  }
DEFINE_CROSS(3)
DEFINE_CROSS(4)
