// Buffers whose sizes and offsets need more than 31 or 32 bits.
#include <gtest/gtest.h>

#include <algorithm>

#include "conformance/api/helpers.h"

namespace cruller::conformance {
namespace {

bool CanAllocate(size_t size_bytes) {
  return DeviceValue<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= size_bytes;
}

TEST(LargeBuffers, AFillOfTwoGibibytesReachesEveryByte) {
  constexpr size_t kSize = size_t{1} << 31, kPart = 16 << 20;
  if (!CanAllocate(kSize)) GTEST_SKIP() << "too little memory";
  const Memory buffer = MakeBuffer(kSize);
  const uint8_t pattern = 0xA5;
  CHECK_CL(clEnqueueFillBuffer(TheQueue(), buffer, &pattern, 1, 0, kSize, NO_EVENTS));
  const Bytes want(kPart, pattern);
  Bytes got(kPart);
  for (size_t at = 0; at < kSize; at += kPart) {
    CHECK_CL(clEnqueueReadBuffer(TheQueue(), buffer, CL_TRUE, at, kPart, &got[0], NO_EVENTS));
    ASSERT_TRUE(got == want) << "in the part at " << at;
  }
}

TEST(LargeBuffers, KernelsCopiesAndMapsReachTheEndOfFiveGibibytes) {
  constexpr size_t kSize = size_t{5} << 30, kLast = kSize / 4 - 1;
  if (!CanAllocate(kSize)) GTEST_SKIP() << "too little memory";
  const Memory buffer = MakeBuffer(kSize);
  Store(TheQueue(), buffer, kLast, 40);
  Store(TheQueue(), buffer, kLast % (size_t{1} << 30), 7);  // Where 32-bit offsets would land.
  const Kernel add = MakeAddKernel();
  SetArguments(add, buffer, 2);
  Launch(add, {1}, {1}, {kLast});
  CHECK_CL(clEnqueueCopyBuffer(TheQueue(), buffer, buffer, 4 * kLast, 0, 4, NO_EVENTS));
  EXPECT_EQ(ReadBuffer<int>(buffer, 1)[0], 42);
  void* const mapped =
      Create(clEnqueueMapBuffer, TheQueue(), buffer, CL_TRUE, CL_MAP_READ, 4 * kLast, 4, NO_EVENTS);
  EXPECT_EQ(*static_cast<int*>(mapped), 42);
  CHECK_CL(clEnqueueUnmapMemObject(TheQueue(), buffer, mapped, NO_EVENTS));
}

}  // namespace
}  // namespace cruller::conformance
