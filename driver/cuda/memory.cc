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

class SharedPages : public hal::Memory {
 public:
  SharedPages(const Context& context, std::shared_ptr<std::byte> pages, uint64_t size_bytes)
      : pages_(std::move(pages)), size_bytes_(size_bytes), registration_(context) {}

  absl::Status Register(const Context& context) {
    const Library& cuda = context.library();
    const Context::Scope scope(context);
    const Result result = cuda.cuMemHostRegister(pages_.get(), size_bytes_,
                                                 kRegistrationPortable | kRegistrationMapped);
    // The first GPU's registration serves the others too.
    if (result != Result::kHostMemoryAlreadyRegistered) {
      RETURN_IF_ERROR(cuda.ToStatus(result, "cuMemHostRegister"));
      *registration_.receive() = pages_.get();
    }
    DeviceAddress address = 0;
    RETURN_IF_ERROR(CUDA_CALL(cuda, cuMemHostGetDevicePointer, &address, pages_.get(), 0));
    if (address == device_address()) return absl::OkStatus();
    return absl::UnimplementedError("the GPU cannot use the host's addresses");
  }

  uint64_t size_bytes() const override { return size_bytes_; }
  uint64_t device_address() const override { return reinterpret_cast<uintptr_t>(pages_.get()); }
  std::byte* host_pointer() const override { return pages_.get(); }

 private:
  const std::shared_ptr<std::byte> pages_;
  const uint64_t size_bytes_;
  Owned<void*, &Library::cuMemHostUnregister> registration_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<hal::Memory>> AllocateMemory(const Context& context,
                                                            uint64_t size_bytes,
                                                            hal::Placement placement) {
  auto memory = std::make_shared<Memory>(context, size_bytes);
  RETURN_IF_ERROR(memory->Allocate(context, placement));
  return memory;
}

absl::StatusOr<std::shared_ptr<hal::Memory>> SharePages(const Context& context,
                                                        std::shared_ptr<std::byte> pages,
                                                        uint64_t size_bytes) {
  auto memory = std::make_shared<SharedPages>(context, std::move(pages), size_bytes);
  RETURN_IF_ERROR(memory->Register(context));
  return memory;
}

}  // namespace cruller::cuda
