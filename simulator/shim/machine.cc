// Creates the shim's GPU and keeps track of its descriptors.
#include "simulator/shim/machine.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstdio>

#include "simulator/shim/interpose.h"

namespace cruller::simulator {
namespace {

// Standard error stands for the kernel's log: no ioctl could carry the text.
void Log(absl::string_view text) {
  std::fprintf(stderr, "i915 shim: %.*s\n", int(text.size()), text.data());
}

}  // namespace

Machine& Machine::Get() {
  static auto* const machine = new Machine;
  return *machine;
}

Machine::Machine() {
  absl::StatusOr<Configuration> configuration = ConfigurationFromEnvironment();
  if (!configuration.ok()) {
    Log(configuration.status().message());
    return;
  }
  configuration_ = *std::move(configuration);
  configuration_.shares_with_children = true;
  if (!configuration_.inject.missing_node) tree_ = DeviceTree(configuration_);
}

int Machine::OpenNode(int flags) {
  if (!node_is_readable()) return Fail(EACCES);
  std::call_once(gpu_created_, [this] {
    auto gpu = Gpu::Create(configuration_, [](const std::string& text) { Log("fault: " + text); });
    if (!gpu.ok()) return Log(gpu.status().message());
    gpu_ = *std::move(gpu);
    opened_.store(this, std::memory_order_release);
  });
  if (gpu_ == nullptr) return Fail(ENODEV);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return -1;
  if (!(flags & O_CLOEXEC)) fcntl(ends[0], F_SETFD, 0);
  struct stat status;
  CRULLER_NEXT(fstat)(ends[0], &status);
  const std::lock_guard lock(mutex_);
  files_.push_back({status.st_dev, status.st_ino, ends[1], std::make_shared<File>(gpu_)});
  return ends[0];
}

std::shared_ptr<File> Machine::FileOf(int descriptor) {
  struct stat status;
  if (CRULLER_NEXT(fstat)(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode)) return nullptr;
  const std::lock_guard lock(mutex_);
  for (const OpenFile& open : files_) {
    if (open.device == status.st_dev && open.inode == status.st_ino) return open.file;
  }
  return nullptr;
}

void Machine::ForgetClosedFiles() {
  const std::lock_guard lock(mutex_);
  std::erase_if(files_, [](const OpenFile& open) {
    pollfd write_end = {.fd = open.write_end};
    if (poll(&write_end, 1, 0) != 1 || !(write_end.revents & POLLERR)) return false;
    CRULLER_NEXT(close)(open.write_end);
    return true;
  });
}

}  // namespace cruller::simulator
