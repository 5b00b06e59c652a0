// The CUDA device over a fake libcuda: discovery, lifetimes, caching and failures.
#include <memory>
#include <vector>

#include "absl/strings/match.h"
#include "backend/program/ptx_notes.h"
#include "backend/program/slots.h"
#include "driver/cuda/discovery.h"
#include "gtest/gtest.h"
#include "utests/driver/cuda/fixture.h"

namespace cruller::cuda {
namespace {

using program::Geometry;
using program::SlotKind;

constexpr program::ImageFormat kRgba32 = {program::ChannelOrder::kRgba,
                                          program::ChannelType::kFloat};

TEST(DiscoveryTest, ListsEveryGpuWithoutCreatingAContext) {
  FakeGpu gpu;
  gpu.device_count = 3;
  const hal::Discovery found = Discover(gpu.library);
  EXPECT_EQ(found.devices.size(), 3);
  EXPECT_TRUE(found.problems.empty());
  EXPECT_EQ(gpu.calls["cuCtxCreate"], 0);
}

TEST(DiscoveryTest, NoGpuIsNoProblem) {
  FakeGpu gpu;
  gpu.results["cuInit"] = Result::kNoDevice;
  const hal::Discovery found = Discover(gpu.library);
  EXPECT_TRUE(found.devices.empty());
  EXPECT_TRUE(found.problems.empty());
}

TEST(DiscoveryTest, AGpuThatCannotBeUsedHasAReason) {
  FakeGpu gpu;
  const auto expect_problem = [&](const char* text) {
    const hal::Discovery found = Discover(gpu.library);
    EXPECT_TRUE(found.devices.empty());
    ASSERT_EQ(found.problems.size(), 1);
    EXPECT_TRUE(absl::StrContains(found.problems[0], text)) << found.problems[0];
  };
  gpu.attributes[DeviceAttribute::kComputeMode] = kComputeModeProhibited;
  expect_problem("prohibited");
  gpu.attributes[DeviceAttribute::kComputeCapabilityMajor] = 3;
  expect_problem("capability 3.0");
  gpu.results["cuInit"] = Result::kOutOfMemory;
  expect_problem("cuInit: injected");
}

TEST_F(DeviceTest, RecoversFromExhaustion) {
  for (const char* function : {"cuCtxCreate", "cuMemAlloc"}) {
    gpu_.results = {{function, Result::kOutOfMemory}};
    EXPECT_TRUE(absl::IsResourceExhausted(device_->Allocate(1, hal::Placement::kDevice).status()));
  }
  gpu_.results = {};
  EXPECT_TRUE(device_->Allocate(1, hal::Placement::kDevice).ok());
  EXPECT_TRUE(
      absl::IsResourceExhausted(device_->Allocate(UINT64_MAX, hal::Placement::kDevice).status()));
}

TEST_F(DeviceTest, ReusesReleasedMemoryOfASimilarSize) {
  const auto address = [&](uint64_t size_bytes) {
    return device_->Allocate(size_bytes, hal::Placement::kDevice).value()->device_address();
  };
  const uint64_t first = address(1'000'000);
  EXPECT_EQ(address(950'000), first);
  EXPECT_NE(address(1'100'000), first);
  EXPECT_NE(address(1000), first);
  const auto held = device_->Allocate(1'000'000, hal::Placement::kDevice).value();
  EXPECT_NE(address(1'000'000), held->device_address());
  EXPECT_EQ(gpu_.calls["cuMemFree"] + gpu_.calls["cuStreamSynchronize"], 0);
}

TEST_F(DeviceTest, KeepsOnlyAShareOfTheMemoryAndGivesThatUpWhenMemoryRunsOut) {
  std::vector<std::shared_ptr<hal::Memory>> held(10);
  for (auto& memory : held) {
    memory = device_->Allocate(FakeGpu::kMemoryBytes / 64, hal::Placement::kDevice).value();
  }
  held.clear();
  EXPECT_EQ(gpu_.calls["cuMemFree"], 6);
  gpu_.results["cuMemAlloc"] = Result::kOutOfMemory;
  EXPECT_FALSE(device_->Allocate(1, hal::Placement::kDevice).ok());
  EXPECT_EQ(gpu_.calls["cuMemFree"], 10);
}

TEST_F(DeviceTest, ClearsMemoryInTheFirstQueueToUseItAndMakesOthersWaitUntilThatHasFinished) {
  const hal::Argument buffer =
      hal::BufferRef{device_->Allocate(4097, hal::Placement::kDevice).value()};
  const auto first = device_->CreateQueue({}).value(), second = device_->CreateQueue({}).value();
  size_t records = 0;
  const auto record = [&](hal::Queue& queue) {
    ASSERT_TRUE(queue.Record({.executable = Load({}), .arguments = {&buffer, 1}}).ok());
    EXPECT_EQ(gpu_.launches.size(), 1 + ++records);
  };
  record(*first);
  EXPECT_EQ(gpu_.launches[0].grid, (std::array<unsigned, 3>{2, 1, 1}));  // Of 4 KiB each.
  record(*first);
  EXPECT_EQ(gpu_.calls["cuStreamWaitEvent"], 0);
  record(*second);
  EXPECT_EQ(gpu_.calls["cuStreamWaitEvent"], 1);
  ASSERT_TRUE(first->Submit().value()->Wait().ok());
  record(*second);
  EXPECT_EQ(gpu_.calls["cuStreamWaitEvent"], 1);
}

TEST_F(DeviceTest, ImportsOnlyWhatLiesInItsOwnPinnedMemory) {
  auto pinned = device_->Allocate(100, hal::Placement::kStaging).value();
  std::byte* const start = pinned->host_pointer();
  EXPECT_EQ(device_->Import({start + 7, 93}, false).value()->device_address(),
            pinned->device_address() + 7);
  EXPECT_FALSE(device_->Import({start + 7, 94}, false).ok());
  start[99] = std::byte{1};
  pinned = nullptr;
  EXPECT_FALSE(device_->Import({start, 1}, false).ok());
  pinned = device_->Allocate(100, hal::Placement::kHost).value();
  EXPECT_EQ(pinned->host_pointer(), start);
  EXPECT_EQ(start[99], std::byte{0});
}

TEST_F(DeviceTest, TriesInlinePtxAgainForTheGpuItselfAndReportsWhatIsWrongWithIt) {
  const std::string notes(program::kPtxNoteInlineAssembly);
  gpu_.results["cuModuleLoadDataEx"] = Result::kInvalidPtx;
  const absl::Status status =
      device_
          ->Load(std::make_shared<program::Program>(program::Program{
              .target = program::Target::kPtx,
              .kernels = {{.code = notes + "\n.version 6.0\n.target sm_35\n.address_size 64"}}}))
          .status();
  ASSERT_EQ(gpu_.modules.size(), 2);
  EXPECT_EQ(gpu_.modules[1], notes + "\n.version 8.7\n.target sm_50\n.address_size 64");
  EXPECT_TRUE(absl::StrContains(status.message(), FakeGpu::kCompilerError)) << status;
}

TEST_F(DeviceTest, ClearsAllOfANewImageOnce) {
  for (const hal::Size3 extent : {hal::Size3{4099, 300, 3}, {33, 65, 2000}}) {
    gpu_.launches.clear();
    const hal::Argument image = device_->CreateImage({Geometry::k3d, kRgba32, extent}).value();
    const auto queue = device_->CreateQueue({}).value();
    for (int use = 0; use < 2; ++use) {
      ASSERT_TRUE(queue->Record({.executable = Load({}), .arguments = {&image, 1}}).ok());
    }
    uint64_t tiles = 0;  // Of 16 by 16 texels.
    for (const auto& launch : std::span(gpu_.launches).first(gpu_.launches.size() - 2)) {
      tiles += launch.grid[0] * launch.grid[1] * launch.grid[2];
    }
    EXPECT_EQ(tiles, (extent[0] + 15) / 16 * ((extent[1] + 15) / 16) * extent[2]);
  }
}

TEST_F(DeviceTest, LoadsOnlyTheKernelsThatRunAndEachOnce) {
  const auto executable = Load({});
  const auto queue = device_->CreateQueue({}).value();
  EXPECT_EQ(gpu_.calls["cuModuleLoadDataEx"], 0);
  ASSERT_TRUE(queue->Record({.executable = executable}).ok());
  ASSERT_TRUE(executable->Limits(0).ok());
  EXPECT_EQ(gpu_.calls["cuModuleLoadDataEx"], 1);
  gpu_.results["cuModuleLoadDataEx"] = Result::kInvalidPtx;
  EXPECT_FALSE(queue->Record({.executable = executable, .kernel_index = 1}).ok());
  EXPECT_EQ(gpu_.launches.size(), 1);
  EXPECT_TRUE(absl::StrContains(executable->Log(), FakeGpu::kCompilerError));
}

TEST_F(DeviceTest, PrefersLargerGroupsForAKernelThatOnlyWrites) {
  const auto size_for = [&](program::Effects effects) {
    return Load({.arguments = {{.effects = effects}}, .indirect_effects = {false, false}})
        ->Limits(0)
        .value()
        .bulk_group_size;
  };
  EXPECT_EQ(size_for({.reads = false, .writes = true}), 512);
  EXPECT_EQ(size_for({.reads = true, .writes = true}), 256);
}

TEST_F(DeviceTest, SplitsARangeAtTheGridLimit) {
  program::Kernel kernel = {.local_bytes = 48};
  ReserveSlot(kernel, SlotKind::kGroupOffset, 1);
  const auto queue = device_->CreateQueue({}).value();
  ASSERT_TRUE(queue->Record({.executable = Load(kernel), .global_size = {20, 13, 1}}).ok());
  ASSERT_EQ(gpu_.launches.size(), 2);
  EXPECT_EQ(gpu_.launches[1].grid, (std::array<unsigned, 3>{20, 3, 1}));
  EXPECT_EQ(gpu_.launches[1].parameters, std::string("\x0A\0\0\0", 4));
  EXPECT_EQ(gpu_.launches[1].shared_bytes, 48);
}

TEST_F(DeviceTest, MakesOneTextureForEachImageAndSampler) {
  program::Kernel kernel = {.images = {{0}}, .samplers = {{false, 1}}, .pairs = {{0, 0}}};
  ReserveSlot(kernel, SlotKind::kTextureObject, 0);
  const auto executable = Load(kernel);
  const auto image = device_->CreateImage({Geometry::k1dArray, kRgba32, {8, 8, 1}}).value();
  const auto queue = device_->CreateQueue({}).value();
  for (const bool linear : {false, true, false}) {
    const hal::Argument arguments[] = {
        image, program::Sampler{.addressing = program::Addressing::kClamp, .linear = linear}};
    ASSERT_TRUE(queue->Record({.executable = executable, .arguments = arguments}).ok());
  }
  ASSERT_EQ(gpu_.textures.size(), 2);
  ASSERT_EQ(gpu_.launches.size(), 4);  // The first clears the image.
  EXPECT_EQ(gpu_.launches[1].parameters, gpu_.launches[3].parameters);
  EXPECT_NE(gpu_.launches[1].parameters, gpu_.launches[2].parameters);
  // The border must not reach the layers, which are rows.
  EXPECT_EQ(gpu_.textures[1].address_modes[0], TextureDescriptor::AddressMode::kBorder);
  EXPECT_EQ(gpu_.textures[1].address_modes[1], TextureDescriptor::AddressMode::kClamp);
}

TEST_F(DeviceTest, KeepsResourcesUntilTheirWorkHasFinished) {
  const auto queue = device_->CreateQueue({}).value();
  std::weak_ptr<hal::Memory> buffers[3];
  SubmitWithBuffer(*queue, buffers[0]);
  const auto fence = SubmitWithBuffer(*queue, buffers[1]);
  SubmitWithBuffer(*queue, buffers[2]);
  gpu_.results["cuEventQuery"] = Result::kNotReady;
  EXPECT_FALSE(fence->IsSignalled());
  EXPECT_FALSE(buffers[0].expired());
  gpu_.results = {};
  EXPECT_TRUE(fence->Wait().ok());
  EXPECT_TRUE(buffers[0].expired());
  EXPECT_TRUE(buffers[1].expired());
  EXPECT_FALSE(buffers[2].expired());
}

TEST_F(DeviceTest, ReleasesResourcesThoughNobodyWaits) {
  const auto queue = device_->CreateQueue({}).value();
  std::weak_ptr<hal::Memory> buffer;
  SubmitWithBuffer(*queue, buffer);
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(queue->Submit().ok());
  EXPECT_TRUE(buffer.expired());
}

TEST_F(DeviceTest, AFaultAbortsTheFenceAndLaterCommands) {
  const auto queue = device_->CreateQueue({}).value();
  std::weak_ptr<hal::Memory> buffer;
  const auto fence = SubmitWithBuffer(*queue, buffer);
  gpu_.results = {{"cuEventQuery", Result::kIllegalAddress},
                  {"cuLaunchKernel", Result::kIllegalAddress}};
  EXPECT_TRUE(fence->IsSignalled());
  EXPECT_TRUE(absl::IsAborted(fence->Wait()));
  EXPECT_TRUE(absl::IsAborted(queue->Record({.executable = Load({})})));
}

}  // namespace
}  // namespace cruller::cuda
