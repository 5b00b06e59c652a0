// Exponentials, logarithms and powers in float. libclc's divide and read tables; these are short
// polynomials, which a GPU runs several times faster.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

// What a float leaves over of a constant.
#define TAIL(constant) ((float)((constant) - (float)(constant)))

// Adding this to a number from -254 to 254 leaves the nearest whole one in the low bits, plus twice
// the bias of an exponent.
#define SHIFTER (0x1.8p23f + 254)

// e^r * 2^n, for |r| <= ln(2) / 2 and n + SHIFTER. The polynomial is the minimax one.
static float ScaledExp(float r, float shifted_n) {
  float sum = 0x1.6a23f2p-10f;
  sum = fma(sum, r, 0x1.123a0cp-7f);
  sum = fma(sum, r, 0x1.5558f2p-5f);
  sum = fma(sum, r, 0x1.555492p-3f);
  sum = fma(sum, r, 0x1.fffffcp-2f);
  sum = fma(sum, r, 1.0f);
  sum = fma(sum, r, 1.0f);
  // In two steps, since 2^n itself may be out of range.
  const uint first = as_uint(shifted_n) << 22 & 0x7F800000;
  return sum * as_float(first) * as_float((as_uint(shifted_n) << 23) - first);
}

// A NaN stays one. Past the upper bound of n, the rest grows, and the result is infinite anyway.
static float AtLeast(float x, float least) { return x < least ? least : x; }

BUILTIN float exp(float x) {
  x = AtLeast(x, -110.0f);
  const float shifted = fma(fmin(x, 110.0f), M_LOG2E_F, SHIFTER);
  const float n = shifted - SHIFTER;
  return ScaledExp(fma(n, -TAIL(M_LN2), fma(n, -M_LN2_F, x)), shifted);
}

BUILTIN float exp2(float x) {
  x = AtLeast(x, -160.0f);
  const float shifted = fmin(x, 160.0f) + SHIFTER;
  return ScaledExp((x - (shifted - SHIFTER)) * M_LN2_F, shifted);
}

// e^(high + low), where `low` is tiny beside a `high` that is no NaN.
static float Exp(float high, float low) {
  const float bounded = clamp(high, -110.0f, 110.0f);
  const float shifted = fma(bounded, M_LOG2E_F, SHIFTER);
  const float n = shifted - SHIFTER;
  const float r = fma(n, -M_LN2_F, bounded);
  return ScaledExp(r + fma(n, -TAIL(M_LN2), bounded == high ? low : 0.0f), shifted);
}

BUILTIN float exp10(float x) {
  const float high = x * M_LN10_F;
  return isnan(x) ? x : Exp(high, fma(x, TAIL(M_LN10), fma(x, M_LN10_F, -high)));
}

// A positive x as (1 + fraction) * 2^exponent, with 1 + fraction between sqrt(1/2) and sqrt(2).
typedef struct {
  float fraction;
  float exponent;
} Split;

static Split SplitNearOne(float x) {
  const bool is_subnormal = x < FLT_MIN;
  const uint bits = as_uint(is_subnormal ? x * 0x1p24f : x);
  const int exponent = (int)(bits - as_uint(M_SQRT1_2_F)) >> 23;
  return (Split){as_float(bits - ((uint)exponent << 23)) - 1.0f,
                 is_subnormal ? exponent - 24 : exponent};
}

// With s = f / (2 + f), ln(1 + f) = 2 atanh(s) = 2s + s * AtanhTail(s).
static float AtanhTail(float s) {
  const float square = s * s;
  float sum = 2.0f / 11;
  sum = fma(sum, square, 2.0f / 9);
  sum = fma(sum, square, 2.0f / 7);
  sum = fma(sum, square, 2.0f / 5);
  sum = fma(sum, square, 2.0f / 3);
  return sum * square;
}

// 2s is f - s f, which keeps the quotient's error out of the leading term.
static float LogOnePlus(float f) {
  const float s = f * native_recip(2.0f + f);
  return fma(s, AtanhTail(s) - f, f);
}

// `logarithm` if x is positive and finite, else what every logarithm gives.
static float LogOrLimit(float x, float logarithm) {
  const float limit = x == 0.0f ? -INFINITY : x > 0.0f ? x : NAN;
  return x > 0.0f && x < INFINITY ? logarithm : limit;
}

BUILTIN float log(float x) {
  const Split split = SplitNearOne(x);
  return LogOrLimit(x, fma(split.exponent, M_LN2_F, LogOnePlus(split.fraction)));
}

BUILTIN float log2(float x) {
  const Split split = SplitNearOne(x);
  return LogOrLimit(x, fma(LogOnePlus(split.fraction), M_LOG2E_F, split.exponent));
}

BUILTIN float log10(float x) {
  const Split split = SplitNearOne(x);
  const double per_exponent = M_LN2 / M_LN10;
  const float rest =
      fma(LogOnePlus(split.fraction), M_LOG10E_F, split.exponent * TAIL(per_exponent));
  return LogOrLimit(x, fma(split.exponent, (float)per_exponent, rest));
}

// x^y for x >= 0, unless y is a NaN or y ln(x) is zero times infinity. The logarithm's error grows
// a hundredfold in the result, so it is kept as the sum of two floats.
static float PositivePower(float x, float y) {
  const Split split = SplitNearOne(x);
  const float f = split.fraction;
  const float reciprocal = native_recip(2.0f + f);
  const float s = f * reciprocal;
  const float s_low = fma(-s, f, fma(-2.0f, s, f)) * reciprocal;

  const float whole = split.exponent * M_LN2_F;
  const float whole_low = fma(split.exponent, TAIL(M_LN2), fma(split.exponent, M_LN2_F, -whole));
  const float sum = fma(2.0f, s, whole);
  const float rest = fma(s, AtanhTail(s), fma(fma(2.0f * s, s, 2.0f), s_low, whole_low)) +
                     fma(2.0f, s, whole - sum);
  const float high = sum + rest;
  const float low = (sum - high) + rest;

  const float product = y * LogOrLimit(x, high);
  return Exp(product, fma(y, low, fma(y, high, -product)));
}

BUILTIN float pow(float x, float y) {
  const float magnitude = fabs(x) == 1.0f ? 1.0f : PositivePower(fabs(x), y);
  const bool is_whole = y == trunc(y);
  const bool is_odd = is_whole && 0.5f * y != trunc(0.5f * y);
  const bool is_undefined = isunordered(x, y) || (x < 0.0f && x > -INFINITY && !is_whole);
  if (x == 1.0f || y == 0.0f) return 1.0f;
  return is_undefined ? NAN : is_odd ? copysign(magnitude, x) : magnitude;
}

BUILTIN float powr(float x, float y) {
  const bool is_undefined = !(x >= 0.0f) || isnan(y) || (x == 1.0f && isinf(y)) ||
                            (y == 0.0f && (x == 0.0f || x == INFINITY));
  return is_undefined ? NAN : PositivePower(fabs(x), y);
}
