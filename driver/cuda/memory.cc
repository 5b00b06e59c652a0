#include "driver/cuda/memory.h"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

// Kernels may read whole blocks of this size.
constexpr uint64_t kBlockBytes = 16;

class Memory : public hal::Memory {
 public:
  Memory(const Context& context, uint64_t size_bytes)
      : size_bytes_(size_bytes), device_(context), host_(context) {}

  absl::Status Allocate(const Context& context, hal::Placement placement) {
    const Library& cuda = context.library();
    const Context::Scope scope(context);
    const uint64_t padded_bytes = std::max(AlignUp(size_bytes_, kBlockBytes), kBlockBytes);
    if (padded_bytes < size_bytes_) return absl::ResourceExhaustedError("the size is too large");
    if (placement == hal::Placement::kHost) {
      RETURN_IF_ERROR(
          CUDA_CALL(cuda, cuMemHostAlloc, host_.receive(), padded_bytes, kHostAllocationMapped));
      std::memset(host_.get(), 0, padded_bytes);
      return CUDA_CALL(cuda, cuMemHostGetDevicePointer, &address_, host_.get(), 0);
    }
    RETURN_IF_ERROR(CUDA_CALL(cuda, cuMemAlloc, device_.receive(), padded_bytes));
    address_ = device_.get();
    RETURN_IF_ERROR(
        CUDA_CALL(cuda, cuMemsetD8Async, address_, 0, padded_bytes, context.setup_stream()));
    return CUDA_CALL(cuda, cuStreamSynchronize, context.setup_stream());
  }

  uint64_t size_bytes() const override { return size_bytes_; }
  uint64_t device_address() const override { return address_; }
  std::byte* host_pointer() const override { return static_cast<std::byte*>(host_.get()); }

 private:
  const uint64_t size_bytes_;
  DeviceAddress address_ = 0;
  Owned<DeviceAddress, &Library::cuMemFree> device_;
  Owned<void*, &Library::cuMemFreeHost> host_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<hal::Memory>> AllocateMemory(const Context& context,
                                                            uint64_t size_bytes,
                                                            hal::Placement placement) {
  auto memory = std::make_shared<Memory>(context, size_bytes);
  RETURN_IF_ERROR(memory->Allocate(context, placement));
  return memory;
}

}  // namespace cruller::cuda
