// The i915 device on the simulator's strict tier, through hal::Device.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <i915_drm.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <functional>
#include <map>
#include <numeric>
#include <thread>

#include "driver/i915/i915.h"
#include "hardware/commands/registers.h"
#include "hardware/devices/devices.h"
#include "hardware/state/mocs.h"
#include "simulator/simulator.h"
#include "utests/driver/i915/batch_spy.h"
#include "utests/driver/i915/rig.h"

namespace cruller::i915 {
namespace {

using testing::HasSubstr;

Words Iota(size_t count) {
  Words words(count);
  std::iota(words.begin(), words.end(), 0);
  return words;
}

constexpr program::ImageFormat kR32Uint = {program::ChannelOrder::kR,
                                           program::ChannelType::kUint32};

class OnEachMachine : public testing::TestWithParam<decltype(kMachines)::value_type>, public Rig {
 protected:
  OnEachMachine() : Rig(GetParam().second) {}
};

INSTANTIATE_TEST_SUITE_P(, OnEachMachine, testing::ValuesIn(kMachines),
                         [](const auto& test) { return test.param.first; });

TEST_P(OnEachMachine, DescribesItself) {
  const hardware::Part& part = *hardware::FindPart(GetParam().second.pci_id);
  EXPECT_THAT(device->info().name, HasSubstr(part.platform.name));
  EXPECT_THAT(device->info().name, HasSubstr("simulated"));
  EXPECT_EQ(device->info().compute_units, part.topology.eus());
  EXPECT_EQ(device->info().max_group_size, 256);
}

TEST_P(OnEachMachine, HostAndGpuSeeEachOthersWrites) {
  const auto data = Buffer({1, 2, 3});
  EXPECT_OK(Add({data}, 10, 3));
  EXPECT_EQ(Read(data), (Words{11, 12, 13}));
  data->host_pointer()[4] = std::byte{50};
  EXPECT_OK(Add({data, 4}, 1, 2));
  EXPECT_EQ(Read(data), (Words{11, 51, 14}));
}

TEST_P(OnEachMachine, CommandsStayInOrderOverManyBatches) {
  const auto data = Buffer(Words(5));
  for (uint32_t i = 1; i <= 1000; ++i) ASSERT_TRUE(Add({data}, i, 5).ok());
  EXPECT_EQ(Read(data), Words(5, 500500));
}

TEST_P(OnEachMachine, EveryWorkItemOfARaggedRangeRunsOnce) {
  const auto out = Buffer(Words(23 * 7 * 5));
  EXPECT_OK(Record("number", {hal::BufferRef{out}}, {23, 7, 5}, {5, 3, 2}, {9, 0, 0}));
  const Words got = Read(out);
  for (uint32_t i = 0; i < got.size(); ++i) {
    ASSERT_EQ(got[i], (i % 23 + 9) | i / 23 % 7 << 10 | i / (23 * 7) << 20) << i;
  }
}

TEST_P(OnEachMachine, LocalMemoryAndScratchComeAndGoWithinABatch) {
  const auto data = Buffer(Iota(512));
  const hal::BufferRef all = {data};
  EXPECT_OK(Add(all, 1, 512));
  EXPECT_OK(Record("reverse_groups", {all, hal::LocalBytes{65536}}, {512, 1, 1}, {256, 1, 1}));
  for (const char* kernel : {"small_private", "large_private", "small_private"}) {
    EXPECT_OK(Record(kernel, {all}, {512, 1, 1}, {64, 1, 1}));
  }
  const Words got = Read(data);
  for (uint32_t i = 0; i < 512; ++i) {
    ASSERT_EQ(got[i], ((((i ^ 255) + 1) % 40 + i) % 300 + i) % 40 + i) << i;
  }
}

TEST_P(OnEachMachine, LoadsProgramData) {
  const auto out = Buffer(Words(8));
  EXPECT_OK(Record("primes", {hal::BufferRef{out}}, {8, 1, 1}));
  EXPECT_EQ(Read(out), (Words{2, 3, 5, 7, 11, 13, 17, 19}));
}

TEST_P(OnEachMachine, SamplerSeesEachNewPainting) {
  const auto image = Must(device->CreateImage({program::Geometry::k2d, kR32Uint, {37, 35, 1}}));
  std::vector<std::shared_ptr<hal::Memory>> outs;
  for (const uint32_t base : {0, 10000, 20000}) {
    if (base != 0) {
      EXPECT_OK(Record("paint", {image, std::as_bytes(std::span(&base, 1))}, {37, 35, 1}));
    }
    const hal::BufferRef out = {outs.emplace_back(Buffer(Words(38 * 35, 1)))};
    EXPECT_OK(Record("sample", {image, program::Sampler{false, program::Addressing::kClamp}, out},
                     {38, 35, 1}));
  }
  for (uint32_t round = 0; round < outs.size(); ++round) {
    const Words got = Read(outs[round]);
    for (uint32_t i = 0; i < got.size(); ++i) {
      const uint32_t x = i % 38, y = i / 38;
      ASSERT_EQ(got[i], round == 0 || x == 37 ? 0 : 10000 * round + x + 100 * y) << i;
    }
  }
}

// Skylake must not be preempted between this kernel's groups.
TEST_P(OnEachMachine, AKernelRereadsItsImage) {
  const auto image = Must(device->CreateImage({program::Geometry::k2d, kR32Uint, {5, 1, 1}}));
  const auto out = Buffer(Words(5));
  EXPECT_OK(Record("reread", {image, hal::BufferRef{out}}, {5, 1, 1}));
  EXPECT_EQ(Read(out), Iota(5));
}

TEST_P(OnEachMachine, ViewWritesOnlyItsOwnTexels) {
  const auto data = Buffer(Words(16, 7));
  const auto view =
      Must(device->CreateImage({program::Geometry::k2d, kR32Uint, {2, 3, 1}, {data, 16}, 16}));
  const uint32_t base = 1000;
  EXPECT_OK(Record("paint", {view, std::as_bytes(std::span(&base, 1))}, {2, 3, 1}));
  EXPECT_EQ(Read(data), (Words{7, 7, 7, 7, 1000, 1001, 7, 7, 1100, 1101, 7, 7, 1200, 1201, 7, 7}));
}

TEST_P(OnEachMachine, ImportsHostMemoryAtAnyOffset) {
  Words host = Iota(3000), want = host;
  const std::span<uint32_t> middle = std::span(host).subspan(3, 2000);
  EXPECT_OK(Add({Must(device->Import(std::as_writable_bytes(middle), false))}, 5, 2000));
  EXPECT_OK(Finish());
  for (size_t i = 3; i < 2003; ++i) want[i] += 5;
  EXPECT_EQ(host, want);
  EXPECT_OK(device->Import(std::as_writable_bytes(middle), true).status());
}

TEST_P(OnEachMachine, TimestampsAreInOrderOnTheHostsClock) {
  const auto now = [] {
    return uint64_t(
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
  };
  const auto data = Buffer(Words(1));
  uint64_t earlier = now();
  std::vector<std::shared_ptr<hal::Timestamp>> stamps;
  for (int i = 0; i < 400; ++i) {
    stamps.push_back(Must(queue->RecordTimestamp()));
    EXPECT_OK(Add({data}, 1, 1));
  }
  EXPECT_FALSE(stamps.back()->Nanoseconds().ok());
  EXPECT_OK(Finish());
  for (const auto& stamp : stamps) {
    const uint64_t time = Must(stamp->Nanoseconds());
    EXPECT_GE(time, std::exchange(earlier, time));
  }
  EXPECT_GT(earlier, Must(stamps.front()->Nanoseconds()));
  EXPECT_LE(earlier, now() + device->info().timer_resolution_ns);
}

TEST_P(OnEachMachine, FaultFailsItsFenceAndTheQueueCarriesOn) {
  const auto data = Buffer(Words(1));
  EXPECT_OK(Add({data, 4096}, 1, 1));  // The unmapped page after it.
  const absl::Status fault = Finish();
  EXPECT_TRUE(absl::IsAborted(fault)) << fault;
  EXPECT_THAT(std::string(fault.message()), HasSubstr("the GPU hung: "));
  EXPECT_OK(Add({data}, 4, 1));
  EXPECT_EQ(Read(data), Words{4});
}

TEST(Memory, LiesAboveTheHostsAddressesAndReachesPast4GiB) {
  Rig rig(Strict());
  constexpr uint64_t kBytes = (4ull << 30) + 4096;
  if (rig.device->info().memory_bytes < kBytes) GTEST_SKIP() << "the host has too little memory";
  const auto data = Must(rig.device->Allocate(kBytes, hal::Placement::kDevice));
  EXPECT_GE(data->device_address(), 1ull << 47);
  EXPECT_OK(rig.Add({data, kBytes - 4}, 9, 1));
  EXPECT_OK(rig.Finish());
  EXPECT_EQ(data->host_pointer()[kBytes - 4], std::byte{9});
  EXPECT_EQ(data->host_pointer()[4092], std::byte{0});
}

TEST(Memory, ImportFailsAtOnceWhenItCannotWork) {
  Words host(4);
  Rig without(Strict(0x5916, {6, 1}, {.no_userptr = true}));
  EXPECT_FALSE(without.device->Import(std::as_writable_bytes(std::span(host)), false).ok());

  Rig rig(Strict());
  rig.node->refuse = [](auto request) {
    return request == DRM_IOCTL_I915_GEM_SET_DOMAIN ? EFAULT : 0;
  };
  EXPECT_FALSE(rig.device->Import(std::as_writable_bytes(std::span(host)), false).ok());
}

TEST(Memory, L3IsBypassedOnlyForWritesToLinesThatTheHostShares) {
  Rig rig(Strict(0x5916, Rig::kSpiedLinux));
  alignas(64) std::byte host[128] = {};
  for (const size_t size : {64, 68, 128}) {
    EXPECT_OK(rig.Add({Must(rig.device->Import({host, size}, false))}, 1, 1));
  }
  EXPECT_OK(rig.Finish());
  Words policies;
  for (const SeenWalker& seen : rig.node->spy.walkers)
    policies.push_back(seen.bases.stateless_mocs);
  EXPECT_EQ(policies, (Words{hardware::kIndexedMocs.full, hardware::kIndexedMocs.none,
                             hardware::kIndexedMocs.full}));
}

TEST(Batches, AreSharedAndRecycledAndKeepTheirMemoryAlive) {
  Rig rig(Strict(0x5916, Rig::kSpiedLinux));
  const BatchSpy& spy = rig.node->spy;
  EXPECT_OK(rig.Record("nothing", {}, {1, 1, 1}));
  EXPECT_OK(rig.Finish());
  rig.is_user_kernel = false;  // Its time is known, so it needs no batches to measure it.
  const size_t live = spy.live_object_count(), created = spy.created_count;
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 10; ++i) EXPECT_OK(rig.Add({rig.Buffer({1})}, 1, 1));
    EXPECT_EQ(spy.live_object_count(), live + 10);
    EXPECT_OK(rig.Finish());
    EXPECT_EQ(spy.live_object_count(), live);
  }
  EXPECT_EQ(spy.batch_count, 21);
  EXPECT_EQ(spy.created_count, created + 200);
  EXPECT_OK(rig.Finish());
  EXPECT_EQ(spy.batch_count, 21);

  rig.queue.reset();
  rig.executable.reset();
  EXPECT_EQ(spy.live_object_count(), 2);  // The device keeps its one batch.
}

TEST(Batches, ALargeRangeIsCutShortOfTheHangCheck) {
  simulator::Configuration configuration = Strict(0x5916, Rig::kSpiedLinux);
  configuration.check_accesses = false;
  Rig rig(configuration);
  rig.is_user_kernel = false;
  constexpr uint32_t kGroups = 20000;
  const auto out = rig.Buffer(Words(kGroups));
  EXPECT_OK(
      rig.Record("mark_last_of_group", {hal::BufferRef{out}}, {kGroups * 256, 1, 1}, {256, 1, 1}));
  const Words got = rig.Read(out);
  for (uint32_t i = 0; i < kGroups; ++i) ASSERT_EQ(got[i], i * 256 + 255);
  std::map<size_t, uint64_t> items_by_batch;
  for (const SeenWalker& seen : rig.node->spy.walkers) {
    EXPECT_LE(items_by_batch[seen.batch] += seen.walker.group_end_x * 256, 1 << 21);
  }
  EXPECT_EQ(items_by_batch.size(), 3);
}

TEST(Batches, ReadWriteImagesTurnOffReadOnlyCaching) {
  Rig rig(Strict(0x1912, Rig::kSpiedLinux));
  const auto image = Must(rig.device->CreateImage({program::Geometry::k2d, kR32Uint, {4, 4, 1}}));
  EXPECT_OK(rig.Record("brighten", {image}, {1, 1, 1}));
  EXPECT_OK(rig.Record("nothing", {}, {1, 1, 1}));
  EXPECT_OK(rig.Finish());
  const std::vector<SeenWalker>& walkers = rig.node->spy.walkers;
  constexpr uint32_t kBit = hardware::kL3ReadOnlyPerformanceDisable;
  EXPECT_EQ(walkers.at(0).l3_sequencer_masks, Words{kBit});
  EXPECT_EQ(walkers.at(1).l3_sequencer_masks, (Words{kBit, ~kBit}));
}

TEST(Fences, MayBeAwaitedByManyThreadsInAnyOrder) {
  Rig rig(Strict());
  const auto data = rig.Buffer(Words(1));
  std::vector<std::shared_ptr<hal::Fence>> fences;
  std::vector<std::jthread> waiters;
  for (int i = 0; i < 40; ++i) {
    EXPECT_OK(rig.Add({data}, 1, 1));
    const auto fence = fences.emplace_back(Must(rig.queue->Submit()));
    for (int copy = 0; copy < 2; ++copy)
      waiters.emplace_back([fence] { EXPECT_OK(fence->Wait()); });
  }
  waiters.clear();
  for (const auto& fence : fences) EXPECT_TRUE(fence->IsSignalled());
  EXPECT_EQ(rig.Read(data), Words{40});
}

TEST(Failures, AHangSparesEarlierWorkAndOtherQueues) {
  for (const simulator::LinuxVersion version : {simulator::LinuxVersion{4, 9}, {6, 1}}) {
    Rig rig(Strict(0x5916, version, {.hang_at = 2}));
    const auto data = rig.Buffer(Words(1));
    EXPECT_OK(rig.Add({data}, 1, 1));
    const auto before = Must(rig.queue->Submit());
    rig.queue->BeginCommand(1, {});
    EXPECT_OK(rig.Add({data}, 10, 1));
    const auto stamp = Must(rig.queue->RecordTimestamp());
    EXPECT_TRUE(absl::IsAborted(rig.Finish()));
    EXPECT_OK(before->Wait());
    EXPECT_FALSE(stamp->Nanoseconds().ok());

    const auto hung = std::exchange(rig.queue, Must(rig.device->CreateQueue({})));
    EXPECT_OK(rig.Add({data}, 100, 1));
    EXPECT_EQ(rig.Read(data), Words{101});
  }
}

TEST(Failures, AnErrorInAnEarlyBatchReachesTheFence) {
  Rig rig(Strict(0x5916, {6, 1}, {.hang_at = 1}));
  const auto data = rig.Buffer(Words(1));
  rig.queue->BeginCommand(1, {});
  for (int i = 0; i < 500; ++i) rig.Add({data}, 1, 1).IgnoreError();
  EXPECT_TRUE(absl::IsAborted(rig.Finish()));
  EXPECT_EQ(rig.Read(data), Words{0});
}

TEST(Failures, AWedgedGpuIsAnError) {
  Rig rig(Strict());
  rig.node->refuse = [](auto request) {
    return request == DRM_IOCTL_I915_GEM_EXECBUFFER2 ? EIO : 0;
  };
  EXPECT_OK(rig.Record("nothing", {}, {1, 1, 1}));
  EXPECT_TRUE(absl::IsAborted(rig.Finish()));
}

class WithoutUserptr : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(, WithoutUserptr, testing::Bool());

TEST_P(WithoutUserptr, EachLackOfMemoryIsAnErrorAndLeaksNothing) {
  const auto work = [](Rig& rig) -> absl::Status {
    const auto data = rig.device->Allocate(4, hal::Placement::kHost);
    if (!data.ok()) return data.status();
    absl::Status status = rig.device->Load(rig.code).status();
    status.Update(rig.device->CreateImage({program::Geometry::k2d, kR32Uint}).status());
    status.Update(rig.Record("small_private", {hal::BufferRef{*data}}, {1, 1, 1}));
    status.Update(rig.Finish());
    return status;
  };
  int failures = 0;
  for (int countdown = 0; countdown == 0; ++failures) {
    Rig rig(Strict(0x3185, Rig::kSpiedLinux, {.no_userptr = GetParam()}));
    const size_t live = rig.node->spy.live_object_count();
    countdown = failures + 1;
    rig.node->refuse = [&](unsigned long request) {
      const bool allocates =
          request == DRM_IOCTL_I915_GEM_CREATE || request == DRM_IOCTL_I915_GEM_MMAP ||
          request == DRM_IOCTL_I915_GEM_SET_CACHING || request == DRM_IOCTL_I915_GEM_EXECBUFFER2 ||
          request == DRM_IOCTL_I915_GEM_CONTEXT_CREATE || request == DRM_IOCTL_I915_GEM_USERPTR;
      return allocates && countdown > 0 && --countdown == 0 ? ENOMEM : 0;
    };
    const absl::Status status = work(rig);
    EXPECT_EQ(status.code(),
              countdown == 0 ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kOk);
    rig.node->refuse = nullptr;
    EXPECT_OK(rig.Record("nothing", {}, {1, 1, 1}));
    EXPECT_OK(rig.Finish());
    rig.queue.reset();
    EXPECT_EQ(rig.node->spy.live_object_count(), live + 2);  // The device keeps its one batch.
  }
  EXPECT_GT(failures, GetParam() ? 15 : 8);
}

TEST(Failures, WhatWouldHangTheHardwareIsRefused) {
  Rig rig(Strict());
  const hal::BufferRef data = {rig.Buffer(Words(4096))};
  EXPECT_TRUE(absl::IsResourceExhausted(
      rig.Record("reverse_groups", {data, hal::LocalBytes{65537}}, {1, 1, 1})));
  EXPECT_TRUE(absl::IsResourceExhausted(rig.Record("nothing", {}, {2048, 1, 1}, {2048, 1, 1})));
  const auto srgb = Must(rig.device->CreateImage(
      {program::Geometry::k2d, {program::ChannelOrder::kSrgba, program::ChannelType::kUnorm8}}));
  const uint32_t base = 0;
  EXPECT_TRUE(absl::IsUnimplemented(
      rig.Record("paint", {srgb, std::as_bytes(std::span(&base, 1))}, {1, 1, 1})));
  EXPECT_OK(rig.Finish());

  using enum program::Geometry;
  EXPECT_FALSE(rig.device->CreateImage({k2d, kR32Uint, {16385, 1, 1}}).ok());
  EXPECT_FALSE(rig.device->CreateImage({k2d, kR32Uint, {4, 4, 1}, {data.memory, 2}, 16}).ok());
  EXPECT_FALSE(rig.device->CreateImage({k3d, kR32Uint, {4, 4, 1}, data, 16}).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(
      rig.device->CreateImage({k2dArray, kR32Uint, {16384, 16384, 2048}}).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(rig.device->Allocate(~0ull, {}).status()));

  auto altered = std::make_shared<program::Program>(*rig.code);
  altered->kernels[0].scratch_bytes = 3 << 20;
  EXPECT_TRUE(absl::IsResourceExhausted(rig.device->Load(altered).status()));
  altered->target = program::Target::kPtx;
  EXPECT_TRUE(absl::IsInvalidArgument(rig.device->Load(altered).status()));
}

absl::StatusOr<std::unique_ptr<hal::Device>> OpenAmended(
    std::function<void(unsigned long, void*)> amend) {
  auto node = std::make_unique<Node>(Strict());
  node->amend = std::move(amend);
  return CreateDevice(std::move(node), {});
}

std::string ProblemWithParameter(int name, int value) {
  const auto amend = [=](unsigned long request, void* argument) {
    const auto* call = static_cast<drm_i915_getparam*>(argument);
    if (request == DRM_IOCTL_I915_GETPARAM && call->param == name) *call->value = value;
  };
  return std::string(OpenAmended(amend).status().message());
}

TEST(Opening, SaysWhyANodeWillNotDo) {
  EXPECT_THAT(ProblemWithParameter(I915_PARAM_CHIPSET_ID, 0x9A49), HasSubstr("0x9a49"));
  EXPECT_THAT(ProblemWithParameter(I915_PARAM_HAS_EXEC_SOFTPIN, 0), HasSubstr("Linux 4.5"));
  const auto rename = [](unsigned long request, void* argument) {
    if (request == DRM_IOCTL_VERSION) std::strcpy(static_cast<drm_version*>(argument)->name, "xe");
  };
  EXPECT_THAT(std::string(OpenAmended(rename).status().message()), HasSubstr("xe, not i915"));
}

TEST(Opening, TakesTheClockThatLinuxReports) {
  const auto device = Must(OpenAmended([](unsigned long request, void* argument) {
    const auto* call = static_cast<drm_i915_getparam*>(argument);
    if (request == DRM_IOCTL_I915_GETPARAM && call->param == I915_PARAM_CS_TIMESTAMP_FREQUENCY) {
      *call->value = 25'000'000;
    }
  }));
  EXPECT_EQ(device->info().timer_resolution_ns, 40);
}

TEST(Opening, CountsOnlyTheEusThatAreNotFusedOff) {
  const auto device = Must(OpenAmended([](unsigned long request, void* argument) {
    if (request != DRM_IOCTL_I915_QUERY) return;
    const auto* item =
        reinterpret_cast<drm_i915_query_item*>(static_cast<drm_i915_query*>(argument)->items_ptr);
    auto* topology = reinterpret_cast<drm_i915_query_topology_info*>(item->data_ptr);
    if (topology != nullptr) topology->data[topology->eu_offset] = 0b0111;
  }));
  EXPECT_EQ(device->info().compute_units, 19);
  EXPECT_EQ(device->info().max_group_size, 128);  // 21 threads of 8 lanes.
  EXPECT_EQ(device->info().name, "Intel HD Graphics 620 (Kaby Lake)");
}

}  // namespace
}  // namespace cruller::i915
