// cl_khr_integer_dot_product. Four products of bytes cannot overflow; only an accumulator can.
#include "overloads.h"

#define DEFINE_DOT_PRODUCTS(T, A, B, SIGNS)                                                   \
  BUILTIN T dot(A a, B b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }           \
  BUILTIN T dot_acc_sat(A a, B b, T sum) { return add_sat(dot(a, b), sum); }                  \
  BUILTIN T dot_4x8packed_##SIGNS##_##T(uint a, uint b) { return dot(as_##A(a), as_##B(b)); } \
  BUILTIN T dot_acc_sat_4x8packed_##SIGNS##_##T(uint a, uint b, T sum) {                      \
    return dot_acc_sat(as_##A(a), as_##B(b), sum);                                            \
  }

DEFINE_DOT_PRODUCTS(uint, uchar4, uchar4, uu)
DEFINE_DOT_PRODUCTS(int, char4, char4, ss)
DEFINE_DOT_PRODUCTS(int, uchar4, char4, us)
DEFINE_DOT_PRODUCTS(int, char4, uchar4, su)
