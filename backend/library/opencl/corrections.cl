// Functions that libclc gets right but for some inputs. BUILD.bazel gives its versions a prefix.
#include "overloads.h"

#define KEEP_SIGN_OF_ZERO(NAME)         \
  BUILTIN double libclc_##NAME(double); \
  BUILTIN double NAME(double x) { return x == 0 ? x : libclc_##NAME(x); }
KEEP_SIGN_OF_ZERO(atan)
KEEP_SIGN_OF_ZERO(atanpi)
KEEP_SIGN_OF_ZERO(erf)
KEEP_SIGN_OF_ZERO(expm1)
KEEP_SIGN_OF_ZERO(sin)
KEEP_SIGN_OF_ZERO(tan)

BUILTIN double sincos(double x, double* cosine) {
  *cosine = cos(x);
  return sin(x);
}

// The specification gives each of their zeros a sign.
#define DEFINE_PI_FUNCTIONS(T)                                         \
  BUILTIN T libclc_sinpi(T);                                           \
  BUILTIN T libclc_cospi(T);                                           \
  BUILTIN T libclc_tanpi(T);                                           \
  BUILTIN T sinpi(T x) {                                               \
    const T y = libclc_sinpi(x);                                       \
    return y == 0 ? copysign(y, x) : y;                                \
  }                                                                    \
  BUILTIN T cospi(T x) { return libclc_cospi(x) + (T)0; }              \
  BUILTIN T tanpi(T x) {                                               \
    const T y = libclc_tanpi(x);                                       \
    const T half_x = x * (T)0.5;                                       \
    return y == 0 ? copysign(y, half_x == trunc(half_x) ? x : -x) : y; \
  }
DEFINE_PI_FUNCTIONS(float)
DEFINE_PI_FUNCTIONS(double)

// libclc loses up to 60 ulps in the tail, where Laplace's continued fraction converges quickly.
BUILTIN float libclc_erfc(float);
BUILTIN float erfc(float x) {
  if (!(x > 3.0f)) return libclc_erfc(x);
  x = fmin(x, 11.0f);
  float denominator = x;
  for (int i = 14; i > 0; --i) denominator = fma(0.5f * i, native_recip(denominator), x);
  const float square = x * x;
  const float factor = 0.5f * M_2_SQRTPI_F / denominator;
  return exp(-square) * fma(-factor, fma(x, x, -square), factor);
}

// libclc overflows just below zero, and has the wrong sign at minus infinity.
BUILTIN float libclc_lgamma_r(float, int*);
BUILTIN float lgamma_r(float x, int* sign) {
  if (!(x < 0.0f && x > -0x1p-30f)) return libclc_lgamma_r(isinf(x) ? INFINITY : x, sign);
  *sign = -1;
  return -log(-x);
}

BUILTIN float lgamma(float x) {
  int sign;
  return lgamma_r(x, &sign);
}
