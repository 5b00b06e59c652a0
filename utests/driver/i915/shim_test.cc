// The shipped driver on the shim, with each failure that the shim can stage.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <string>

namespace cruller::i915 {
namespace {

using testing::AnyOf;

constexpr char kKabyLake[] = "Intel HD Graphics 620 (Kaby Lake): ";

// What `shim_client` prints, with `variables` set. It must exit normally.
std::string RunClient(const std::string& variables) {
  const std::string command =
      "LD_PRELOAD=./simulator/libi915_shim.so OCL_ICD_VENDORS=./driver/libcruller.so "
      "CRULLER_DEVICES=i915 CRULLER_SIM_STRICT=1 CRULLER_SIM_PCI_ID= " +
      variables + " utests/driver/i915/shim_client";
  std::FILE* const pipe = popen(command.c_str(), "r");
  std::string output(256, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  EXPECT_EQ(pclose(pipe), 0) << variables;
  return output;
}

// The two attempts' outcomes.
std::string Inject(const std::string& failure) {
  const std::string output = RunClient("CRULLER_SIM_INJECT=" + failure);
  return output.starts_with(kKabyLake) ? output.substr(sizeof kKabyLake - 1) : output;
}

TEST(Shim, TheGpuIsFoundWithoutBeingAskedFor) {
  EXPECT_EQ(RunClient("CRULLER_DEVICES="), std::string(kKabyLake) + "ok, ok");
}

TEST(Shim, OldKernelWithoutASharedCache) {
  EXPECT_EQ(RunClient("CRULLER_SIM_PCI_ID=0x3185 CRULLER_SIM_LINUX=4.9"),
            "Intel UHD Graphics 600 (Gemini Lake): ok, ok");
}

TEST(Shim, InterruptedCallsAreRepeated) { EXPECT_EQ(Inject("interrupts"), "ok, ok"); }

TEST(Shim, HostMemoryIsStagedWithoutUserptr) { EXPECT_EQ(Inject("no-userptr"), "ok, ok"); }

TEST(Shim, MissingNodeGivesNoDevice) { EXPECT_EQ(Inject("missing-node"), "no device"); }

TEST(Shim, UnreadableNodeGivesNoDeviceAndNoFallBack) {
  EXPECT_EQ(Inject("unreadable-node"), "no device");
  EXPECT_EQ(RunClient("CRULLER_DEVICES= CRULLER_SIM_INJECT=unreadable-node"), "no device");
}

// CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY and
// CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.
const auto kFailsOnce = AnyOf("-4, ok", "-5, ok", "-6, ok", "-14, ok");

TEST(Shim, HangFailsItsCommandAndNoLaterOne) {
  EXPECT_THAT(Inject("hang=1"), kFailsOnce);
  EXPECT_THAT(Inject("hang=2"), kFailsOnce);
}

TEST(Shim, EachLackOfMemoryIsAnErrorOrIsWorkedAround) {
  int errors = 0;
  for (int call = 1; call <= 24; ++call) {
    const std::string outcome = Inject("enomem=" + std::to_string(call));
    EXPECT_THAT(outcome, AnyOf(kFailsOnce, "ok, ok", "ok, -4", "ok, -5", "ok, -6", "ok, -14"))
        << call;
    errors += outcome != "ok, ok";
  }
  EXPECT_GE(errors, 5);
}

}  // namespace
}  // namespace cruller::i915
