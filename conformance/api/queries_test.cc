// The platform's extensions, a device's identity, and the suggested group size.
#include <CL/cl_ext.h>
#include <gtest/gtest.h>

#include <iterator>
#include <set>
#include <sstream>

#include "conformance/api/helpers.h"
#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

using Uuid = std::array<cl_uchar, CL_UUID_SIZE_KHR>;

template <typename Function, typename Object>
std::set<std::string> QueryWords(Function function, Object object, cl_uint name) {
  std::istringstream text(Query<std::array<char, 8192>>(function, object, name).data());
  return {std::istream_iterator<std::string>(text), {}};
}

TEST(Platform, ListsTheExtensionsThatAllItsDevicesHave) {
  std::set<std::string> common = QueryWords(clGetDeviceInfo, TheDevice(), CL_DEVICE_EXTENSIONS);
  for (const cl_device_id device : AllDevices()) {
    if (Query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM) != ThePlatform())
      continue;
    const std::set<std::string> own = QueryWords(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS);
    std::erase_if(common, [&](const std::string& name) { return !own.contains(name); });
  }
  EXPECT_EQ(QueryWords(clGetPlatformInfo, ThePlatform(), CL_PLATFORM_EXTENSIONS), common);
}

TEST(Identity, TheDeviceAndTheDriverHaveUuids) {
  REQUIRE_EXTENSION("cl_khr_device_uuid");
  EXPECT_NE(DeviceValue<Uuid>(CL_DEVICE_UUID_KHR), Uuid());
  EXPECT_NE(DeviceValue<Uuid>(CL_DRIVER_UUID_KHR), Uuid());
  EXPECT_NE(DeviceValue<Uuid>(CL_DRIVER_UUID_KHR), DeviceValue<Uuid>(CL_DEVICE_UUID_KHR));
  EXPECT_FALSE(DeviceValue<cl_bool>(CL_DEVICE_LUID_VALID_KHR));  // Only Windows has them.
}

TEST(Identity, TheDeviceHasAPciAddress) {
  REQUIRE_EXTENSION("cl_khr_pci_bus_info");
  const auto at = DeviceValue<cl_device_pci_bus_info_khr>(CL_DEVICE_PCI_BUS_INFO_KHR);
  EXPECT_NE(at.pci_domain | at.pci_bus | at.pci_device, 0);  // That is the host bridge.
  EXPECT_LT(at.pci_bus, 256);
  EXPECT_LT(at.pci_device, 32);
  EXPECT_LT(at.pci_function, 8);
}

class SuggestedSize : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_EXTENSION("cl_khr_suggested_local_work_size"); }

  const decltype(&clGetKernelSuggestedLocalWorkSizeKHR) suggest_ =
      EXTENSION_FUNCTION(clGetKernelSuggestedLocalWorkSizeKHR);
};

TEST_F(SuggestedSize, IsWhatALaunchWithoutOneUses) {
  const Program program = BuildProgram(R"(
      void note(global ulong* out) {
        if (get_global_id(0) + get_global_id(1) + get_global_id(2) > 0) return;
        for (int i = 0; i < 3; ++i) out[i] = get_local_size(i);
      }
      kernel void any_size(global ulong* out) { note(out); }
      __attribute__((reqd_work_group_size(3, 1, 1))) kernel void fixed(global ulong* out) { note(out); })");
  const Memory out = MakeBuffer(3 * sizeof(size_t));
  for (const char* name : {"any_size", "fixed"}) {
    const Kernel kernel = MakeKernel(program, name);
    SetArguments(kernel, out);
    for (const std::vector<size_t>& size :
         std::vector<std::vector<size_t>>{{3}, {3072}, {3 * 1009}, {96, 50}, {6, 7, 64}}) {
      std::vector<size_t> suggested(3, 1);
      CHECK_CL(suggest_(TheQueue(), kernel, size.size(), nullptr, size.data(), suggested.data()));
      Launch(kernel, size);
      EXPECT_EQ(ReadBuffer<size_t>(out, 3), suggested) << name << " " << size[0];
    }
  }
}

TEST_F(SuggestedSize, HasTheErrorsOfALaunch) {
  const Kernel add = MakeAddKernel();
  const Memory buffer = MakeBuffer(4);
  const size_t size = 8, zero = 0, far = SIZE_MAX;
  size_t answer = 0;
  EXPECT_EQ(suggest_(TheQueue(), add, 1, nullptr, &size, &answer), CL_INVALID_KERNEL_ARGS);
  SetArguments(add, buffer, 1);
  EXPECT_EQ(suggest_(nullptr, add, 1, nullptr, &size, &answer), CL_INVALID_COMMAND_QUEUE);
  EXPECT_EQ(suggest_(TheQueue(), add, 4, nullptr, &size, &answer), CL_INVALID_WORK_DIMENSION);
  EXPECT_EQ(suggest_(TheQueue(), add, 1, &far, &size, &answer), CL_INVALID_GLOBAL_OFFSET);
  EXPECT_EQ(suggest_(TheQueue(), add, 1, nullptr, &zero, &answer), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(suggest_(TheQueue(), add, 1, nullptr, nullptr, &answer), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_EQ(suggest_(TheQueue(), add, 1, nullptr, &size, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(answer, 0);
}

TEST(Queries, AllDevicesAreFoundThroughAnIntOrAMask) {
  const auto count = [](cl_device_type type) {
    cl_uint found = 0;
    CHECK_CL(clGetDeviceIDs(ThePlatform(), type, 0, nullptr, &found));
    EXPECT_NE(Context(Create(clCreateContextFromType, nullptr, type, nullptr, nullptr)).get(),
              nullptr);
    return found;
  };
  const cl_uint all = count(CL_DEVICE_TYPE_ALL);
  EXPECT_EQ(count(static_cast<int>(CL_DEVICE_TYPE_ALL)), all);
  EXPECT_EQ(count(CL_DEVICE_TYPE_ALL & ~CL_DEVICE_TYPE_ACCELERATOR), all);
  EXPECT_EQ(clGetDeviceIDs(ThePlatform(), 1 << 20, 0, nullptr, std::array<cl_uint, 1>().data()),
            CL_INVALID_DEVICE_TYPE);
}

}  // namespace
}  // namespace cruller::conformance
