// cl_khr_extended_bit_ops and cl_ext_float_atomics.
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

template <typename T>
void ExpectBitFields(const std::string& type) {
  SCOPED_TRACE(type);
  constexpr size_t kBits = 8 * sizeof(T), kCases = (kBits + 1) * (kBits + 1);
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void k(global T4* data) {
      const uint offset = get_global_id(1), count = get_global_id(0);
      if (offset + count > 8 * sizeof(T)) return;
      global T4* own = data + offset * get_global_size(0) + count;
      const T4 x = *own;
      *own = (T4)(bitfield_insert(x.xy, x.yx, offset, count).x, bitfield_extract_signed(x.x, offset, count),
                  bitfield_extract_unsigned(x, offset, count).x, bit_reverse(x.x));
    })",
                                                "-DT=" + type + " -DT4=" + type + "4"),
                                   "k");
  Random random;
  std::vector<T> data(4 * kCases);
  for (T& each : data) each = random.Next();
  const Memory buffer = MakeBuffer(data);
  SetArguments(kernel, buffer);
  Launch(kernel, {kBits + 1, kBits + 1});
  for (size_t offset = 0; offset <= kBits; ++offset) {
    for (size_t count = 0; offset + count <= kBits; ++count) {
      T* const own = &data[4 * (offset * (kBits + 1) + count)];
      const uint64_t x = own[0], y = own[1];
      std::fill_n(own, 4, 0);
      for (size_t bit = 0; bit < kBits; ++bit) {
        own[0] |= (bit - offset < count ? y >> (bit - offset) & 1 : x >> bit & 1) << bit;
        if (count != 0) own[1] |= (x >> (offset + std::min(bit, count - 1)) & 1) << bit;
        if (bit < count) own[2] |= (x >> (offset + bit) & 1) << bit;
        own[3] |= (x >> (kBits - 1 - bit) & 1) << bit;
      }
    }
  }
  EXPECT_EQ(ReadBuffer<T>(buffer, data.size()), data);
}

TEST(BitFields, MayBeAnywhereAndOfAnyLength) {
  REQUIRE_EXTENSION("cl_khr_extended_bit_ops");
  ExpectBitFields<uint8_t>("uchar");
  ExpectBitFields<uint16_t>("ushort");
  ExpectBitFields<uint32_t>("uint");
  ExpectBitFields<uint64_t>("ulong");
}

template <typename T>
void ExpectAtomics(const std::string& type) {
  SCOPED_TRACE(type);
  const Kernel kernel =
      MakeKernel(BuildProgram(R"(
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void k(global ATOMIC* out) {
      local ATOMIC sum;
      if (get_local_id(0) == 0) atomic_init(&sum, 0);
      barrier(CLK_LOCAL_MEM_FENCE);
      const T own = get_global_id(0) - (T)100.5;
      atomic_fetch_add_explicit(&sum, own, memory_order_relaxed, memory_scope_work_group);
      atomic_fetch_add(&out[1], atomic_fetch_sub(&out[2], (T)0.5));
      atomic_fetch_min(&out[3], own);
      atomic_fetch_max(&out[4], own);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (get_local_id(0) == 0) atomic_fetch_add(out, atomic_load(&sum));
    })",
                              "-cl-std=CL3.0 -DT=" + type + " -DATOMIC=atomic_" + type),
                 "k");
  const Memory out = MakeBuffer(std::vector<T>{1, 0, 128, 0, -1000});
  SetArguments(kernel, out);
  Launch(kernel, {256}, {64});
  EXPECT_EQ(ReadBuffer<T>(out, 5), (std::vector<T>{1 + 27 * 256, 64 * 257, 0, -100.5, 154.5}));
}

TEST(FloatAtomics, CombineInGlobalAndLocalMemory) {
  REQUIRE_EXTENSION("cl_ext_float_atomics");
  ExpectAtomics<float>("float");
  if (HasDoubles()) ExpectAtomics<double>("double");
}

TEST(FloatAtomics, KeepSubnormals) {
  REQUIRE_EXTENSION("cl_ext_float_atomics");
  constexpr float kLeast = std::numeric_limits<float>::denorm_min();
  const Kernel kernel = MakeKernel(BuildProgram(R"(
    kernel void add(global atomic_float* sums, global const float* terms) {
      atomic_fetch_add(sums + get_global_id(0), terms[get_global_id(0)]);
    })",
                                                "-cl-std=CL3.0"),
                                   "add");
  const Memory sums = MakeBuffer(std::vector{kLeast, kLeast, 0x1.8p-126f, kLeast});
  const Memory terms = MakeBuffer(std::vector{kLeast, 0.0f, -0x1p-126f, 0x1p-100f});
  SetArguments(kernel, sums, terms);
  Launch(kernel, {4});
  EXPECT_EQ(ReadBuffer<float>(sums, 4), (std::vector{2 * kLeast, kLeast, 0x1p-127f, 0x1p-100f}));
}

}  // namespace
}  // namespace cruller::conformance
