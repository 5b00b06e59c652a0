// An open render node. Linux keeps handles, contexts and a record of hangs for each.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hardware/render_node.h"
#include "support/mutex.h"

namespace cruller::i915 {

// The status for a failed system call. `action` completes "cannot ...".
absl::Status ErrnoStatus(int error, const char* action);

class BufferObject;

// Linux gives a file one handle for a dma-buf however often it is imported, and the first close
// ends it. A batch can list it only once, so the imports share one object.
struct DmaBufferImports {
  Mutex mutex;
  std::map<uint32_t, std::weak_ptr<BufferObject>> by_handle;
};

// Any thread may use it.
class File {
 public:
  explicit File(std::unique_ptr<hardware::RenderNode> node) : node_(std::move(node)) {}
  ~File();

  // Another on the same GPU.
  absl::StatusOr<std::shared_ptr<File>> Reopen() const;

  // Whether this process is a forked child, and the file its parent's. Whatever the child did with
  // it would happen to the parent, so every ioctl then fails.
  bool is_inherited() const {
    return fork_generation_ != ForkGeneration() && !node_->IsCopiedByFork();
  }

  // Repeats the call while it is interrupted. Returns 0 or an errno value.
  int TryIoctl(unsigned long request, void* argument) const;
  absl::Status Ioctl(unsigned long request, void* argument, const char* action) const;
  void CloseHandle(uint32_t handle) const;

  hardware::RenderNode& node() const { return *node_; }
  DmaBufferImports& dma_buffer_imports() { return dma_buffer_imports_; }

 private:
  std::unique_ptr<hardware::RenderNode> node_;
  const uint32_t fork_generation_ = ForkGeneration();
  DmaBufferImports dma_buffer_imports_;
};

}  // namespace cruller::i915
