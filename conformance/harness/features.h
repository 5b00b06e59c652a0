// Tells a feature that another driver does not offer from one that Cruller has lost.
#pragma once

#include <gtest/gtest.h>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

inline bool IsCruller() {
  return DeviceText(CL_DEVICE_VERSION).find("Cruller") != std::string::npos;
}

}  // namespace cruller::conformance

// Without the extension, returns from the function: Cruller fails, and another driver is skipped.
#define REQUIRE_EXTENSION(name)                                                      \
  do {                                                                               \
    if (::cruller::conformance::HasExtension(name)) break;                           \
    ASSERT_FALSE(::cruller::conformance::IsCruller()) << "Cruller lacks " << (name); \
    GTEST_SKIP() << "The driver lacks " << (name);                                   \
  } while (false)
