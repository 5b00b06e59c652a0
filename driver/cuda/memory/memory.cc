#include "driver/cuda/memory/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <utility>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

class DeviceMemory : public Memory {
 public:
  DeviceMemory(const Context& context, const std::shared_ptr<DeviceBlock>& block,
               uint64_t size_bytes)
      : Memory(context, block, block->get(), nullptr, size_bytes), clear_(context) {}

  DeferredClear* deferred_clear() override { return &clear_; }

 private:
  DeferredClear clear_;
};

// The host and the GPU share one space of addresses, in which libcuda keeps a device block's range
// from other use with a mapping that allows no access. This lends the host pages of its own there.
class Mirror {
 public:
  Mirror(std::shared_ptr<DeviceBlock> block, DeviceAddress address, uint64_t size_bytes)
      : block_(std::move(block)), address_(address), size_bytes_(size_bytes) {}
  Mirror(const Mirror&) = delete;
  ~Mirror() { Map(PROT_NONE); }

  bool Open() { return Map(PROT_READ | PROT_WRITE); }

 private:
  bool Map(int protection) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the point.
    return mmap(reinterpret_cast<void*>(address_), size_bytes_, protection,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
  }

  const std::shared_ptr<DeviceBlock> block_;
  const DeviceAddress address_;
  const uint64_t size_bytes_;
};

class MirroredMemory : public Memory {
 public:
  using Memory::Memory;

  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is the point.
  std::byte* mirror() const override { return reinterpret_cast<std::byte*>(device_address()); }
};

// The caller's pages, while they are pinned.
struct Registration {
  std::shared_ptr<std::byte> pages;
  Owned<void*, &Library::cuMemHostUnregister> pinned;
};

}  // namespace

Memory::Memory(const Context& context, std::shared_ptr<const void> owner, DeviceAddress address,
               std::byte* host_pointer, uint64_t size_bytes)
    : context_(context),
      owner_(std::move(owner)),
      address_(address),
      host_pointer_(host_pointer),
      size_bytes_(size_bytes) {}

// Holds a pinned block, and takes it off the list before it goes back to its pool.
class Allocator::Listing {
 public:
  Listing(Allocator& allocator, std::shared_ptr<PinnedBlock> block)
      : allocator_(allocator), block_(std::move(block)) {}
  Listing(const Listing&) = delete;
  ~Listing() {
    const std::lock_guard lock(allocator_.mutex_);
    allocator_.pinned_by_start_.erase(block_->start());
  }

 private:
  Allocator& allocator_;
  const std::shared_ptr<PinnedBlock> block_;
};

Allocator::Allocation Allocator::OnDevice(uint64_t size_bytes) {
  ASSIGN_OR_RETURN(const auto block, pools_.TakeDeviceBlock(size_bytes));
  return std::make_shared<DeviceMemory>(pools_.context(), block, size_bytes);
}

Allocator::Allocation Allocator::OnHost(uint64_t size_bytes, bool must_be_zero) {
  ASSIGN_OR_RETURN(const auto block, pools_.TakePinnedBlock(size_bytes));
  std::byte* const start = block->start();
  if (must_be_zero) std::memset(start, 0, AlignUp(size_bytes, Memory::kReadBytes));
  auto memory = std::make_shared<Memory>(pools_.context(), std::make_shared<Listing>(*this, block),
                                         block->address, start, size_bytes);
  const std::lock_guard lock(mutex_);
  pinned_by_start_[start] = {size_bytes, memory};
  return memory;
}

Allocator::Allocation Allocator::Mirrored(uint64_t size_bytes) {
  const Context& context = pools_.context();
  const uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  const uint64_t mirrored_bytes = AlignUp(size_bytes, page_bytes);
  // The page more is for alignment. Part of it is left at the end, so no two allocations touch.
  ASSIGN_OR_RETURN(auto block, pools_.TakeDeviceBlock(mirrored_bytes + page_bytes));
  const DeviceAddress address = AlignUp(block->get(), page_bytes);
  auto mirror = std::make_shared<Mirror>(std::move(block), address, mirrored_bytes);
  if (!mirror->Open()) return absl::ResourceExhaustedError("cannot map the host's pages");

  // Every launch that follows pointers names all such memory, so it is not left to prepare any.
  const Context::Scope scope(context);
  RETURN_IF_ERROR(CUDA_CALL(context.library(), cuMemsetD8Async, address, 0, mirrored_bytes,
                            context.setup_stream()));
  RETURN_IF_ERROR(CUDA_CALL(context.library(), cuStreamSynchronize, context.setup_stream()));
  return std::make_shared<MirroredMemory>(context, std::move(mirror), address, nullptr, size_bytes);
}

Allocator::Allocation Allocator::Share(std::shared_ptr<std::byte> pages, uint64_t size_bytes) {
  const Context& context = pools_.context();
  const Library& cuda = context.library();
  std::byte* const start = pages.get();
  auto registration = std::make_shared<Registration>(
      Registration{std::move(pages), decltype(Registration::pinned)(context)});
  const Context::Scope scope(context);
  const Result result = cuda.cuMemHostRegister(start, size_bytes, kPinnedPortable | kPinnedMapped);
  // The first GPU's registration serves the others too.
  if (result != Result::kHostMemoryAlreadyRegistered) {
    RETURN_IF_ERROR(cuda.ToStatus(result, "cuMemHostRegister"));
    *registration->pinned.receive() = start;
  }
  DeviceAddress address = 0;
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuMemHostGetDevicePointer, &address, start, 0));
  if (address != reinterpret_cast<uintptr_t>(start)) {
    return absl::UnimplementedError("the GPU cannot use the host's addresses");
  }
  return std::make_shared<Memory>(context, std::move(registration), address, start, size_bytes);
}

std::shared_ptr<Memory> Allocator::FindPinned(std::span<std::byte> bytes) {
  std::unique_lock lock(mutex_);
  const auto below = pinned_by_start_.lower_bound(bytes.data());
  if (below == pinned_by_start_.end()) return nullptr;
  const uint64_t offset_bytes = bytes.data() - below->first;
  if (offset_bytes + bytes.size() > below->second.size_bytes) return nullptr;
  const std::shared_ptr<Memory> whole = below->second.memory.lock();
  lock.unlock();
  if (!whole) return nullptr;
  return std::make_shared<Memory>(pools_.context(), whole, whole->device_address() + offset_bytes,
                                  bytes.data(), bytes.size());
}

}  // namespace cruller::cuda
