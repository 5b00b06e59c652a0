// Sync objects: their ioctls, and the fences that a batch waits for and signals.
#include <gtest/gtest.h>

#include <cerrno>
#include <cstdint>
#include <thread>
#include <vector>

#include "hardware/commands/commands.h"
#include "hardware/pack.h"
#include "utests/simulator/linux/client.h"

namespace cruller::simulator {
namespace {

constexpr uint32_t kAll = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL;
constexpr uint32_t kForSubmit = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
constexpr int64_t kNow = 0, kNever = INT64_MAX;

class SyncObjectsTest : public testing::Test {
 protected:
  uint32_t Create(uint32_t flags = 0) {
    drm_syncobj_create call = {.flags = flags};
    EXPECT_EQ(client_.Call(DRM_IOCTL_SYNCOBJ_CREATE, call), 0);
    return call.handle;
  }

  int Wait(const std::vector<uint32_t>& handles, uint32_t flags, int64_t deadline) {
    drm_syncobj_wait call = {.handles = uintptr_t(handles.data()),
                             .timeout_nsec = deadline,
                             .count_handles = uint32_t(handles.size()),
                             .flags = flags};
    const int error = client_.Call(DRM_IOCTL_SYNCOBJ_WAIT, call);
    first_signalled_ = call.first_signaled;
    return error;
  }

  int Change(unsigned long request, uint32_t handle) {
    return client_.Call(request, drm_syncobj_array{uintptr_t(&handle), 1});
  }

  // The batch stores 1 in the first dword of `data_`.
  int Submit(drm_i915_gem_exec_fence fence) {
    const hardware::MiStoreDataImm store = {.address = data_.address, .value = 1};
    EXPECT_TRUE(hardware::Pack(store, batch_.bytes).ok());
    batch_.dwords()[store.kDwords] = hardware::MiBatchBufferEnd::kHeader;
    const drm_i915_gem_exec_object2 entries[] = {data_.entry(), batch_.entry()};
    return client_.Call(DRM_IOCTL_I915_GEM_EXECBUFFER2,
                        drm_i915_gem_execbuffer2{.buffers_ptr = uintptr_t(entries),
                                                 .buffer_count = 2,
                                                 .num_cliprects = 1,
                                                 .cliprects_ptr = uintptr_t(&fence),
                                                 .flags = I915_EXEC_FENCE_ARRAY});
  }

  Client client_;
  const Client::Object data_ = client_.Create(4096), batch_ = client_.Create(8192);
  uint32_t first_signalled_ = 0;
};

TEST_F(SyncObjectsTest, AWaitFindsTheSignalledOnes) {
  const uint32_t empty = Create(), signalled = Create(DRM_SYNCOBJ_CREATE_SIGNALED);
  EXPECT_EQ(Wait({signalled}, 0, kNow), 0);
  EXPECT_EQ(Wait({empty, signalled}, 0, kNow), EINVAL);
  EXPECT_EQ(Wait({empty, signalled}, kForSubmit | kAll, kNow), ETIME);
  EXPECT_EQ(Wait({empty, signalled}, kForSubmit, kNever), 0);
  EXPECT_EQ(first_signalled_, 1U);

  EXPECT_EQ(Change(DRM_IOCTL_SYNCOBJ_SIGNAL, empty), 0);
  EXPECT_EQ(Wait({empty, signalled}, kAll, kNow), 0);
  EXPECT_EQ(Change(DRM_IOCTL_SYNCOBJ_RESET, signalled), 0);
  EXPECT_EQ(Wait({signalled}, kForSubmit, kNow), ETIME);
}

TEST_F(SyncObjectsTest, AWaitMayBeginBeforeItsBatchIsSubmitted) {
  const uint32_t handle = Create();
  std::thread waiter([&] {
    EXPECT_EQ(Wait({handle}, kForSubmit, kNever), 0);
    EXPECT_EQ(data_.dwords()[0], 1U);
  });
  EXPECT_EQ(Submit({handle, I915_EXEC_FENCE_SIGNAL}), 0);
  waiter.join();
}

TEST_F(SyncObjectsTest, BadHandlesAndFlagsAreRefused) {
  const uint32_t handle = Create();
  EXPECT_EQ(Submit({handle, I915_EXEC_FENCE_WAIT}), EINVAL);
  EXPECT_EQ(Submit({handle, 1U << 5}), EINVAL);
  EXPECT_EQ(Wait({}, 0, kNow), EINVAL);
  EXPECT_EQ(client_.Call(DRM_IOCTL_SYNCOBJ_DESTROY, drm_syncobj_destroy{handle}), 0);
  EXPECT_EQ(client_.Call(DRM_IOCTL_SYNCOBJ_DESTROY, drm_syncobj_destroy{handle}), EINVAL);
  EXPECT_EQ(Wait({handle}, 0, kNow), ENOENT);
  EXPECT_EQ(Change(DRM_IOCTL_SYNCOBJ_SIGNAL, handle), ENOENT);
  EXPECT_EQ(Submit({handle, I915_EXEC_FENCE_SIGNAL}), ENOENT);
  EXPECT_EQ(data_.dwords()[0], 0U);
}

}  // namespace
}  // namespace cruller::simulator
