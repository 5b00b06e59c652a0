// The simulator's ioctls reply and fail as Linux's do.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>

#include "hardware/commands/commands.h"
#include "hardware/pack.h"
#include "simulator/simulator.h"
#include "utests/simulator/linux/client.h"

namespace cruller::simulator {
namespace {

using Object = Client::Object;
constexpr uint64_t kPage = 4096;
constexpr uint32_t kUnknownCommand = 0x7F000000;

template <typename T>
uint64_t Address(T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

Object StoringBatch(Client& client, uint64_t address, uint32_t value) {
  const Object batch = client.Create(2 * kPage);
  EXPECT_TRUE(Pack(hardware::MiStoreDataImm{.address = address, .value = value}, batch.bytes).ok());
  batch.dwords()[hardware::MiStoreDataImm::kDwords] = hardware::MiBatchBufferEnd::kHeader;
  return batch;
}

// It runs until its first dword is replaced.
Object EndlessBatch(Client& client) {
  const Object batch = client.Create(2 * kPage);
  const hardware::MiBatchBufferStart loop = {.per_process = true, .address = batch.address};
  EXPECT_TRUE(Pack(loop, batch.dwords() + 1).ok());
  return batch;
}

// This races with the GPU on purpose, as programs do on hardware.
[[clang::no_sanitize("thread")]] void EndWhileRunning(const Object& endless_batch) {
  endless_batch.dwords()[0] = hardware::MiBatchBufferEnd::kHeader;
}

int Parameter(Client& client, int name) {
  int value = 0;
  const int error = client.Call(DRM_IOCTL_I915_GETPARAM, drm_i915_getparam{name, &value});
  return error == 0 ? value : -error;
}

uint32_t NewContext(Client& client) {
  drm_i915_gem_context_create create = {};
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, create), 0);
  return create.ctx_id;
}

TEST(Configuration, ReadsTheEnvironmentAndNamesABadVariable) {
  setenv("CRULLER_SIM_PCI_ID", "0x3185", 1);
  setenv("CRULLER_SIM_LINUX", "4.19", 1);
  setenv("CRULLER_SIM_INJECT", "interrupts, enomem=7", 1);
  const Configuration configuration = ConfigurationFromEnvironment().value();
  EXPECT_EQ(configuration.pci_id, kGeminiLakeId);
  EXPECT_EQ(configuration.linux_version.release, 19);
  EXPECT_TRUE(configuration.inject.interrupts);
  EXPECT_EQ(configuration.inject.enomem_at, 7u);
  for (const char* name :
       {"CRULLER_SIM_PCI_ID", "CRULLER_SIM_LINUX", "CRULLER_SIM_INJECT", "CRULLER_SIM_ENGINE",
        "CRULLER_SIM_STRICT", "CRULLER_SIM_TIME_LIMIT", "CRULLER_CHECK"}) {
    setenv(name, "nonsense", 1);
    EXPECT_EQ(ConfigurationFromEnvironment().status().message().find(name), 0u);
    unsetenv(name);
  }
  EXPECT_FALSE(OpenSimulator({.pci_id = 0x9A49}).ok());
  EXPECT_FALSE(OpenSimulator({.report_path = "/no/such/folder/report"}).ok());
}

TEST(Queries, DescribeThePart) {
  Client client({.pci_id = 0x5926});
  EXPECT_EQ(Parameter(client, I915_PARAM_CHIPSET_ID), 0x5926);
  EXPECT_EQ(Parameter(client, I915_PARAM_EU_TOTAL), 48);
  EXPECT_EQ(Parameter(client, 9999), -EINVAL);

  drm_i915_query_item item = {.query_id = DRM_I915_QUERY_TOPOLOGY_INFO};
  const drm_i915_query query = {.num_items = 1, .items_ptr = Address(&item)};
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_QUERY, drm_i915_query(query)), 0);
  std::vector<uint8_t> reply(item.length);
  item.data_ptr = Address(reply.data());
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_QUERY, drm_i915_query(query)), 0);
  const auto* topology = reinterpret_cast<drm_i915_query_topology_info*>(reply.data());
  int eus = 0;
  for (int i = 0; i < topology->max_slices * topology->max_subslices; ++i) {
    eus += std::popcount(topology->data[topology->eu_offset + i * topology->eu_stride]);
  }
  EXPECT_EQ(eus, 48);

  item.length = 4;
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_QUERY, drm_i915_query(query)), 0);
  EXPECT_EQ(item.length, -EINVAL);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_REG_READ, drm_i915_reg_read{.offset = 0x7034}), EINVAL);
  EXPECT_EQ(client.node().Ioctl(DRM_IOCTL_I915_GEM_CREATE, nullptr), EFAULT);
}

TEST(Queries, AnOldKernelLacksLaterFeatures) {
  Client client({.linux_version = {4, 9}});
  EXPECT_EQ(Parameter(client, I915_PARAM_HAS_EXEC_SOFTPIN), 1);
  EXPECT_EQ(Parameter(client, I915_PARAM_MMAP_GTT_VERSION), 1);
  EXPECT_EQ(Parameter(client, I915_PARAM_CS_TIMESTAMP_FREQUENCY), -EINVAL);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_QUERY, drm_i915_query{}), EINVAL);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM,
                        drm_i915_gem_context_param{.param = I915_CONTEXT_PARAM_RECOVERABLE}),
            EINVAL);
}

TEST(Objects, StartZeroedAndOutliveTheirHandleWhileMapped) {
  Client client;
  drm_i915_gem_create create = {.size = (3 << 20) + 1};
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_CREATE, create), 0);
  EXPECT_EQ(create.size, (3 << 20) + kPage);
  drm_i915_gem_mmap_offset offset = {.handle = create.handle, .flags = I915_MMAP_OFFSET_WB};
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_MMAP_OFFSET, offset), 0);
  void* mapped = nullptr;
  EXPECT_EQ(client.node().Map(offset.offset, create.size + kPage, &mapped), EINVAL);
  ASSERT_EQ(client.node().Map(offset.offset, create.size, &mapped), 0);

  ASSERT_EQ(client.Call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{create.handle}), 0);
  EXPECT_EQ(client.Call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{create.handle}), EINVAL);
  const char* bytes = static_cast<char*>(mapped);
  EXPECT_EQ(std::count(bytes, bytes + create.size, 0), create.size);
  EXPECT_EQ(client.node().Unmap(mapped, create.size), 0);
  EXPECT_EQ(client.node().Unmap(mapped, create.size), EINVAL);
  EXPECT_NE(msync(mapped, kPage, MS_ASYNC), 0) << "the pages were not freed";

  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{.size = 0}), EINVAL);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{.size = ~0ull}), EINVAL);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{.size = 1ull << 60}), E2BIG);
}

TEST(Objects, UserMemoryIsWrittenInPlaceAndBadPagesAreRefused) {
  Client client;
  auto* pages = static_cast<uint32_t*>(
      mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto import = [&](uint32_t flags) {
    drm_i915_gem_userptr call = {.user_ptr = Address(pages), .user_size = kPage, .flags = flags};
    EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_USERPTR, call), 0);
    return Object{call.handle, kPage};
  };
  const Object batch = StoringBatch(client, kPage, 42);
  EXPECT_EQ(client.Run({import(0), batch}), "");
  EXPECT_EQ(pages[0], 42u);
  EXPECT_EQ(client.Run({import(I915_USERPTR_READ_ONLY), batch}).find("unmapped-address"), 0u);

  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_USERPTR,
                        drm_i915_gem_userptr{.user_ptr = Address(pages + 1), .user_size = kPage}),
            EINVAL);
  munmap(pages, kPage);
  EXPECT_EQ(client.Submit({import(0).entry(), batch.entry()}), EFAULT);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_USERPTR,
                        drm_i915_gem_userptr{Address(pages), kPage, I915_USERPTR_PROBE}),
            EFAULT);
}

TEST(Execbuffer, RefusesBadLists) {
  Client client;
  const Object data = client.Create(2 * kPage);
  const Object batch = StoringBatch(client, data.address, 1);
  const auto with = [&](void (*change)(drm_i915_gem_exec_object2&, const Object& batch)) {
    drm_i915_gem_exec_object2 entry = data.entry();
    change(entry, batch);
    return client.Submit({entry, batch.entry()});
  };
  EXPECT_EQ(with([](auto& entry, auto&) { entry.handle = 999; }), ENOENT);
  EXPECT_EQ(with([](auto& entry, auto& batch) { entry.handle = batch.handle; }), EINVAL);
  EXPECT_EQ(with([](auto& entry, auto&) { entry.offset += 64; }), EINVAL);
  EXPECT_EQ(with([](auto& entry, auto&) { entry.offset = 1ull << 47; }), EINVAL);
  EXPECT_EQ(with([](auto& entry, auto&) { entry.flags = EXEC_OBJECT_PINNED; }), EINVAL);
  EXPECT_EQ(with([](auto& entry, auto& batch) { entry.offset = batch.address - kPage; }), ENOSPC);
  EXPECT_EQ(client.Submit({}), EINVAL);
  EXPECT_EQ(client.Submit({batch.entry()}, /*context=*/99), ENOENT);
  EXPECT_EQ(data.dwords()[0], 0u);
}

TEST(Execbuffer, RunsWithoutAWaiterAtASignExtendedAddress) {
  Client client;
  Object data = client.Create(kPage);
  data.address = ~uint64_t{0} << 47;
  const Object batch = StoringBatch(client, uint64_t{1} << 47, 7);
  ASSERT_EQ(client.Submit({data.entry(), batch.entry()}), 0);
  while (std::atomic_ref(data.dwords()[0]) != 7) std::this_thread::yield();
}

TEST(Execbuffer, AnObjectIsBusyUntilItsBatchEnds) {
  Client client;
  const Object batch = EndlessBatch(client);
  ASSERT_EQ(client.Submit({batch.entry()}), 0);
  drm_i915_gem_busy busy = {.handle = batch.handle};
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_BUSY, busy), 0);
  EXPECT_EQ(busy.busy, 0x10000u);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_WAIT, drm_i915_gem_wait{batch.handle, 0, 1000}), ETIME);
  EndWhileRunning(batch);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_WAIT, drm_i915_gem_wait{batch.handle, 0, INT64_MAX}), 0);
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_BUSY, busy), 0);
  EXPECT_EQ(busy.busy, 0u);
  EXPECT_EQ(client.Hangs(), 0u);
}

TEST(Execbuffer, ThreadsShareANode) {
  Client client;
  std::vector<std::pair<Object, Object>> work;
  for (int i = 0; i < 4; ++i) {
    const Object data = client.Create(kPage);
    work.emplace_back(data, StoringBatch(client, data.address, 5));
  }
  std::vector<std::jthread> threads;
  for (const auto& [data, batch] : work) {
    threads.emplace_back([&, context = NewContext(client)] {
      for (int round = 0; round < 200; ++round) {
        data.dwords()[0] = 0;
        ASSERT_EQ(client.Run({data, batch}, context), "");
        ASSERT_EQ(data.dwords()[0], 5u);
      }
    });
  }
}

TEST(Lifetime, AnEndlessBatchDelaysNeitherClosingNorAForkedChild) {
  Client client;
  ASSERT_EQ(client.Submit({EndlessBatch(client).entry()}), 0);
  const pid_t child = fork();
  if (child == 0) std::exit(3);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

TEST(Lifetime, ATimeLimitEndsOnlyTheEndlessBatch) {
  Client client({.time_limit_seconds = 0.2});
  EXPECT_EQ(client.Run({EndlessBatch(client)}).find("time-limit"), 0u);
  const Object data = client.Create(kPage);
  EXPECT_EQ(client.Run({data, StoringBatch(client, data.address, 1)}), "");
}

uint32_t NewContextWithout(Client& client, uint64_t parameter) {
  const uint32_t context = NewContext(client);
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM,
                        drm_i915_gem_context_param{context, 0, parameter, 0}),
            0);
  return context;
}

TEST(Contexts, ThreeBansEndAFileButNotItsGpu) {
  Client client;
  const Object bad = client.Create(2 * kPage);
  bad.dwords()[0] = kUnknownCommand;
  for (int ban = 0; ban < 3; ++ban) {
    EXPECT_NE(client.Run({bad}, NewContextWithout(client, I915_CONTEXT_PARAM_RECOVERABLE)), "");
  }
  drm_i915_gem_context_create create = {};
  EXPECT_EQ(client.Call(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, create), EIO);
  std::unique_ptr<hardware::RenderNode> other;
  ASSERT_EQ(client.node().Reopen(&other), 0);
  EXPECT_EQ(other->Ioctl(DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &create), 0);
}

TEST(Contexts, OnlyAPersistentOnesBatchesOutliveIt) {
  for (const bool persists : {false, true}) {
    Client client;
    const Object blocker = EndlessBatch(client), data = client.Create(kPage);
    const Object batch = StoringBatch(client, data.address, 1);
    const uint32_t context =
        persists ? NewContext(client) : NewContextWithout(client, I915_CONTEXT_PARAM_PERSISTENCE);
    ASSERT_EQ(client.Submit({blocker.entry()}), 0);
    ASSERT_EQ(client.Submit({data.entry(), batch.entry()}, context), 0);
    ASSERT_EQ(
        client.Call(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY, drm_i915_gem_context_destroy{context}), 0);
    EndWhileRunning(blocker);
    ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_WAIT, drm_i915_gem_wait{batch.handle, 0, -1}), 0);
    EXPECT_EQ(data.dwords()[0], persists);
  }
}

TEST(Lifetime, AForkedChildSharesPagesAndMustLeaveTheFileAlone) {
  Client client({.strict = true, .shares_with_children = true});
  const Object data = client.Create(kPage);
  const pid_t child = fork();
  if (child == 0) {
    data.dwords()[0] = client.Call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{data.handle});
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_EQ(data.dwords()[0], uint32_t{EPERM});
}

TEST(Contexts, OneThatIsNotRecoverableIsBannedAtItsFirstFault) {
  Client client;
  const Object bad = client.Create(2 * kPage);
  bad.dwords()[0] = kUnknownCommand;
  const uint32_t fragile = NewContext(client);
  const uint32_t sturdy = NewContext(client);
  ASSERT_EQ(client.Call(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM,
                        drm_i915_gem_context_param{fragile, 0, I915_CONTEXT_PARAM_RECOVERABLE, 0}),
            0);
  EXPECT_NE(client.Run({bad}, fragile), "");
  EXPECT_EQ(client.Submit({bad.entry()}, fragile), EIO);
  EXPECT_EQ(client.Hangs(sturdy), 0u);
  for (int hang = 0; hang < 3; ++hang) EXPECT_NE(client.Run({bad}, sturdy), "");
  EXPECT_EQ(client.Submit({bad.entry()}, sturdy), EIO);
}

TEST(Injection, StagesEachFailure) {
  Client hanging({.inject = {.hang_at = 2}});
  const Object data = hanging.Create(kPage);
  const Object batch = StoringBatch(hanging, data.address, 1);
  EXPECT_EQ(hanging.Run({data, batch}), "");
  EXPECT_EQ(hanging.Run({data, batch}).find("injected-hang"), 0u);
  EXPECT_EQ(hanging.Submit({data.entry(), batch.entry()}), EIO);

  Client starved({.inject = {.enomem_at = 2}});
  Client interrupted({.inject = {.interrupts = true}});
  const auto create = [](Client& client) {
    return client.Call(DRM_IOCTL_I915_GEM_CREATE, drm_i915_gem_create{.size = kPage});
  };
  for (int error : {0, ENOMEM, 0}) EXPECT_EQ(create(starved), error);
  for (int error : {EINTR, EAGAIN, 0}) EXPECT_EQ(create(interrupted), error);
}

class NoSharedCache : public testing::Test {
 protected:
  uint32_t* MapCached() {
    drm_i915_gem_mmap map = {.handle = data_.handle, .size = kPage};
    EXPECT_EQ(client_.Call(DRM_IOCTL_I915_GEM_MMAP, map), 0);
    return reinterpret_cast<uint32_t*>(map.addr_ptr);
  }
  void MoveToCpuDomain(uint32_t write_domain) {
    const drm_i915_gem_set_domain call = {data_.handle, I915_GEM_DOMAIN_CPU, write_domain};
    EXPECT_EQ(client_.Call(DRM_IOCTL_I915_GEM_SET_DOMAIN, drm_i915_gem_set_domain(call)), 0);
  }
  std::string Run() { return client_.Run({data_, batch_}); }

  Client client_{{.pci_id = kGeminiLakeId}};
  Object data_ = client_.Create(kPage);
  Object batch_ = StoringBatch(client_, data_.address, 9);
};

TEST_F(NoSharedCache, ACachedMappingIsStaleUntilTheDomainChanges) {
  const uint32_t* cached = MapCached();
  ASSERT_EQ(Run(), "");
  EXPECT_EQ(cached[0], 0u);
  MoveToCpuDomain(0);
  EXPECT_EQ(cached[0], 9u);
}

TEST_F(NoSharedCache, AWriteOutsideTheCpuDomainIsAFault) {
  uint32_t* cached = MapCached();
  ASSERT_EQ(Run(), "");
  MoveToCpuDomain(I915_GEM_DOMAIN_CPU);
  cached[1] = 1;
  ASSERT_EQ(Run(), "");
  EXPECT_EQ(data_.dwords()[1], 1u);
  cached[1] = 2;
  EXPECT_EQ(Run().find("processor-cache"), 0u);
}

TEST_F(NoSharedCache, ASnoopedObjectNeedsNoFlush) {
  uint32_t* cached = MapCached();
  ASSERT_EQ(client_.Call(DRM_IOCTL_I915_GEM_SET_CACHING,
                         drm_i915_gem_caching{data_.handle, I915_CACHING_CACHED}),
            0);
  ASSERT_EQ(Run(), "");
  EXPECT_EQ(cached[0], 9u);
  cached[1] = 2;
  EXPECT_EQ(Run(), "");
}

}  // namespace
}  // namespace cruller::simulator
