// What lies behind a memory object, and behind its sub-buffers and views: one allocation on each
// device that has used it, and a copy on the host for mapping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/context.h"
#include "driver/core/memory/coherence.h"
#include "driver/core/memory/poison.h"
#include "driver/core/memory/transfer.h"
#include "support/mutex.h"

namespace cruller::core {

class Storage {
 public:
  // Either linear memory or an opaque image.
  struct Allocation {
    std::shared_ptr<hal::Memory> memory;
    std::shared_ptr<hal::Image> image;
  };

  struct Description {
    uint64_t size_bytes = 0;
    std::optional<hal::ImageDescription> image;
    HostBox contents;             // With a null start, zeros.
    bool uses_contents = false;   // CL_MEM_USE_HOST_PTR.
    bool is_for_mapping = false;  // CL_MEM_ALLOC_HOST_PTR.
  };

  // Allocates on the context's first device, unless it has no contents and there are others. The
  // context must outlive the result.
  static absl::StatusOr<std::shared_ptr<Storage>> Create(Context& context, const Description&);
  Storage(Context& context, const Description& description);
  // Of bytes that the devices reach in place, so that all are always current.
  Storage(Context& context, const Aliases& aliases, std::shared_ptr<Poison> poison);

  Poison& poison() const { return *poison_; }
  // Null unless a device checks accesses, and this is linear memory that started with no contents.
  const std::shared_ptr<WrittenBytes>& written() const { return written_; }

  // Whether `MakeCurrent` would have nothing to copy.
  bool IsCurrent(const Device& device, ByteRange range);
  // Brings `range` to `device` for a command, which outdates the other copies if it writes.
  absl::Status MakeCurrent(Device& device, ByteRange range, bool writes);
  // Valid after `MakeCurrent`.
  const Allocation& On(const Device& device) const {
    return allocations_[context_.IndexOf(device)];
  }

  // Where the first byte appears when `mapped_bytes` of it are mapped from `device`.
  absl::StatusOr<std::byte*> MappingBase(Device& device, uint64_t mapped_bytes);

 private:
  struct Free {
    void operator()(std::byte* bytes) const { std::free(bytes); }
  };

  absl::Status Allocate(Device& device);
  absl::Status Migrate(Device& source, Device& destination, ByteRange range);
  absl::Status TransferNow(Device& device, Direction direction, ByteRange range, const HostBox&);

  Context& context_;
  const Description description_;
  const bool is_aliased_ = false;
  const std::shared_ptr<Poison> poison_ = std::make_shared<Poison>();
  std::shared_ptr<WrittenBytes> written_;

  Mutex mutex_;
  std::vector<Allocation> allocations_;  // In the order of the context's devices.
  CoherenceMap coherence_;
  // The copy for mapping is one of these.
  std::shared_ptr<hal::Memory> pinned_shadow_;
  std::unique_ptr<std::byte, Free> shadow_;
};

// All of an image.
blit::Region WholeRegion(const hal::ImageDescription& image);

// Whether `device` can use the application's memory at `address` in place, as a buffer or a view.
bool CanUseInPlace(const Device& device, const void* address);

}  // namespace cruller::core
