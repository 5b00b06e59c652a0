// A context's shared virtual memory: bytes with one address on the host and on every device. If the
// context has one discrete device, they live there, and maps copy them to a mirror on the host.
// Otherwise all use the same pages of the host.
#pragma once

#include <CL/cl.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/core/device.h"
#include "driver/core/memory/poison.h"
#include "support/mutex.h"

namespace cruller::core {

inline constexpr uint64_t kPageBytes = 4096;

// The same bytes as each of a context's devices reaches them, in the order of the devices. It is
// null for one that cannot.
using Aliases = std::vector<std::shared_ptr<hal::Memory>>;

// What the application asked for.
struct SharedOrigin {
  enum class Kind {
    kVirtual,  // clSVMAlloc, which the host reaches through maps.
    // These are of cl_intel_unified_shared_memory. The host reaches the last two at any time.
    kDevice,
    kHost,
    kShared,
  };

  Kind kind = Kind::kVirtual;
  Device* device = nullptr;
  cl_bitfield flags = 0;
};

// A place in an allocation, which it keeps alive.
struct SharedPlace {
  std::shared_ptr<const Aliases> allocation;
  uint64_t offset_bytes = 0;
  uint64_t remaining_bytes = 0;
  std::shared_ptr<Poison> poison;  // Of the allocation.
  SharedOrigin origin;

  bool is_mirrored() const { return allocation->front()->mirror() != nullptr; }
  Footprint whole_allocation() const { return {0, {offset_bytes + remaining_bytes}}; }
};

// A range of a mirror that the application has mapped.
struct SharedMapping {
  uint64_t size_bytes = 0;
  cl_map_flags flags = 0;
};

// Any thread may use it. What is still allocated at its end is freed.
class SharedMemory {
 public:
  // The memory is aligned to a page, and reads as zero.
  absl::StatusOr<void*> Allocate(std::span<Device* const> devices, uint64_t size_bytes,
                                 const SharedOrigin& origin);
  // Does nothing unless an allocation starts here. Commands that use it still finish.
  void Free(const void* start);
  // The end of an allocation is also a place in it.
  std::optional<SharedPlace> Find(const void* address) const;
  // The start of each allocation.
  std::vector<SharedPlace> All() const;

  // These only keep the books. Of mappings with the same start, the latest is removed first.
  void AddMapping(const void* start, const SharedMapping& mapping);
  std::optional<SharedMapping> RemoveMapping(const void* start);

 private:
  mutable Mutex mutex_;
  std::map<uintptr_t, SharedPlace, std::greater<>> starts_;
  std::multimap<uintptr_t, SharedMapping> mappings_;
};

}  // namespace cruller::core
