#include "driver/core/memory/shared_memory.h"

#include <sys/mman.h>

#include <iterator>

#include "driver/core/error.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {

namespace {

// Pages of the host, which all the devices use in place.
absl::StatusOr<Aliases> AllocateOnHost(std::span<Device* const> devices, uint64_t size_bytes) {
  // No device has the last page. So an overrun does no harm, and no allocation starts at the end of
  // another.
  const uint64_t shared_bytes = AlignUp(size_bytes, kPageBytes);
  const uint64_t mapped_bytes = shared_bytes + kPageBytes;
  void* const start =
      mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return Error(CL_OUT_OF_HOST_MEMORY, "cannot map shared memory");
  const std::shared_ptr<std::byte> pages(static_cast<std::byte*>(start),
                                         [=](std::byte* own) { munmap(own, mapped_bytes); });
  Aliases aliases;
  for (const Device* device : devices) {
    ASSIGN_OR_RETURN(aliases.emplace_back(), device->hal().Share(pages, shared_bytes));
  }
  return aliases;
}

}  // namespace

absl::StatusOr<void*> SharedMemory::Allocate(std::span<Device* const> devices, uint64_t size_bytes,
                                             const SharedOrigin& origin) {
  const bool may_be_mirrored =
      origin.kind == SharedOrigin::Kind::kVirtual || origin.kind == SharedOrigin::Kind::kDevice;
  auto aliases = std::make_shared<Aliases>();
  std::byte* start = nullptr;
  if (may_be_mirrored && devices.size() == 1 && devices.front()->is_discrete()) {
    ASSIGN_OR_RETURN(aliases->emplace_back(),
                     devices.front()->hal().Allocate(size_bytes, hal::Placement::kMirrored));
    start = aliases->front()->mirror();
  } else {
    ASSIGN_OR_RETURN(*aliases, AllocateOnHost(devices, size_bytes));
    start = aliases->front()->host_pointer();
  }
  const std::lock_guard lock(mutex_);
  starts_[reinterpret_cast<uintptr_t>(start)] = {std::move(aliases), 0, size_bytes,
                                                 std::make_shared<Poison>(), origin};
  return start;
}

void SharedMemory::Free(const void* start) {
  std::unique_lock lock(mutex_);
  const auto freed = starts_.extract(reinterpret_cast<uintptr_t>(start));
  if (!freed.empty()) {
    const uintptr_t end = freed.key() + freed.mapped().remaining_bytes;
    mappings_.erase(mappings_.lower_bound(freed.key()), mappings_.lower_bound(end));
  }
  lock.unlock();  // A device may wait before it lets go.
}

std::optional<SharedPlace> SharedMemory::Find(const void* address) const {
  const std::lock_guard lock(mutex_);
  const auto below = starts_.lower_bound(reinterpret_cast<uintptr_t>(address));
  if (below == starts_.end()) return std::nullopt;
  const auto& [start, whole] = *below;
  const uint64_t offset_bytes = reinterpret_cast<uintptr_t>(address) - start;
  if (offset_bytes > whole.remaining_bytes) return std::nullopt;
  return SharedPlace{whole.allocation, offset_bytes, whole.remaining_bytes - offset_bytes,
                     whole.poison, whole.origin};
}

void SharedMemory::AddMapping(const void* start, const SharedMapping& mapping) {
  const std::lock_guard lock(mutex_);
  mappings_.emplace(reinterpret_cast<uintptr_t>(start), mapping);
}

std::optional<SharedMapping> SharedMemory::RemoveMapping(const void* start) {
  const std::lock_guard lock(mutex_);
  const auto [first, end] = mappings_.equal_range(reinterpret_cast<uintptr_t>(start));
  if (first == end) return std::nullopt;
  return mappings_.extract(std::prev(end)).mapped();
}

std::vector<SharedPlace> SharedMemory::All() const {
  std::vector<SharedPlace> places;
  const std::lock_guard lock(mutex_);
  places.reserve(starts_.size());
  for (const auto& [start, whole] : starts_) places.push_back(whole);
  return places;
}

}  // namespace cruller::core
