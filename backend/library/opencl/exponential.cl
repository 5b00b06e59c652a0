// Exponentials, logarithms and powers in float. libclc's divide and read tables; these are short
// polynomials, which a GPU runs several times faster.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

// A constant, once the target is known.
int __cruller_has_accurate_exp2(void);

// What a float leaves over of a constant.
#define TAIL(constant) ((float)((constant) - (float)(constant)))

// Adding this to a number from -254 to 254 leaves the nearest whole one in the low bits, plus twice
// the bias of an exponent.
#define SHIFTER (0x1.8p23f + 254)

// Up to this magnitude of x, e^x is a normal number.
#define NORMAL_EXP_LIMIT 86.0f

// The minimax polynomial for |r| <= ln(2) / 2.
static float NearExp(float r) {
  float sum = 0x1.6a23f2p-10f;
  sum = fma(sum, r, 0x1.123a0cp-7f);
  sum = fma(sum, r, 0x1.5558f2p-5f);
  sum = fma(sum, r, 0x1.555492p-3f);
  sum = fma(sum, r, 0x1.fffffcp-2f);
  sum = fma(sum, r, 1.0f);
  return fma(sum, r, 1.0f);
}

// e^r * 2^n, for such an r and n + SHIFTER.
static float ScaledExp(float r, float shifted_n) {
  // In two steps, since 2^n itself may be out of range.
  const uint first = as_uint(shifted_n) << 22 & 0x7F800000;
  return NearExp(r) * as_float(first) * as_float((as_uint(shifted_n) << 23) - first);
}

// A NaN stays one. Past the upper bound of n, the rest grows, and the result is infinite anyway.
static float AtLeast(float x, float least) { return x < least ? least : x; }

// 2^t by the hardware, which gives no subnormals, times 1 + r.
static float HardwareExp2(float t, float r) {
  const bool is_tiny = t < -125.0f;
  const float power = native_exp2(is_tiny ? t + 32.0f : t);
  const float corrected = fma(power, r, power);
  // Past the range of a float, the power is right as it is and r may be anything.
  const float value = isnan(corrected) ? power : corrected;
  return is_tiny ? value * 0x1p-32f : value;
}

BUILTIN float exp(float x) {
  if (__cruller_has_accurate_exp2()) {
    const float t = x * M_LOG2E_F;
    return HardwareExp2(t, fma(t, -TAIL(M_LN2), fma(t, -M_LN2_F, x)));
  }
  x = AtLeast(x, -110.0f);
  const float shifted = fma(fmin(x, 110.0f), M_LOG2E_F, SHIFTER);
  const float n = shifted - SHIFTER;
  return ScaledExp(fma(n, -TAIL(M_LN2), fma(n, -M_LN2_F, x)), shifted);
}

BUILTIN float exp2(float x) {
  if (__cruller_has_accurate_exp2()) {
    const bool is_tiny = x < -125.0f;
    const float power = native_exp2(is_tiny ? x + 32.0f : x);
    return is_tiny ? power * 0x1p-32f : power;
  }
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

// The same in fewer steps, where |high| <= NORMAL_EXP_LIMIT.
static float NormalExp(float high, float low) {
  const float shifter = 0x1.8p23f;
  const float shifted = fma(high, M_LOG2E_F, shifter);
  const float n = shifted - shifter;
  const float r = fma(n, -M_LN2_F, high) + fma(n, -TAIL(M_LN2), low);
  return as_float(as_uint(NearExp(r)) + (as_uint(shifted) << 23));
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

// y ln(x) as the sum of two floats, since its error grows a hundredfold in x^y.
typedef struct {
  float high;
  float low;
  float logarithm;  // Of x. All three mean nothing unless x is positive and finite.
} Exponent;

static Exponent ExponentOfPower(float x, float y) {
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

  const float product = y * high;
  return (Exponent){product, fma(y, low, fma(y, high, -product)), high};
}

// Whether x^y is a power of a positive number that needs no care.
static bool IsOrdinary(float x, Exponent exponent) {
  return (x > 0.0f) & (x < INFINITY) & (fabs(exponent.high) <= NORMAL_EXP_LIMIT);
}

// x^y for x >= 0, unless y is a NaN or y ln(x) is zero times infinity.
static float ExtremePower(float x, float y, Exponent exponent) {
  return Exp(y * LogOrLimit(x, exponent.logarithm), exponent.low);
}

BUILTIN float pow(float x, float y) {
  const Exponent exponent = ExponentOfPower(fabs(x), y);
  float magnitude = NormalExp(exponent.high, exponent.low);
  if (__builtin_expect(IsOrdinary(x, exponent), true)) return magnitude;
  if (!IsOrdinary(fabs(x), exponent)) {
    magnitude = fabs(x) == 1.0f ? 1.0f : ExtremePower(fabs(x), y, exponent);
  }
  const bool is_whole = y == trunc(y);
  const bool is_odd = is_whole && 0.5f * y != trunc(0.5f * y);
  const bool is_undefined = isunordered(x, y) || (x < 0.0f && x > -INFINITY && !is_whole);
  if (x == 1.0f || y == 0.0f) return 1.0f;
  return is_undefined ? NAN : is_odd ? copysign(magnitude, x) : magnitude;
}

BUILTIN float powr(float x, float y) {
  const Exponent exponent = ExponentOfPower(fabs(x), y);
  if (__builtin_expect(IsOrdinary(x, exponent), true))
    return NormalExp(exponent.high, exponent.low);
  const bool is_undefined = !(x >= 0.0f) || isnan(y) || (x == 1.0f && isinf(y)) ||
                            (y == 0.0f && (x == 0.0f || x == INFINITY));
  return is_undefined ? NAN : ExtremePower(fabs(x), y, exponent);
}
