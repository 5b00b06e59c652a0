// Mathematics that replaces libclc's, which is inexact or needs more of a target.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

#define DEFINE_ROUND(T)                                                  \
  BUILTIN T round(T x) {                                                 \
    const T whole = trunc(x);                                            \
    return whole + copysign(fabs(x - whole) >= (T)0.5 ? (T)1 : (T)0, x); \
  }
FOR_EACH_FLOAT(DEFINE_ROUND)

#define DEFINE_NEXTAFTER(T, BITS)                                        \
  BUILTIN T nextafter(T x, T y) {                                        \
    if (isunordered(x, y)) return x + y;                                 \
    if (x == y) return y;                                                \
    if (x == 0) return copysign(as_##T((BITS)1), y);                     \
    return as_##T((BITS)(as_##BITS(x) + ((x < y) == (x > 0) ? 1 : -1))); \
  }
DEFINE_NEXTAFTER(half, ushort)
DEFINE_NEXTAFTER(float, uint)
DEFINE_NEXTAFTER(double, ulong)

#define DEFINE_FDIM(T) \
  BUILTIN T fdim(T x, T y) { return x <= y ? (T)0 : x - y; }
FOR_EACH_FLOAT(DEFINE_FDIM)

#define DEFINE_FRACT(T)                                      \
  BUILTIN T fract(T x, T* whole) {                           \
    *whole = floor(x);                                       \
    if (x == 0 || isinf(x)) return copysign((T)0, x);        \
    const T fraction = x - floor(x);                         \
    return fraction == 1 ? nextafter((T)1, (T)0) : fraction; \
  }
FOR_EACH_FLOAT(DEFINE_FRACT)

// The quiet bit keeps a code of 0 from making an infinity.
BUILTIN half nan(ushort code) { return as_half((ushort)(code | 0x7E00)); }
BUILTIN float nan(uint code) { return as_float(code | 0x7FC00000); }
BUILTIN double nan(ulong code) { return as_double(code | 0x7FF8000000000000); }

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

// Stirling's series, for z >= 10, as the square root of z^(z - 1/2) and the other factors. The
// whole may overflow where its reciprocal does not vanish.
static double2 StirlingFactors(double z) {
  const double w = 1.0 / (z * z);
  double sum = 1.0 / 156;
  sum = fma(sum, w, -691.0 / 360360);
  sum = fma(sum, w, 1.0 / 1188);
  sum = fma(sum, w, -1.0 / 1680);
  sum = fma(sum, w, 1.0 / 1260);
  sum = fma(sum, w, -1.0 / 360);
  sum = fma(sum, w, 1.0 / 12);
  const double root_of_two_pi = 2.5066282746310005;
  const double root = pow(z, 0.5 * z - 0.25);
  return (double2)(root, root * exp(-z) * fma(root_of_two_pi, expm1(sum / z), root_of_two_pi));
}

// libclc takes exp(lgamma(x)), which is hundreds of ulps out for a large x.
BUILTIN double tgamma(double x) {
  if (fabs(x) < 0x1p-60) return 1.0 / x;
  if (isnan(x) || (x < 0 && x == trunc(x))) return NAN;
  const double magnitude = fmin(fabs(x), 200.0);
  double steps = 0;
  double product = 1;
  for (; magnitude + steps < 10; ++steps) product *= magnitude + steps;
  const double z = magnitude + steps;
  double2 factors = StirlingFactors(z);
  // Makes up for the rounding of z. The digamma function is near 2.3 wherever there was any.
  factors.y = fma(factors.y, 2.3 * (magnitude - (z - steps)), factors.y) / product;
  return x > 0 ? factors.x * factors.y : M_PI / (magnitude * sinpi(x) * factors.y) / factors.x;
}

// The product of the steps from x to the nearest 1 + f, for which 1 / gamma has a short series.
// Every factor is exact, and the product carries its rounding error.
BUILTIN float tgamma(float x) {
  if (x == 0) return copysign(INFINITY, x);
  if (isnan(x) || (x < 0 && x == trunc(x))) return NAN;
  if (x > 36) return INFINITY;
  if (x < -44) return copysign(0.0f, sinpi(x));
  const float whole = rint(x);
  const float f = x - whole;
  float series = fma(1.2805028e-4f, f, -2.1524167e-4f);
  series = fma(series, f, -1.1651676e-3f);
  series = fma(series, f, 7.2189432e-3f);
  series = fma(series, f, -9.6219715e-3f);
  series = fma(series, f, -4.2197735e-2f);
  series = fma(series, f, 1.6653861e-1f);
  series = fma(series, f, -4.2002635e-2f);
  series = fma(series, f, -6.5587807e-1f);
  series = fma(series, f, 5.7721566e-1f);
  series = fma(series, f, 1.0f);

  const float scale = fabs(whole) > 8 ? 0x1p-64f : 1.0f;
  float product = scale;
  float error = 0;
  for (float step = fmin(whole, 1.0f); step < fmax(whole, 1.0f); ++step) {
    const float factor = f + step;
    const float next = product * factor;
    error = fma(error, factor, fma(product, factor, -next));
    product = next;
  }
  product += error;
  if (whole > 0) return product / series * (scale == 1 ? 1.0f : 0x1p64f);
  return 1.0f / series / product * scale;
}

// Whole multiples of n in the exponent are taken out first, which leaves the logarithm small.
BUILTIN float rootn(float x, int n) {
  const bool is_odd = (n & 1) != 0;
  if (n == 0 || isnan(x) || (x < 0 && !is_odd)) return NAN;
  int exponent;
  const float mantissa = frexp(fabs(x), &exponent);
  float root = ldexp(exp2((exponent % n + log2(mantissa)) / n), exponent / n);
  if (x == 0 || isinf(x)) root = (x == 0) == (n > 0) ? 0.0f : INFINITY;
  return is_odd ? copysign(root, x) : root;
}

// x times a minimax quotient of polynomials in x^2, up to where the function rounds to 1.
// Work-items take no branch, where libclc has four.
BUILTIN float erf(float x) {
  const float square = x * x;
  float above = fma(0x1.41ad18p-12f, square, 0x1.1a02f6p-7f);
  above = fma(above, square, 0x1.14fe96p-4f);
  above = fma(above, square, 0x1.42b9bep-2f);
  above = fma(above, square, 0x1.20dd70p+0f);
  float below = fma(0x1.2bee84p-16f, square, 0x1.1c407ap-9f);
  below = fma(below, square, 0x1.969c64p-6f);
  below = fma(below, square, 0x1.50402cp-3f);
  below = fma(below, square, 0x1.39aa90p-1f);
  below = fma(below, square, 1.0f);
  const float value = above * native_recip(below) * x;
  const bool is_one = (fabs(x) > 3.92f) | (fabs(value) > 1.0f);
  return is_one ? copysign(1.0f, x) : value;
}
