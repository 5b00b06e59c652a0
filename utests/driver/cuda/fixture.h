// A CUDA device over a fake libcuda, which must have released all its objects by the test's end.
#pragma once

#include <memory>
#include <utility>

#include "driver/cuda/discovery.h"
#include "gtest/gtest.h"
#include "utests/driver/cuda/fake_gpu.h"

namespace cruller::cuda {

class DeviceTest : public testing::Test {
 protected:
  void TearDown() override {
    device_.reset();
    EXPECT_EQ(gpu_.context_depth, 0);
    for (const auto& [create, destroy] : {std::pair{"cuEventCreate", "cuEventDestroy"},
                                          {"cuMemHostAlloc", "cuMemFreeHost"},
                                          {"cuArray3DCreate", "cuArrayDestroy"},
                                          {"cuSurfObjectCreate", "cuSurfObjectDestroy"},
                                          {"cuTexObjectCreate", "cuTexObjectDestroy"},
                                          {"cuGraphCreate", "cuGraphDestroy"}}) {
      EXPECT_EQ(gpu_.calls[create], gpu_.calls[destroy]) << create;
    }
  }

  std::shared_ptr<hal::Executable> Load(const program::Kernel& kernel) {
    return device_
        ->Load(std::make_shared<program::Program>(
            program::Program{.target = program::Target::kPtx, .kernels = {kernel, kernel}}))
        .value();
  }

  // Submits a dispatch whose buffer nothing else owns.
  std::shared_ptr<hal::Fence> SubmitWithBuffer(hal::Queue& queue,
                                               std::weak_ptr<hal::Memory>& buffer) {
    const auto memory = device_->Allocate(64, hal::Placement::kDevice).value();
    buffer = memory;
    const hal::Argument argument = hal::BufferRef{memory};
    EXPECT_TRUE(queue.Record({.executable = Load({}), .arguments = {&argument, 1}}).ok());
    return queue.Submit().value();
  }

  FakeGpu gpu_;
  std::unique_ptr<hal::Device> device_ = std::move(Discover(gpu_.library).devices.at(0));
};

}  // namespace cruller::cuda
