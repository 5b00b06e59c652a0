// cl_ext_buffer_device_address.
#include <CL/cl_ext_newer.h>
#include <gtest/gtest.h>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

using Integers = std::vector<int>;

class DeviceAddresses : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_EXTENSION("cl_ext_buffer_device_address"); }

  static Memory MakeAddressed(Integers data) {
    const cl_mem_properties properties[] = {CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE, 0};
    return Memory(Create(clCreateBufferWithProperties, TheContext(), properties,
                         CL_MEM_COPY_HOST_PTR, data.size() * sizeof(int), data.data()));
  }
  static cl_ulong AddressOf(cl_mem buffer) {
    return Query<cl_ulong>(clGetMemObjectInfo, buffer, CL_MEM_DEVICE_ADDRESS_EXT);
  }
  static cl_int SetPointer(cl_kernel kernel, cl_uint index, cl_ulong address) {
    return Extension<cl_int(cl_kernel, cl_uint, cl_ulong)>("clSetKernelArgDevicePointerEXT")(
        kernel, index, address);
  }
};

TEST_F(DeviceAddresses, ServeAsArgumentsAndAsStoredPointers) {
  const Memory source = MakeAddressed({1, 2, 3}), target = MakeAddressed({0, 0});
  const Memory list = MakeBuffer(std::vector<cl_ulong>{AddressOf(target) + sizeof(int), 0});
  const Kernel kernel = MakeKernel(BuildProgram(R"(
      kernel void run(global int* unfollowed, global int* from, global ulong* list) {
        *(global int*)list[0] = *from;
        list[1] = (ulong)unfollowed;
      })"),
                                   "run");
  CHECK_CL(SetPointer(kernel, 0, 0x1230));
  CHECK_CL(SetPointer(kernel, 1, AddressOf(source) + 2 * sizeof(int)));
  CHECK_CL(clSetKernelArg(kernel, 2, sizeof(cl_mem), list.list()));
  Launch(kernel, {1});
  EXPECT_EQ(ReadBuffer<int>(target, 2), (Integers{0, 3}));
  EXPECT_EQ(ReadBuffer<cl_ulong>(list, 2)[1], 0x1230);
}

TEST_F(DeviceAddresses, AreOnlyOfBuffersThatAskedAndTheirParts) {
  const Memory whole = MakeAddressed(Integers(1024)), plain = MakeBuffer(4);
  const cl_buffer_region region = {1024, 16};
  const Memory part(Create(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region));
  EXPECT_EQ(AddressOf(part), AddressOf(whole) + region.origin);
  EXPECT_EQ(clGetMemObjectInfo(plain, CL_MEM_DEVICE_ADDRESS_EXT, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_EQ(SetPointer(MakeAddKernel(), 1, 0), CL_INVALID_ARG_INDEX);
}

}  // namespace
}  // namespace cruller::conformance
