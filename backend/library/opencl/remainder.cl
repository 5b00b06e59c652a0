// The remainders of floats, which are exact, denormals included.
#include "overloads.h"

#define FRACTION_BITS 23
#define LEAST_EXPONENT (-149)

// A float that is not negative is its mantissa times 2^(LEAST_EXPONENT + its scale).
static int ScaleOf(float x) { return max((int)(as_uint(x) >> FRACTION_BITS) - 1, 0); }
static uint MantissaOf(float x) { return as_uint(x) - (ScaleOf(x) << FRACTION_BITS); }

// Of magnitudes. It is a long division of the mantissas, with as many bits at a time as fit in 32.
static float Remainder(float x, float y, uint* low_quotient) {
  *low_quotient = 0;
  if (!(x < INFINITY && y > 0)) return NAN;
  if (x < y) return x;
  const uint divisor = MantissaOf(y);
  uint rest = MantissaOf(x);
  int left = ScaleOf(x) - ScaleOf(y);
  do {
    const int step = min(left, 31 - FRACTION_BITS);
    const uint digits = (rest << step) / divisor;
    rest = (rest << step) - digits * divisor;
    *low_quotient = (*low_quotient << step) + digits;
    left -= step;
  } while (left > 0);
  return ldexp((float)rest, LEAST_EXPONENT + ScaleOf(y));
}

BUILTIN float fmod(float x, float y) {
  uint quotient;
  return copysign(Remainder(fabs(x), fabs(y), &quotient), x);
}

BUILTIN float remquo(float x, float y, int* quotient) {
  uint whole;
  const float below = Remainder(fabs(x), fabs(y), &whole);
  const float above = fabs(y) - below;
  const bool rounds_up = below > above || (below == above && (whole & 1) != 0);
  const int digits = (whole + rounds_up) & 0x7F;
  *quotient = signbit(x) != signbit(y) ? -digits : digits;
  return (rounds_up ? -above : below) * copysign(1.0f, x);
}

BUILTIN float remainder(float x, float y) {
  int quotient;
  return remquo(x, y, &quotient);
}
