// Makes `operator new` fail on demand, in every thread and library of the program that links it.
#pragma once

#include <CL/cl.h>

#include <cstdint>

// Returns the first error. Nothing in a scenario allocates but the driver.
#define TRY(...) \
  if (const cl_int code = (__VA_ARGS__); code != CL_SUCCESS) return code
#define TRY_CREATE(Type, name, function, ...)           \
  cl_int name##_code = CL_SUCCESS;                      \
  const Type name(function(__VA_ARGS__, &name##_code)); \
  TRY(name##_code)

namespace cruller::conformance {

inline constexpr cl_int kWrongResult = 1;

// Fails the allocation with this number, counted from 1. If the shortage lasts, so do all after it.
void BeginShortage(int64_t allocation, bool lasts);

// Returns whether any allocation failed.
bool EndShortage();

bool IsLackOfMemory(cl_int code);

}  // namespace cruller::conformance
