// cl_khr_command_buffer and cl_khr_command_buffer_mutable_dispatch.
#include "conformance/extensions/command_buffer.h"

#include <gtest/gtest.h>

#include "conformance/harness/features.h"

namespace cruller::conformance {
namespace {

using Integers = std::vector<int>;
using Words = std::vector<uint32_t>;

class CommandBuffers : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_EXTENSION("cl_khr_command_buffer_mutable_dispatch"); }
};

// The order matters, there are more launches than one batch holds, and they need scratch memory.
TEST_F(CommandBuffers, RunTheirCommandsInOrderEachTime) {
  constexpr size_t kItems = 64;
  constexpr uint32_t kLaunches = 300;
  const Kernel mix = MakeKernel(BuildProgram(R"(
      kernel void mix_in(global uint* data, uint amount) {
        volatile uint held[40];
        held[amount % 40] = data[get_global_id(0)] * 3;
        data[get_global_id(0)] = held[amount % 40] + amount;
      })"),
                                "mix_in");
  const Memory data = MakeBuffer(Words(kItems, 1)), copy = MakeBuffer(kItems * 4);
  const CommandBuffer commands;
  for (uint32_t i = 0; i < kLaunches; ++i) {
    SetArguments(mix, data, i);
    commands.Launch(mix, {kItems});
  }
  const uint32_t zero = 0;
  CHECK_CL(commands.TryRecord("CopyBuffer", nullptr, data.get(), copy.get(), size_t{0}, size_t{0},
                              kItems * 4));
  CHECK_CL(commands.TryRecord("FillBuffer", nullptr, copy.get(), &zero, sizeof(zero), size_t{0},
                              sizeof(zero)));
  commands.Finalize();

  uint32_t value = 1;
  for (const int replays : {1, 1, 7, 2}) {
    for (int replay = 0; replay < replays; ++replay) {
      commands.Enqueue();
      for (uint32_t i = 0; i < kLaunches; ++i) value = value * 3 + i;
    }
    Words expected(kItems, value);
    expected[0] = 0;
    ASSERT_EQ(ReadBuffer<uint32_t>(copy, kItems), expected) << replays;
  }
}

TEST_F(CommandBuffers, AnUpdateLeavesEarlierSubmissionsAlone) {
  const Memory first = MakeBuffer(Integers(4)), second = MakeBuffer(Integers(4));
  const Kernel add = MakeAddKernel();
  SetArguments(add, first, 1);
  const CommandBuffer commands(
      TheQueue(), CL_COMMAND_BUFFER_MUTABLE_KHR | CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR);
  const cl_mutable_command_khr launch = commands.Launch(add, {4});
  commands.Finalize();
  const Event gate = MakeUserEvent();
  CHECK_CL(commands.TryEnqueue({gate}));

  const int amount = 5;
  const size_t offset = 1, size = 2;
  const cl_mutable_dispatch_arg_khr arguments[] = {{0, sizeof(cl_mem), second.list()},
                                                   {1, sizeof(amount), &amount}};
  CHECK_CL(commands.TryUpdate({{.command = launch,
                                .num_args = 2,
                                .arg_list = arguments,
                                .global_work_offset = &offset,
                                .global_work_size = &size}}));
  commands.Enqueue();
  CHECK_CL(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_EQ(ReadBuffer<int>(first, 4), (Integers{1, 1, 1, 1}));
  EXPECT_EQ(ReadBuffer<int>(second, 4), (Integers{0, 5, 5, 0}));
}

TEST_F(CommandBuffers, AFailedUpdateChangesNothing) {
  const Memory data = MakeBuffer(Integers(1));
  const Kernel add = MakeAddKernel();
  SetArguments(add, data, 1);
  const CommandBuffer commands(TheQueue(), CL_COMMAND_BUFFER_MUTABLE_KHR);
  const cl_mutable_command_khr launch = commands.Launch(add, {1});
  commands.Finalize();
  const int amount = 5;
  const cl_mutable_dispatch_arg_khr good = {1, sizeof(amount), &amount}, bad = {1, 2, &amount};
  EXPECT_EQ(commands.TryUpdate({{.command = launch, .num_args = 1, .arg_list = &good},
                                {.command = launch, .num_args = 1, .arg_list = &bad}}),
            CL_INVALID_ARG_SIZE);
  commands.Enqueue();
  EXPECT_EQ(ReadBuffer<int>(data, 1), Integers{1});
}

TEST_F(CommandBuffers, RunOnlyOnceFinalizedAndComplete) {
  const Memory data = MakeBuffer(Integers(1));
  const Kernel add = MakeAddKernel();
  CHECK_CL(clSetKernelArg(add, 0, sizeof(cl_mem), data.list()));
  const CommandBuffer commands(TheQueue(), CL_COMMAND_BUFFER_MUTABLE_KHR);
  const cl_mutable_command_khr launch = commands.Launch(add, {1});
  EXPECT_EQ(commands.TryEnqueue(), CL_INVALID_OPERATION);
  commands.Finalize();
  EXPECT_EQ(commands.TryRecord("BarrierWithWaitList", nullptr), CL_INVALID_OPERATION);
  EXPECT_EQ(commands.TryEnqueue(), CL_INVALID_OPERATION);
  const int amount = 5;
  const cl_mutable_dispatch_arg_khr argument = {1, sizeof(amount), &amount};
  CHECK_CL(commands.TryUpdate({{.command = launch, .num_args = 1, .arg_list = &argument}}));
  commands.Enqueue();
  EXPECT_EQ(ReadBuffer<int>(data, 1), Integers{5});
}

TEST_F(CommandBuffers, MayPrintEachTime) {
  const Kernel say =
      MakeKernel(BuildProgram(R"(kernel void say(global int* n) { printf("%d,", ++*n); })"), "say");
  const Memory count = MakeBuffer(Integers(1));
  SetArguments(say, count);
  const CommandBuffer commands;
  commands.Launch(say, {1});
  commands.Launch(say, {1});
  commands.Finalize();
  testing::internal::CaptureStdout();
  for (int i = 0; i < 3; ++i) commands.Enqueue();
  CHECK_CL(clFinish(TheQueue()));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "1,2,3,4,5,6,");
}

}  // namespace
}  // namespace cruller::conformance
