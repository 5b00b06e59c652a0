// The GPU that the shim shows to its process, and the files that are open on it.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "simulator/configuration.h"
#include "simulator/linux/file.h"
#include "simulator/linux/gpu.h"
#include "simulator/shim/device_tree.h"
#include "support/mutex.h"

namespace cruller::simulator {

// An open node is the read end of a pipe, known by its inode. So a duplicate works too, and the
// other end tells when the last one has closed.
class Machine {
 public:
  // Made when the process first looks for a GPU, and never destroyed.
  static Machine& Get();
  // Null until the node has been opened, so other programs pay nothing.
  static Machine* IfOpened() { return opened_.load(std::memory_order_acquire); }

  const DeviceTree& tree() const { return tree_; }
  bool node_is_readable() const { return !configuration_.inject.unreadable_node; }
  Gpu& gpu() { return *gpu_; }

  // Returns a descriptor, or -1 with errno set.
  int OpenNode(int flags);
  std::shared_ptr<File> FileOf(int descriptor);
  void ForgetClosedFiles();

 private:
  struct OpenFile {
    dev_t device;
    ino_t inode;
    int write_end;
    std::shared_ptr<File> file;
  };

  Machine();

  static inline std::atomic<Machine*> opened_ = nullptr;

  Configuration configuration_;
  DeviceTree tree_;
  std::once_flag gpu_created_;
  std::shared_ptr<Gpu> gpu_;
  Mutex mutex_;
  std::vector<OpenFile> files_;
};

}  // namespace cruller::simulator
