// How the CUDA device gathers launches that arrive faster than CUDA takes them.
#include <chrono>
#include <mutex>
#include <numeric>
#include <thread>
#include <vector>

#include "utests/driver/cuda/fixture.h"

namespace cruller::cuda {
namespace {

using std::chrono::microseconds;

class BurstTest : public DeviceTest {
 protected:
  BurstTest() { gpu_.tick = {}; }

  void TearDown() override {
    queue_.reset();
    executable_.reset();
    DeviceTest::TearDown();
  }

  // Each launch has one group more than the last.
  void Launch(int count) {
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(queue_->Record({.executable = executable_, .global_size = {++sent_, 1, 1}}).ok());
    }
  }

  size_t Started() {
    const std::lock_guard lock(gpu_.mutex);
    return gpu_.launches.size();
  }

  void Pass(microseconds time) {
    const std::lock_guard lock(gpu_.mutex);
    gpu_.time += time;
  }

  void ExpectAllInOrder() {
    const std::lock_guard lock(gpu_.mutex);
    std::vector<unsigned> started, expected(sent_);
    for (const FakeGpu::Launch& launch : gpu_.launches) started.push_back(launch.grid[0]);
    std::iota(expected.begin(), expected.end(), 1);
    EXPECT_EQ(started, expected);
  }

  std::shared_ptr<hal::Executable> executable_ = Load({});
  std::unique_ptr<hal::Queue> queue_ = device_->CreateQueue({}).value();
  uint64_t sent_ = 0;
};

TEST_F(BurstTest, StartsTheFirstAtOnceAndTheRestInFewCalls) {
  Launch(3);
  EXPECT_EQ(Started(), 3);
  Launch(500);
  ASSERT_TRUE(queue_->Submit().ok());
  ExpectAllInOrder();
  EXPECT_LT(gpu_.calls["cuLaunchKernel"] + gpu_.calls["cuGraphLaunch"], 30);
  EXPECT_LT(gpu_.calls["cuGraphCreate"], 7);
}

TEST_F(BurstTest, ChangesNothingInAChainThatRepeats) {
  for (int i = 0; i < 500; ++i) ASSERT_TRUE(queue_->Record({.executable = executable_}).ok());
  ASSERT_TRUE(queue_->Submit().ok());
  EXPECT_EQ(Started(), 500);
  EXPECT_EQ(gpu_.calls["cuGraphExecKernelNodeSetParams"], 0);
}

TEST_F(BurstTest, HoldsNothingOfASlowApplication) {
  for (int i = 0; i < 20; ++i) {
    Pass(microseconds(10));
    Launch(1);
    EXPECT_EQ(Started(), sent_);
  }
}

TEST_F(BurstTest, OutlastsAShortPauseButNotALongOne) {
  for (const auto& [pause, ends] : {std::pair{100, false}, {1000, true}}) {
    Launch(100);
    ASSERT_TRUE(queue_->Submit().ok());
    Pass(microseconds(pause));
    Launch(1);
    EXPECT_EQ(Started() == sent_, ends) << pause;
  }
}

TEST_F(BurstTest, HoldsNoKernelThatNeedsPrivateMemory) {
  Launch(40);
  ASSERT_LT(Started(), sent_);
  gpu_.private_bytes = 16;
  executable_ = Load({});
  Launch(1);
  ExpectAllInOrder();
}

TEST_F(BurstTest, StartsItsEndWithoutAnotherCall) {
  Launch(40);
  ASSERT_LT(Started(), sent_);
  Pass(microseconds(100));
  while (Started() < sent_) std::this_thread::yield();
  ExpectAllInOrder();
}

TEST_F(BurstTest, StartsWhatItHoldsBeforeAnotherKindOfCommand) {
  Launch(40);
  ASSERT_LT(Started(), sent_);
  ASSERT_TRUE(queue_->RecordTimestamp().ok());
  ExpectAllInOrder();
}

TEST_F(BurstTest, GoesOneByOneWithoutMemoryForAChain) {
  gpu_.results["cuGraphInstantiateWithFlags"] = Result::kOutOfMemory;
  Launch(100);
  ASSERT_TRUE(queue_->Submit().ok());
  ExpectAllInOrder();
}

TEST_F(BurstTest, AChainThatFailsToStartFailsItsSubmission) {
  gpu_.results["cuGraphLaunch"] = Result::kIllegalAddress;
  Launch(100);
  gpu_.results = {};
  EXPECT_TRUE(absl::IsAborted(queue_->Submit().status()));
  EXPECT_TRUE(queue_->Submit().ok());
}

TEST_F(BurstTest, KeepsAProgramLoadedWhileAChainNamesIt) {
  Launch(100);
  ASSERT_TRUE(queue_->Submit().value()->Wait().ok());
  executable_.reset();
  EXPECT_EQ(gpu_.calls["cuModuleUnload"], 0);
  queue_.reset();
  EXPECT_EQ(gpu_.calls["cuModuleUnload"], 1);
}

TEST_F(BurstTest, ASmallWriteJoinsItAsAKernel) {
  const hal::BufferRef buffer = {device_->Allocate(8, hal::Placement::kDevice).value()};
  ASSERT_TRUE(queue_->RecordUpdate(std::as_bytes(std::span("alone")), buffer).ok());
  Launch(10);
  ASSERT_TRUE(queue_->RecordUpdate(std::as_bytes(std::span("along")), buffer).ok());
  ASSERT_TRUE(queue_->Submit().ok());
  EXPECT_EQ(gpu_.calls["cuMemcpyHtoDAsync"], 1);
  EXPECT_EQ(Started(), 12);  // The first clears the buffer.
  EXPECT_STREQ(gpu_.last_pinned, "along");
}

}  // namespace
}  // namespace cruller::cuda
