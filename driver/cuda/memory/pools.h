// The blocks of memory and the arrays that a GPU's resources are made of, and their spares.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "driver/cuda/context.h"
#include "driver/cuda/memory/recycler.h"

namespace cruller::cuda {

using DeviceBlock = Owned<DeviceAddress, &Library::cuMemFree>;

// Memory of the host that the GPU can reach.
struct PinnedBlock {
  Owned<void*, &Library::cuMemFreeHost> host;
  DeviceAddress address = 0;

  std::byte* start() const { return static_cast<std::byte*>(host.get()); }
};

struct Array {
  Owned<ArrayHandle, &Library::cuArrayDestroy> handle;
  Owned<SurfaceHandle, &Library::cuSurfObjectDestroy> surface;
};

// What it gives has stale contents, and comes back when it is dropped. Queues hold what their
// commands use, so a spare is always idle. Any thread may use it.
class Pools {
 public:
  Pools(const Context& context, uint64_t device_memory_bytes);

  const Context& context() const { return context_; }

  // A block may be larger than asked. Its size is a multiple of 512.
  absl::StatusOr<std::shared_ptr<DeviceBlock>> TakeDeviceBlock(uint64_t size_bytes);
  absl::StatusOr<std::shared_ptr<PinnedBlock>> TakePinnedBlock(uint64_t size_bytes);
  absl::StatusOr<std::shared_ptr<Array>> TakeArray(const ArrayDescriptor& descriptor,
                                                   uint64_t size_bytes);

  void FreeSpares();
  // Makes a call that takes memory. If too little is left, frees the spares and calls it again.
  absl::Status MakingRoom(absl::FunctionRef<absl::Status()> call);

 private:
  using ArrayKey = std::tuple<size_t, size_t, size_t, ArrayFormat, unsigned, unsigned>;

  const Context& context_;
  Recycler<uint64_t, DeviceBlock> device_blocks_;
  Recycler<uint64_t, PinnedBlock> pinned_blocks_;
  Recycler<ArrayKey, Array> arrays_;
};

}  // namespace cruller::cuda
