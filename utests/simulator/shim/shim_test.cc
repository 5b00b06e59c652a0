// An ordinary client of libdrm, run with the shim preloaded.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace {

constexpr char kNode[] = "/dev/dri/renderD128";
constexpr size_t kPage = 4096;

std::string Take(char* text) {
  const std::string copy = text == nullptr ? "(null)" : text;
  std::free(text);
  return copy;
}

uint32_t CreateObject(int node) {
  drm_i915_gem_create create = {.size = kPage};
  EXPECT_EQ(drmIoctl(node, DRM_IOCTL_I915_GEM_CREATE, &create), 0);
  return create.handle;
}

int CountDescriptors() {
  int count = 0;
  for (int descriptor = 0; descriptor < 256; ++descriptor) count += fcntl(descriptor, F_GETFD) >= 0;
  return count;
}

TEST(Shim, LibdrmDiscoversOneIntelGpu) {
  drmDevicePtr devices[4];
  ASSERT_EQ(drmGetDevices2(DRM_DEVICE_GET_PCI_REVISION, devices, 4), 1);
  const drmDevice& device = *devices[0];
  ASSERT_EQ(device.bustype, DRM_BUS_PCI);
  EXPECT_EQ(device.deviceinfo.pci->vendor_id, 0x8086);
  EXPECT_EQ(device.deviceinfo.pci->device_id, 0x5916);
  EXPECT_EQ(device.businfo.pci->dev, 2);
  ASSERT_EQ(device.available_nodes, 1 << DRM_NODE_RENDER);
  EXPECT_STREQ(device.nodes[DRM_NODE_RENDER], kNode);
  drmFreeDevices(devices, 1);
}

TEST(Shim, LibdrmKnowsTheOpenNode) {
  const int node = open("/dev/dri/by-path/pci-0000:00:02.0-render", O_RDWR);
  ASSERT_GE(node, 0);
  drmVersionPtr version = drmGetVersion(node);
  ASSERT_NE(version, nullptr);
  EXPECT_STREQ(version->name, "i915");
  drmFreeVersion(version);
  EXPECT_EQ(drmGetNodeTypeFromFd(node), DRM_NODE_RENDER);
  EXPECT_EQ(Take(drmGetDeviceNameFromFd2(node)), kNode);
  EXPECT_EQ(Take(drmGetRenderDeviceNameFromFd(node)), kNode);
  drmDevicePtr device = nullptr;
  EXPECT_EQ(drmGetDevice2(node, 0, &device), 0);
  drmFreeDevice(&device);
  close(node);
}

TEST(Shim, EachOpenHasItsOwnHandlesAndADuplicateSharesThem) {
  const int before = CountDescriptors();
  const int first = open(kNode, O_RDWR);
  const int second = open(kNode, O_RDWR);
  const int duplicate = dup(first);
  drm_gem_close object = {CreateObject(first)};
  close(first);
  EXPECT_EQ(drmIoctl(second, DRM_IOCTL_GEM_CLOSE, &object), -1);
  EXPECT_EQ(errno, EINVAL);
  EXPECT_EQ(drmIoctl(duplicate, DRM_IOCTL_GEM_CLOSE, &object), 0);
  close(second);
  close(duplicate);
  EXPECT_EQ(CountDescriptors(), before);
}

TEST(Shim, MappingsShareAnObjectAndOutliveTheNode) {
  const int node = open(kNode, O_RDWR);
  drm_i915_gem_mmap_offset offset = {.handle = CreateObject(node), .flags = I915_MMAP_OFFSET_WB};
  ASSERT_EQ(drmIoctl(node, DRM_IOCTL_I915_GEM_MMAP_OFFSET, &offset), 0);
  const auto map = [&] {
    return static_cast<int*>(
        mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_SHARED, node, offset.offset));
  };
  int* first = map();
  int* second = map();
  ASSERT_NE(first, MAP_FAILED);
  close(node);
  *first = 7;
  EXPECT_EQ(munmap(first, kPage), 0);
  EXPECT_EQ(*second, 7);
  EXPECT_EQ(munmap(second, kPage), 0);
}

TEST(Shim, OtherFilesAreUntouched) {
  const int node = open(kNode, O_RDWR);
  const std::string path = testing::TempDir() + "plain";
  std::ofstream(path) << "text";
  const int file = open(path.c_str(), O_RDONLY);
  void* mapped = mmap(nullptr, 4, PROT_READ, MAP_PRIVATE, file, 0);
  EXPECT_EQ(std::string(static_cast<char*>(mapped), 4), "text");
  EXPECT_EQ(munmap(mapped, 4), 0);
  EXPECT_EQ(drmGetVersion(file), nullptr);
  EXPECT_EQ(access("/dev/dri/renderD129", F_OK), -1);
  close(file);
  close(node);
}

// The shim reads its variables once, so these run in new processes.
void ExitWithErrorOfOpen(const char* variable, const char* value) {
  setenv(variable, value, 1);
  std::exit(open(kNode, O_RDWR) < 0 ? errno : 0);
}

TEST(ShimDeathTest, TheNodeCanBeMissingOrUnreadable) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  using testing::ExitedWithCode;
  EXPECT_EXIT(ExitWithErrorOfOpen("CRULLER_SIM_INJECT", "missing-node"), ExitedWithCode(ENOENT),
              "");
  EXPECT_EXIT(ExitWithErrorOfOpen("CRULLER_SIM_INJECT", "unreadable-node"), ExitedWithCode(EACCES),
              "");
  EXPECT_EXIT(ExitWithErrorOfOpen("CRULLER_SIM_PCI_ID", "0x1234"), ExitedWithCode(ENODEV),
              "0x1234 is not a Gen8, Gen9 or Gen11 part");
}

}  // namespace
