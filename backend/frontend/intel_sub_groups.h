// The functions of cl_intel_subgroups and cl_intel_subgroups_short, which Clang does not declare
// itself. This file is OpenCL C, and every program for a device with those extensions includes it.
#pragma clang system_header
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma clang attribute push(__attribute__((overloadable)), apply_to = function)

// clang-format off
#define __SHUFFLES(T)                         \
  T intel_sub_group_shuffle(T, uint);         \
  T intel_sub_group_shuffle_xor(T, uint);     \
  T intel_sub_group_shuffle_down(T, T, uint); \
  T intel_sub_group_shuffle_up(T, T, uint);
#define __BROADCAST(T) T intel_sub_group_broadcast(T, uint);
#define __UP_TO_8(DECLARE, T) DECLARE(T) DECLARE(T##2) DECLARE(T##3) DECLARE(T##4) DECLARE(T##8)
#define __VECTOR_SHUFFLES(T) __UP_TO_8(__SHUFFLES, T) __SHUFFLES(T##16)

#define __COMBINATIONS(T, NAME)               \
  T intel_sub_group_reduce_##NAME(T);         \
  T intel_sub_group_scan_exclusive_##NAME(T); \
  T intel_sub_group_scan_inclusive_##NAME(T);
#define __SHORTS(T) \
  __VECTOR_SHUFFLES(T) __UP_TO_8(__BROADCAST, T) \
  __COMBINATIONS(T, add) __COMBINATIONS(T, min) __COMBINATIONS(T, max)

#ifdef __opencl_c_read_write_images
#define __READ_WRITE(...) __VA_ARGS__
#else
#define __READ_WRITE(...)
#endif
#define __BLOCK(T, VECTOR, SUFFIX)                                                 \
  VECTOR intel_sub_group_block_read##SUFFIX(const global T*);                      \
  VECTOR intel_sub_group_block_read##SUFFIX(read_only image2d_t, int2);            \
  void intel_sub_group_block_write##SUFFIX(global T*, VECTOR);                     \
  void intel_sub_group_block_write##SUFFIX(write_only image2d_t, int2, VECTOR);    \
  __READ_WRITE(                                                                    \
      VECTOR intel_sub_group_block_read##SUFFIX(read_write image2d_t, int2);       \
      void intel_sub_group_block_write##SUFFIX(read_write image2d_t, int2, VECTOR);)
#define __BLOCKS(T, SUFFIX) \
  __BLOCK(T, T, SUFFIX) __BLOCK(T, T##2, SUFFIX##2) \
  __BLOCK(T, T##4, SUFFIX##4) __BLOCK(T, T##8, SUFFIX##8)

__VECTOR_SHUFFLES(float) __VECTOR_SHUFFLES(int) __VECTOR_SHUFFLES(uint)
__SHUFFLES(long) __SHUFFLES(ulong) __SHUFFLES(half) __SHUFFLES(double)
__SHORTS(short) __SHORTS(ushort)
__BLOCKS(uint, ) __BLOCKS(uint, _ui) __BLOCKS(ushort, _us)
// clang-format on

#pragma clang attribute pop
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
