// Tells a feature that another driver or a part does not offer from one that Cruller has lost.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include "conformance/harness/harness.h"

namespace cruller::conformance {

inline bool IsCruller() {
  return DeviceText(CL_DEVICE_VERSION).find("Cruller") != std::string::npos;
}

inline bool IsOneOf(std::initializer_list<const char*> platforms) {
  const std::string name = DeviceText(CL_DEVICE_NAME);
  return std::ranges::any_of(platforms,
                             [&](const char* each) { return name.find(each) != name.npos; });
}

inline bool HasFewAddressBits() { return IsOneOf({"Cherry View", "Elkhart Lake", "Jasper Lake"}); }

inline bool MustHave(const std::string& extension) {
  if (!IsCruller()) return false;
  if (extension == "cl_khr_fp64") return !IsOneOf({"Ice Lake", "Elkhart Lake", "Jasper Lake"});
  return extension != "cl_intel_unified_shared_memory" || !HasFewAddressBits();
}

inline bool HasDoubles() {
  const bool has_doubles = HasExtension("cl_khr_fp64");
  EXPECT_TRUE(has_doubles || !MustHave("cl_khr_fp64"));
  return has_doubles;
}

inline bool HasSharedMemory() {
  const bool has_shared_memory = DeviceValue<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) != 0;
  EXPECT_TRUE(!IsCruller() || has_shared_memory != HasFewAddressBits());
  return has_shared_memory;
}

}  // namespace cruller::conformance

// Without the extension, returns from the function: it fails if `MustHave`, and else is skipped.
#define REQUIRE_EXTENSION(name)                                                         \
  do {                                                                                  \
    if (::cruller::conformance::HasExtension(name)) break;                              \
    ASSERT_FALSE(::cruller::conformance::MustHave(name)) << "Cruller lacks " << (name); \
    GTEST_SKIP() << "The driver lacks " << (name);                                      \
  } while (false)
