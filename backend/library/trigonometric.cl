// sin, cos and sincos in float, with a short path for ordinary angles.
#include "overloads.h"

#pragma OPENCL FP_CONTRACT OFF

// libclc's exact reduction of a large positive angle. It returns the quadrant.
int __clc_argReductionLargeS(float* high, float* low, float x);

// An angle as quadrant * pi / 2 + rest.
typedef struct {
  int quadrant;
  float rest;
} Angle;

// Of x >= 0.
static Angle Reduce(float x) {
  if (x >= 0x1p17f && x < INFINITY) {
    float high, low;
    const int quadrant = __clc_argReductionLargeS(&high, &low, x);
    return (Angle){quadrant, high + low};
  }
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
