// One GPU behind its render node: what it has, what its kernel offers, and its addresses.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/i915/address_zone.h"
#include "hardware/devices/devices.h"
#include "hardware/render_node.h"
#include "support/mutex.h"

namespace cruller::i915 {

// Addresses below 2^47 are left for memory that has the same address on the host. Code comes first,
// because the instruction heap spans at most 4 GiB.
inline constexpr uint64_t kCodeZoneStart = uint64_t{1} << (kAddressBits - 1);
inline constexpr uint64_t kDataZoneStart = kCodeZoneStart + (uint64_t{1} << 32);
inline constexpr uint64_t kDataZoneEnd = (uint64_t{1} << kAddressBits) - (uint64_t{1} << 32);

// The status for a failed system call. `action` completes "cannot ...".
absl::Status ErrnoStatus(int error, const char* action);

// A reading of the GPU's timestamp counter, taken just after the host's steady clock.
struct ClockSample {
  uint64_t host_ns = 0;
  uint64_t ticks = 0;
};

class BufferObject;

// Linux gives a file one handle for a dma-buf however often it is imported, and the first close
// ends it. A batch can list it only once, so the imports share one object.
struct DmaBufferImports {
  struct Import {
    std::weak_ptr<BufferObject> object;
    int holders = 0;  // That object, and earlier ones that are being destroyed.
  };

  Mutex mutex;
  std::map<uint32_t, Import> by_handle;
};

// Any thread may use it.
class Gpu {
 public:
  // Fails with the reason if the GPU or its kernel is not one that we can drive.
  static absl::StatusOr<std::shared_ptr<Gpu>> Open(std::unique_ptr<hardware::RenderNode> node);

  // Repeats the call while it is interrupted. Returns 0 or an errno value.
  int TryIoctl(unsigned long request, void* argument) const;
  absl::Status Ioctl(unsigned long request, void* argument, const char* action) const;
  hardware::RenderNode& node() const { return *node_; }

  const hardware::Part& part() const { return *part_; }
  uint16_t pci_id() const { return pci_id_; }
  uint32_t eu_count() const { return eu_count_; }
  uint32_t thread_count() const { return eu_count_ * part_->platform.threads_per_eu; }
  // A thread group runs on one subslice, which may be the one with the most EUs fused off.
  uint32_t max_threads_per_group() const {
    return min_eus_per_subslice_ * part_->platform.threads_per_eu;
  }
  uint32_t scratch_slots() const;
  bool shares_last_level_cache() const { return shares_last_level_cache_; }
  bool has_mmap_offset() const { return has_mmap_offset_; }

  AddressZone& code_zone() { return code_zone_; }
  AddressZone& data_zone() { return data_zone_; }
  DmaBufferImports& dma_buffer_imports() { return dma_buffer_imports_; }
  // Of the objects that Linux provides the pages for.
  std::atomic<uint64_t>& allocated_bytes() { return allocated_bytes_; }

  absl::StatusOr<ClockSample> SampleClock() const;
  // The host's time at a reading of the counter that is later than the sample.
  uint64_t HostNanoseconds(const ClockSample& sample, uint64_t ticks) const;

 private:
  explicit Gpu(std::unique_ptr<hardware::RenderNode> node) : node_(std::move(node)) {}

  absl::Status Probe();
  int Parameter(int name) const;  // 0 if the kernel does not know it.
  bool QueryTopology();

  const std::unique_ptr<hardware::RenderNode> node_;
  const hardware::Part* part_ = nullptr;
  uint16_t pci_id_ = 0;
  uint32_t eu_count_ = 0;
  uint32_t min_eus_per_subslice_ = 0;
  bool shares_last_level_cache_ = false;
  bool has_mmap_offset_ = false;
  AddressZone code_zone_{kCodeZoneStart, kDataZoneStart - kPageBytes};
  AddressZone data_zone_{kDataZoneStart, kDataZoneEnd};
  DmaBufferImports dma_buffer_imports_;
  std::atomic<uint64_t> allocated_bytes_ = 0;
};

}  // namespace cruller::i915
