// sin, cos and sincos in float, with a short path for ordinary angles.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

// An angle as quadrant * pi / 2 + rest.
typedef struct {
  int quadrant;
  float rest;
} Angle;

// The bits of 2 / pi, after a word of zeros.
static constant uint kTwoOverPi[] = {0,          0xA2F9836E, 0x4E441529, 0xFC2757D1,
                                     0xF534DDC0, 0xDB629599, 0x3C439041, 0xFE5163AB};

static uint WordOfTwoOverPi(uint first_bit) {
  const uint word = first_bit / 32, shift = first_bit % 32;
  return kTwoOverPi[word] << shift | kTwoOverPi[word + 1] >> 1 >> (31 - shift);
}

// Payne and Hanek's method. The earlier bits of 2 / pi add only whole turns, and the later ones
// next to nothing.
static Angle ReduceLarge(float x) {
  const uint mantissa = (as_uint(x) & 0x7FFFFF) | 0x800000;
  const uint first_bit = (as_uint(x) >> 23) - 120;
  // Quadrants, with 62 bits after the point.
  const ulong turn = ((ulong)(mantissa * WordOfTwoOverPi(first_bit)) << 32) +
                     (ulong)mantissa * WordOfTwoOverPi(first_bit + 32) +
                     mul_hi(mantissa, WordOfTwoOverPi(first_bit + 64));
  return (Angle){(turn + (1UL << 61)) >> 62, as_long(turn << 2) * (M_PI_2_F * 0x1p-64f)};
}

// Of x >= 0.
static Angle Reduce(float x) {
  if (x >= 0x1p17f && x < INFINITY) return ReduceLarge(x);
  // Adding this leaves the nearest whole number in the low bits. A NaN or an infinity makes a NaN.
  const float shifter = 0x1.8p23f;
  const float shifted = fma(x, M_2_PI_F, shifter);
  const float n = shifted - shifter;
  // The first 72 bits of pi / 2.
  float rest = fma(n, -0x1.921fb6p0f, x);
  rest = fma(n, 0x1.777a5cp-25f, rest);
  rest = fma(n, 0x1.ee59dap-50f, rest);
  return (Angle){as_int(shifted), rest};
}

// The Taylor series of the sine or of the cosine, whichever the quadrant calls for.
static float Sine(Angle angle) {
  const bool is_cosine = angle.quadrant & 1;
  const float square = angle.rest * angle.rest;
  float sum = is_cosine ? 1.0f / 40320 : 1.0f / 362880;
  sum = fma(sum, square, is_cosine ? -1.0f / 720 : -1.0f / 5040);
  sum = fma(sum, square, is_cosine ? 1.0f / 24 : 1.0f / 120);
  sum = fma(sum, square, is_cosine ? -1.0f / 2 : -1.0f / 6);
  const float first = is_cosine ? 1.0f : angle.rest;
  const float value = fma(sum, first * square, first);
  return as_float(as_uint(value) ^ (uint)(angle.quadrant & 2) << 30);
}

static float Cosine(Angle angle) { return Sine((Angle){(angle.quadrant & 3) + 1, angle.rest}); }

// An odd function's value at x, from its value at |x|.
static float Odd(float value, float x) {
  return as_float(as_uint(value) ^ (as_uint(x) & 1u << 31));
}

BUILTIN float sin(float x) { return Odd(Sine(Reduce(fabs(x))), x); }
BUILTIN float cos(float x) { return Cosine(Reduce(fabs(x))); }

BUILTIN float sincos(float x, float* cosine) {
  const Angle angle = Reduce(fabs(x));
  *cosine = Cosine(angle);
  return Odd(Sine(angle), x);
}
