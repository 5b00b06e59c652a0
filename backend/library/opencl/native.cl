// The native_* and half_* functions, made from the few approximations that the hardware has.
#include "overloads.h"

BUILTIN float native_divide(float x, float y) { return x * native_recip(y); }
BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }
BUILTIN float native_log(float x) { return native_log2(x) * M_LN2_F; }
BUILTIN float native_log10(float x) { return native_log2(x) * (float)(M_LN2 / M_LN10); }
BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
BUILTIN float native_tan(float x) { return native_divide(native_sin(x), native_cos(x)); }

BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_exp(float x) { return native_exp(x); }
BUILTIN float half_exp10(float x) { return native_exp10(x); }
BUILTIN float half_exp2(float x) { return native_exp2(x); }
BUILTIN float half_recip(float x) { return 1.0f / x; }
BUILTIN float half_rsqrt(float x) { return native_rsqrt(x); }
BUILTIN float half_sqrt(float x) { return sqrt(x); }

// The hardware bounds only the absolute error of these, which is too much near their zeros.
BUILTIN float half_cos(float x) { return cos(x); }
BUILTIN float half_log(float x) { return log(x); }
BUILTIN float half_log10(float x) { return log10(x); }
BUILTIN float half_log2(float x) { return log2(x); }
BUILTIN float half_powr(float x, float y) { return powr(x, y); }
BUILTIN float half_sin(float x) { return sin(x); }
BUILTIN float half_tan(float x) { return tan(x); }

// For -cl-unsafe-math-optimizations.
static float SignedPower(float x, float y, bool is_odd) {
  const float magnitude = y == 0.0f ? 1.0f : native_powr(fabs(x), y);
  return is_odd ? copysign(magnitude, x) : magnitude;
}

BUILTIN float __relaxed_pow(float x, float y) {
  return SignedPower(x, y, 0.5f * y != trunc(0.5f * y));
}
BUILTIN float __relaxed_pown(float x, int n) { return SignedPower(x, n, n & 1); }

BUILTIN float __relaxed_sincos(float x, float* cosine) {
  *cosine = native_cos(x);
  return native_sin(x);
}
