// Macros that define a built-in function for each type. This file is OpenCL C.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))

// The library is OpenCL C 1.2, which has no word for this.
#define GENERIC __attribute__((address_space(4)))

// A queue_t, clk_event_t or reserve_id_t. A private pointer may have only 32 bits.
typedef private void* Handle;
#define NUMBER_OF(handle) ((uint)(ulong)(handle))
#define HANDLE_OF(number) ((Handle)(long)(int)(number))
#define NULL_HANDLE UINT_MAX

// clang-format off
#define FOR_EACH_INTEGER(DEFINE) \
  DEFINE(char) DEFINE(uchar) DEFINE(short) DEFINE(ushort) \
  DEFINE(int) DEFINE(uint) DEFINE(long) DEFINE(ulong)

#define FOR_EACH_FLOAT(DEFINE) DEFINE(half) DEFINE(float) DEFINE(double)

#define FOR_EACH_WIDTH(DEFINE, T) \
  DEFINE(T) DEFINE(T##2) DEFINE(T##3) DEFINE(T##4) DEFINE(T##8) DEFINE(T##16)
// clang-format on
