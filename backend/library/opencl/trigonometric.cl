// sin, cos and sincos in float, with a short path for ordinary angles.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

// An angle as quadrant * pi / 2 + rest.
typedef struct {
  uint quadrant;
  float rest;
} Angle;

// The bits of 2 / pi after a byte of zeros. Each word starts a byte later than the one before.
static constant uint kTwoOverPi[] = {
    0x00A2F983, 0xA2F9836E, 0xF9836E4E, 0x836E4E44, 0x6E4E4415, 0x4E441529, 0x441529FC, 0x1529FC27,
    0x29FC2757, 0xFC2757D1, 0x2757D1F5, 0x57D1F534, 0xD1F534DD, 0xF534DDC0, 0x34DDC0DB, 0xDDC0DB62,
    0xC0DB6295, 0xDB629599, 0x6295993C, 0x95993C43, 0x993C4390, 0x3C439041};

#define LARGE_EXPONENT 17

// Payne and Hanek's method. The earlier bits of 2 / pi add only whole turns, and the later ones
// next to nothing.
static Angle ReduceLarge(float x) {
  const uint excess = (as_uint(x) >> 23 & 0xFF) - (127 + LARGE_EXPONENT);
  const uint mantissa = ((as_uint(x) & 0x7FFFFF) | 0x800000) << excess % 8;
  constant uint* const bits = kTwoOverPi + excess / 8;
  // Quadrants, with 62 bits after the point.
  ulong turn =
      ((ulong)(mantissa * bits[0]) << 32) + (ulong)mantissa * bits[4] + mul_hi(mantissa, bits[8]);
  if (x < 0) turn = -turn;
  // An infinity makes a NaN.
  return (Angle){(turn + (1UL << 61)) >> 62,
                 fma(x, 0.0f, as_long(turn << 2) * (M_PI_2_F * 0x1p-64f))};
}

static Angle Reduce(float x) {
  // Adding this leaves the nearest whole number in the low bits.
  const float shifter = 0x1.8p23f;
  const float shifted = fma(x, M_2_PI_F, shifter);
  const float n = shifted - shifter;
  // The first 72 bits of pi / 2, in parts of one sign so that a zero keeps its own.
  float rest = fma(n, -0x1.921fb4p0f, x);
  rest = fma(n, -0x1.4442d0p-24f, rest);
  rest = fma(n, -0x1.84698ap-48f, rest);
  if (__builtin_expect(fabs(x) >= 1 << LARGE_EXPONENT, false)) return ReduceLarge(x);
  return (Angle){as_uint(shifted), rest};
}

// These two are minimax polynomials for |x| <= pi / 4.
static float NearSine(float x) {
  const float square = x * x;
  float sum = -0x1.992914p-13f;
  sum = fma(sum, square, 0x1.1106ecp-7f);
  sum = fma(sum, square, -0x1.555544p-3f);
  // The cube of a zero is +0, which leaves the sum with the sign of x.
  return fma(sum, fma(x, square, 0.0f), x);
}

static float NearCosine(float x) {
  const float square = x * x;
  float sum = 0x1.99d31cp-16f;
  sum = fma(sum, square, -0x1.6c0bdep-10f);
  sum = fma(sum, square, 0x1.55554ap-5f);
  sum = fma(sum, square, -0.5f);
  return fma(sum, square, 1.0f);
}

// Both polynomials take less time than choosing each coefficient would.
static float Sine(Angle angle) {
  const float sine = NearSine(angle.rest), cosine = NearCosine(angle.rest);
  const float value = angle.quadrant & 1 ? cosine : sine;
  return as_float(as_uint(value) ^ (angle.quadrant & 2) << 30);
}

static float Cosine(Angle angle) { return Sine((Angle){angle.quadrant + 1, angle.rest}); }

BUILTIN float sin(float x) { return Sine(Reduce(x)); }
BUILTIN float cos(float x) { return Cosine(Reduce(x)); }

BUILTIN float sincos(float x, float* cosine) {
  const Angle angle = Reduce(x);
  *cosine = Cosine(angle);
  return Sine(angle);
}
