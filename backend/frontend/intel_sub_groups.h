// The functions of Intel's sub-group, media block and barrier extensions, which Clang does not
// declare itself. This file is OpenCL C, and every program for a device with those extensions
// includes it. It follows the program's -D options, so it uses no word that a program might define.
#pragma clang system_header
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// clang-format off
#define __SG_OVERLOAD __attribute__((__overloadable__))
#define __SG_SHUFFLES(T)                                    \
  T __SG_OVERLOAD intel_sub_group_shuffle(T, uint);         \
  T __SG_OVERLOAD intel_sub_group_shuffle_xor(T, uint);     \
  T __SG_OVERLOAD intel_sub_group_shuffle_down(T, T, uint); \
  T __SG_OVERLOAD intel_sub_group_shuffle_up(T, T, uint);
#define __SG_BROADCAST(T) T __SG_OVERLOAD intel_sub_group_broadcast(T, uint);
#define __SG_UP_TO_8(DECLARE, T) DECLARE(T) DECLARE(T##2) DECLARE(T##3) DECLARE(T##4) DECLARE(T##8)
#define __SG_VECTOR_SHUFFLES(T) __SG_UP_TO_8(__SG_SHUFFLES, T) __SG_SHUFFLES(T##16)
#define __SG_COMBINATIONS(T, NAME)                          \
  T __SG_OVERLOAD intel_sub_group_reduce_##NAME(T);         \
  T __SG_OVERLOAD intel_sub_group_scan_exclusive_##NAME(T); \
  T __SG_OVERLOAD intel_sub_group_scan_inclusive_##NAME(T);
#define __SG_NARROW(T)                                    \
  __SG_VECTOR_SHUFFLES(T) __SG_UP_TO_8(__SG_BROADCAST, T) \
  __SG_COMBINATIONS(T, add) __SG_COMBINATIONS(T, min) __SG_COMBINATIONS(T, max)

#ifdef __opencl_c_read_write_images
#define __SG_READ_WRITE(...) __VA_ARGS__
#else
#define __SG_READ_WRITE(...)
#endif
#define __SG_BLOCK(T, VECTOR, SUFFIX)                                                            \
  VECTOR __SG_OVERLOAD intel_sub_group_block_read##SUFFIX(const __global T*);                    \
  VECTOR __SG_OVERLOAD intel_sub_group_block_read##SUFFIX(__read_only image2d_t, int2);          \
  void __SG_OVERLOAD intel_sub_group_block_write##SUFFIX(__global T*, VECTOR);                   \
  void __SG_OVERLOAD intel_sub_group_block_write##SUFFIX(__write_only image2d_t, int2, VECTOR);  \
  void __SG_OVERLOAD intel_sub_group_block_write##SUFFIX(__read_only image2d_t, int2, VECTOR);   \
  __SG_READ_WRITE(                                                                               \
      VECTOR __SG_OVERLOAD intel_sub_group_block_read##SUFFIX(__read_write image2d_t, int2);     \
      void __SG_OVERLOAD intel_sub_group_block_write##SUFFIX(__read_write image2d_t, int2, VECTOR);)
#define __SG_BLOCKS(T, SUFFIX)                            \
  __SG_BLOCK(T, T, SUFFIX) __SG_BLOCK(T, T##2, SUFFIX##2) \
  __SG_BLOCK(T, T##4, SUFFIX##4) __SG_BLOCK(T, T##8, SUFFIX##8)
#define __SG_MEDIA_READ(V, SUFFIX, ACCESS) \
  V __SG_OVERLOAD intel_sub_group_media_block_read##SUFFIX(int2, int, int, ACCESS image2d_t);
#define __SG_MEDIA_WRITE(V, SUFFIX, ACCESS) \
  void __SG_OVERLOAD intel_sub_group_media_block_write##SUFFIX(int2, int, int, V, ACCESS image2d_t);
#define __SG_MEDIA_BLOCK(V, SUFFIX)                                                 \
  __SG_MEDIA_READ(V, SUFFIX, __read_only) __SG_MEDIA_WRITE(V, SUFFIX, __write_only) \
  __SG_MEDIA_WRITE(V, SUFFIX, __read_only)                                          \
  __SG_READ_WRITE(__SG_MEDIA_READ(V, SUFFIX, __read_write) __SG_MEDIA_WRITE(V, SUFFIX, __read_write))
#define __SG_MEDIA_BLOCKS(T, SUFFIX)                            \
  __SG_MEDIA_BLOCK(T, SUFFIX) __SG_MEDIA_BLOCK(T##2, SUFFIX##2) \
  __SG_MEDIA_BLOCK(T##4, SUFFIX##4) __SG_MEDIA_BLOCK(T##8, SUFFIX##8)

__SG_VECTOR_SHUFFLES(float) __SG_VECTOR_SHUFFLES(int) __SG_VECTOR_SHUFFLES(uint)
__SG_SHUFFLES(long) __SG_SHUFFLES(ulong) __SG_SHUFFLES(half)
#ifdef cl_khr_fp64
__SG_SHUFFLES(double)
#endif
__SG_NARROW(short) __SG_NARROW(ushort) __SG_NARROW(char) __SG_NARROW(uchar)
__SG_BLOCKS(uint, ) __SG_BLOCKS(uint, _ui) __SG_BLOCKS(ushort, _us)
__SG_BLOCKS(uchar, _uc) __SG_BLOCK(uchar, uchar16, _uc16) __SG_BLOCKS(ulong, _ul)
__SG_MEDIA_BLOCKS(uchar, _uc) __SG_MEDIA_BLOCK(uchar16, _uc16) __SG_MEDIA_BLOCKS(uint, _ui)
__SG_MEDIA_BLOCKS(ushort, _us) __SG_MEDIA_BLOCK(ushort16, _us16)

void __SG_OVERLOAD intel_work_group_barrier_arrive(cl_mem_fence_flags);
void __SG_OVERLOAD intel_work_group_barrier_wait(cl_mem_fence_flags);
#if __OPENCL_C_VERSION__ >= 200
void __SG_OVERLOAD intel_work_group_barrier_arrive(cl_mem_fence_flags, memory_scope);
void __SG_OVERLOAD intel_work_group_barrier_wait(cl_mem_fence_flags, memory_scope);
#endif
// clang-format on

#pragma OPENCL EXTENSION cl_khr_fp16 : disable
