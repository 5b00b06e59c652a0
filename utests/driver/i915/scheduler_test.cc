// How work is cut into batches, and what becomes of the rest when one part of it fails.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <i915_drm.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "driver/i915/queue/step.h"
#include "utests/driver/i915/rig.h"

namespace cruller::i915 {
namespace {

using testing::HasSubstr;

constexpr uint64_t kUnmappedOffset = 4096;

TEST(Slices, CoverEachGroupOnceAndInOrder) {
  const hal::Launch box = {.group_offset = {1, 2, 3}, .group_count = {5, 3, 4}};
  for (uint64_t first_most = 1; first_most <= 61; ++first_most) {
    uint32_t next = 0;
    for (uint64_t most = first_most; next < 60; most = most * 3 % 61 + 1) {
      const hal::Launch slice = Slice(box, next, most);
      ASSERT_LE(uint64_t(CountGroups(slice)), most);
      const auto [x, y, z] = slice.group_offset;
      const auto [width, height, depth] = slice.group_count;
      ASSERT_GT(width * height * depth, 0);
      for (uint32_t i = 0; i < width * height * depth; ++i) {
        ASSERT_EQ((x + i % width - 1) + 5 * (y + i / width % height - 2) +
                      15 * (z + i / width / height - 3),
                  next++);
      }
    }
    EXPECT_EQ(next, 60);
  }
}

// Command i adds 1 to word i, except that each of `faulty` strays.
struct Commands {
  Commands(Rig& rig, uint32_t count, const std::set<uint32_t>& faulty)
      : data(rig.Buffer(Words(count + 1))) {
    for (uint32_t id = 1; id <= count; ++id) {
      rig.queue->BeginCommand(id, {});
      EXPECT_OK(rig.Add({data, faulty.contains(id) ? kUnmappedOffset : 4 * id}, 1, 1));
    }
    fence = Must(rig.queue->Submit());
  }

  uint32_t TimesRun(uint32_t id) const {
    return reinterpret_cast<uint32_t*>(data->host_pointer())[id];
  }

  const std::shared_ptr<hal::Memory> data;
  std::shared_ptr<hal::Fence> fence;
};

TEST(AFault, FailsOnlyItsOwnCommand) {
  for (const uint16_t pci_id : {0x5916, 0x3185}) {
    Rig rig(Strict(pci_id));
    const std::set<uint32_t> faulty = {1, 21, 22, 40, 99, 150, 200};
    const Commands commands(rig, 200, faulty);
    EXPECT_TRUE(absl::IsAborted(commands.fence->Wait()));
    for (uint32_t id = 1; id <= 200; ++id) {
      EXPECT_EQ(commands.fence->StatusOf(id).ok(), !faulty.contains(id)) << id;
      EXPECT_EQ(commands.TimesRun(id), !faulty.contains(id)) << id;
    }
  }
}

// Before Linux 5.1 the batches behind a hang run, so the rest of its own cannot run in order.
TEST(AFault, OnAnOldLinuxFailsWhatWasOvertakenAndRunsNothingTwice) {
  Rig rig(Strict(0x5916, {4, 19}));
  const Commands commands(rig, 200, {3});
  for (uint32_t id = 1; id <= 200; ++id) {
    const bool has_succeeded = commands.fence->StatusOf(id).ok();
    EXPECT_EQ(commands.TimesRun(id), has_succeeded) << id;
    EXPECT_TRUE(has_succeeded || (id >= 3 && id <= 8)) << id;
  }
  EXPECT_THAT(std::string(commands.fence->StatusOf(4).message()), HasSubstr("ran later ones"));
}

TEST(AFault, CancelsWhatDependsOnIt) {
  Rig rig(Strict());
  const auto data = rig.Buffer(Words(1));
  const auto add = [&](hal::CommandId id, std::vector<hal::CommandId> prerequisites) {
    rig.queue->BeginCommand(id, prerequisites);
    EXPECT_OK(rig.Add({data, id == 2 ? kUnmappedOffset : 0}, 1 << id, 1));
  };
  add(1, {});
  add(2, {1});
  add(3, {1, 2});
  rig.queue->BeginCommand(4, {{3}});
  add(5, {4});
  add(6, {1});
  const auto fence = Must(rig.queue->Submit());
  EXPECT_TRUE(absl::IsAborted(fence->StatusOf(2)));
  for (const int id : {3, 4, 5}) EXPECT_TRUE(absl::IsCancelled(fence->StatusOf(id))) << id;
  add(7, {2});
  add(8, {6});
  EXPECT_TRUE(absl::IsCancelled(rig.Finish()));
  EXPECT_EQ(rig.Read(data), Words{1 << 1 | 1 << 6 | 1 << 8});
}

TEST(AFault, SparesTheWorkOfOtherQueuesBehindIt) {
  Rig rig(Strict());
  std::vector<std::unique_ptr<hal::Queue>> queues;
  std::vector<Commands> all;
  for (uint32_t i = 0; i < 6; ++i) {
    all.emplace_back(rig, 30, i % 2 == 0 ? std::set{i + 1} : std::set<uint32_t>{});
    queues.push_back(std::exchange(rig.queue, Must(rig.device->CreateQueue({}))));
  }
  for (uint32_t i = 0; i < 6; ++i) {
    EXPECT_EQ(all[i].fence->Wait().ok(), i % 2 == 1);
    for (uint32_t id = 1; id <= 30; ++id) EXPECT_EQ(all[i].TimesRun(id), i % 2 == 1 || id != i + 1);
  }
}

TEST(ARefusal, FailsOnlyTheCommandThatLinuxRefuses) {
  Rig rig(Strict());
  const auto data = rig.Buffer(Words(1));
  // The twins have one GPU address, so no batch can list both.
  const std::shared_ptr<std::byte> pages(static_cast<std::byte*>(std::aligned_alloc(4096, 4096)),
                                         std::free);
  const std::vector twins = {Must(rig.device->Share(pages, 4096)),
                             Must(rig.device->Share(pages, 4096))};
  for (hal::CommandId id = 1; id <= 5; ++id) {
    rig.queue->BeginCommand(id, {});
    EXPECT_OK(id == 3 ? rig.Record("count_down",
                                   {hal::BufferRef{twins[0]}, hal::BufferRef{twins[1]}}, {1, 1, 1})
                      : rig.Add({data}, 1, 1));
  }
  const auto fence = Must(rig.queue->Submit());
  for (hal::CommandId id = 1; id <= 5; ++id) EXPECT_EQ(fence->StatusOf(id).ok(), id != 3) << id;
  EXPECT_EQ(rig.Read(data), Words{4});
}

TEST(Pacing, BatchesGrowOnceAKernelIsKnownToBeQuick) {
  simulator::Configuration configuration = Strict(0x3185, Rig::kSpiedLinux);
  configuration.instruction_seconds = 1e-7;
  Rig rig(configuration);
  const auto batches_for_a_launch = [&] {
    const size_t before = rig.node->spy.batch_count;
    EXPECT_OK(rig.Record("nothing", {}, {50'000, 1, 1}));
    EXPECT_OK(rig.Finish());
    return rig.node->spy.batch_count - before;
  };
  EXPECT_THAT(batches_for_a_launch(), testing::AllOf(testing::Gt(3), testing::Le(6)));
  EXPECT_EQ(batches_for_a_launch(), 1);
}

TEST(Pacing, AKernelThatItsDataSlowsDownIsCancelledOnlyOnce) {
  simulator::Configuration configuration = Strict(0x3185);
  configuration.instruction_seconds = 2e-5;
  configuration.preempt_timeout_ms = 6000;
  Rig rig(configuration);
  const auto rounds = rig.Buffer({0});
  const auto run = [&](uint32_t count) {
    std::memcpy(rounds->host_pointer(), &count, sizeof count);
    const auto data = rig.Buffer(Words(1));
    for (int i = 0; i < 50; ++i) {
      EXPECT_OK(
          rig.Record("count_down", {hal::BufferRef{rounds}, hal::BufferRef{data}}, {1, 1, 1}));
    }
    return rig.Finish();
  };
  EXPECT_OK(run(0));
  constexpr uint32_t kRoundsForSeconds = 10'000;
  EXPECT_THAT(std::string(run(kRoundsForSeconds).message()), HasSubstr("i915.request_timeout_ms"));
  EXPECT_OK(run(kRoundsForSeconds));
}

TEST(Contexts, DoNotOutliveTheProcess) {
  Rig rig(Strict());
  std::set<uint64_t> cleared;
  rig.node->amend = [&](unsigned long request, void* argument) {
    const auto* call = static_cast<drm_i915_gem_context_param*>(argument);
    if (request == DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM && call->value == 0)
      cleared.insert(call->param);
  };
  EXPECT_OK(rig.Record("nothing", {}, {1, 1, 1}));
  EXPECT_OK(rig.Finish());
  rig.node->amend = nullptr;
  EXPECT_TRUE(cleared.contains(I915_CONTEXT_PARAM_PERSISTENCE));
}

}  // namespace
}  // namespace cruller::i915
