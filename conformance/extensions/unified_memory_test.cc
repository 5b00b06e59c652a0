// cl_intel_unified_shared_memory.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <memory>
#include <numeric>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

constexpr size_t kCount = 1000, kBytes = kCount * sizeof(int);

using Integers = std::vector<int>;
using Allocation = std::shared_ptr<int>;

class UnifiedMemory : public testing::TestWithParam<cl_unified_shared_memory_type_intel> {
 protected:
  void SetUp() override {
    REQUIRE_EXTENSION("cl_intel_unified_shared_memory");
    if (GetParam() == CL_MEM_TYPE_SHARED_INTEL &&
        !DeviceValue<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY)) {
      cl_int code = CL_SUCCESS;
      ASSERT_EQ(TryAllocate(kBytes, 0, &code), nullptr);
      ASSERT_EQ(code, CL_INVALID_OPERATION);
      GTEST_SKIP() << "A GPU with memory of its own has no shared allocations";
    }
  }

  static void* TryAllocate(size_t size_bytes, cl_uint alignment, cl_int* code) {
    if (GetParam() == CL_MEM_TYPE_HOST_INTEL) {
      return EXTENSION_FUNCTION(clHostMemAllocINTEL)(TheContext(), nullptr, size_bytes, alignment,
                                                     code);
    }
    const auto allocate = GetParam() == CL_MEM_TYPE_DEVICE_INTEL
                              ? EXTENSION_FUNCTION(clDeviceMemAllocINTEL)
                              : EXTENSION_FUNCTION(clSharedMemAllocINTEL);
    return allocate(TheContext(), TheDevice(), nullptr, size_bytes, alignment, code);
  }

  static Allocation Allocate() {
    return {static_cast<int*>(Create(TryAllocate, kBytes, 128)), [](int* start) {
              EXPECT_EQ(EXTENSION_FUNCTION(clMemBlockingFreeINTEL)(TheContext(), start),
                        CL_SUCCESS);
            }};
  }

  static void Copy(void* to, const void* from, size_t size_bytes = kBytes) {
    CHECK_CL(EXTENSION_FUNCTION(clEnqueueMemcpyINTEL)(TheQueue(), CL_TRUE, to, from, size_bytes,
                                                      NO_EVENTS));
  }

  static Integers Read(const Allocation& allocation) {
    Integers values(kCount);
    Copy(values.data(), allocation.get());
    return values;
  }

  template <typename T>
  static T Info(const void* address, cl_mem_info_intel name) {
    return Query<T>(EXTENSION_FUNCTION(clGetMemAllocInfoINTEL), TheContext(), address, name);
  }
};

TEST_P(UnifiedMemory, IsFilledCopiedAndUsedFromAnyOffset) {
  const Allocation first = Allocate(), second = Allocate();
  Integers model(kCount);
  std::iota(model.begin(), model.end(), 0);
  Copy(first.get(), model.data());
  const int pattern = -7;
  CHECK_CL(EXTENSION_FUNCTION(clEnqueueMemFillINTEL)(TheQueue(), first.get() + 3, &pattern,
                                                     sizeof(pattern), 5 * sizeof(int), NO_EVENTS));
  std::fill_n(model.begin() + 3, 5, pattern);

  const Kernel add = MakeAddKernel();
  const int amount = 100;
  CHECK_CL(EXTENSION_FUNCTION(clSetKernelArgMemPointerINTEL)(add, 0, first.get() + 6));
  CHECK_CL(clSetKernelArg(add, 1, sizeof(amount), &amount));
  Launch(add, {20});
  for (size_t i = 6; i < 26; ++i) model[i] += amount;
  Copy(second.get(), first.get());
  EXPECT_EQ(Read(second), model);
}

TEST_P(UnifiedMemory, IsReachedThroughStoredPointers) {
  const Allocation list = Allocate(), target = Allocate();
  const Integers zeros(kCount);
  Copy(target.get(), zeros.data());
  const int* const pointer = target.get() + 2;
  Copy(list.get(), &pointer, sizeof(pointer));
  const Kernel follow = MakeKernel(
      BuildProgram("kernel void follow(global ulong* list) { *(global int*)*list = 42; }"),
      "follow");
  CHECK_CL(EXTENSION_FUNCTION(clSetKernelArgMemPointerINTEL)(follow, 0, list.get()));
  const cl_bool yes = CL_TRUE;
  for (const cl_kernel_exec_info name : {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL}) {
    CHECK_CL(clSetKernelExecInfo(follow, name, sizeof(yes), &yes));
  }
  Launch(follow, {1});
  EXPECT_EQ(Read(target)[2], 42);
}

TEST_P(UnifiedMemory, TheHostUsesAllButDeviceAllocationsWithNoMap) {
  const Allocation data = Allocate();
  if (GetParam() == CL_MEM_TYPE_DEVICE_INTEL) {
    EXPECT_EQ(Info<cl_device_id>(data.get(), CL_MEM_ALLOC_DEVICE_INTEL), TheDevice());
    return;
  }
  const Kernel add = MakeAddKernel();
  const int amount = 3;
  CHECK_CL(EXTENSION_FUNCTION(clSetKernelArgMemPointerINTEL)(add, 0, data.get()));
  CHECK_CL(clSetKernelArg(add, 1, sizeof(amount), &amount));
  for (const int start : {10, 20}) {
    std::fill_n(data.get(), kCount, start);
    Launch(add, {kCount});
    CHECK_CL(clFinish(TheQueue()));
    EXPECT_EQ(Integers(data.get(), data.get() + kCount), Integers(kCount, start + amount));
  }
}

TEST_P(UnifiedMemory, DescribesItselfFromAnyAddressInside) {
  const Allocation data = Allocate();
  const int* const inside = data.get() + kCount - 1;
  EXPECT_EQ(reinterpret_cast<uintptr_t>(data.get()) % 128, 0);
  EXPECT_EQ(Info<cl_uint>(inside, CL_MEM_ALLOC_TYPE_INTEL), GetParam());
  EXPECT_EQ(Info<void*>(inside, CL_MEM_ALLOC_BASE_PTR_INTEL), data.get());
  EXPECT_EQ(Info<size_t>(inside, CL_MEM_ALLOC_SIZE_INTEL), kBytes);
  EXPECT_EQ(Info<cl_uint>(&data, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
  EXPECT_EQ(Info<void*>(&data, CL_MEM_ALLOC_BASE_PTR_INTEL), nullptr);
}

TEST_P(UnifiedMemory, RefusesASizeOfZero) {
  EXPECT_EQ(CreationError(TryAllocate, 0, 0), CL_INVALID_BUFFER_SIZE);
}

TEST_P(UnifiedMemory, RefusesHugeSizesAndForeignPointers) {
  EXPECT_EQ(CreationError(TryAllocate, SIZE_MAX / 2, 0), CL_INVALID_BUFFER_SIZE);
  int own = 0;
  EXPECT_EQ(EXTENSION_FUNCTION(clMemFreeINTEL)(TheContext(), &own), CL_INVALID_VALUE);
  EXPECT_EQ(EXTENSION_FUNCTION(clMemFreeINTEL)(TheContext(), nullptr), CL_SUCCESS);
}

INSTANTIATE_TEST_SUITE_P(, UnifiedMemory,
                         testing::Values(CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL,
                                         CL_MEM_TYPE_SHARED_INTEL),
                         [](const auto& type) {
                           return (std::array{"host", "device", "shared"})[type.index];
                         });

}  // namespace
}  // namespace cruller::conformance
