// The fixture of tests that only an NVIDIA GPU runs.
#pragma once

#include <gtest/gtest.h>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

class Nvidia : public testing::Test {
 protected:
  void SetUp() override {
    constexpr cl_uint kVendorId = 0x10DE;
    if (DeviceValue<cl_uint>(CL_DEVICE_VENDOR_ID) != kVendorId) GTEST_SKIP() << "not an NVIDIA GPU";
  }
};

}  // namespace cruller::conformance
