// One GPU behind its render node: what it has, what its kernel offers, and its addresses.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/i915/address_zone.h"
#include "driver/i915/file.h"
#include "hardware/devices/devices.h"
#include "hardware/linux_limits.h"
#include "hardware/render_node.h"
#include "support/mutex.h"

namespace cruller::i915 {

inline constexpr uint64_t kHostAddressBytes = uint64_t{1} << (kAddressBits - 1);

// A reading of the GPU's timestamp counter, taken just after the host's steady clock.
struct ClockSample {
  uint64_t host_ns = 0;
  uint64_t ticks = 0;
};

// Any thread may use it.
class Gpu {
 public:
  // Fails with the reason if the GPU or its kernel is not one that we can drive.
  static absl::StatusOr<std::shared_ptr<Gpu>> Open(std::unique_ptr<hardware::RenderNode> node,
                                                   hardware::PreemptionTimeout timeout);

  // The file in which this process makes objects. A forked child opens one of its own.
  absl::StatusOr<std::shared_ptr<File>> HomeFile();

  const hardware::Part& part() const { return *part_; }
  const hardware::GenInfo& gen() const { return part_->gen(); }
  uint16_t pci_id() const { return pci_id_; }
  uint32_t revision() const { return revision_; }
  uint32_t timestamp_hz() const { return timestamp_hz_; }
  const hardware::PreemptionTimeout& preemption_timeout() const { return preemption_timeout_; }
  bool checks_accesses() const { return checks_accesses_; }
  uint32_t eu_count() const { return eu_count_; }
  uint32_t thread_count() const { return eu_count_ * gen().threads_per_eu; }
  // A thread group runs on one subslice, which may be the one with the most EUs fused off.
  uint32_t max_threads_per_group() const { return min_eus_per_subslice_ * gen().threads_per_eu; }
  uint32_t scratch_slots() const { return std::max(gen().scratch_slots, part_->NumberedThreads()); }
  bool shares_last_level_cache() const { return shares_last_level_cache_; }
  // The most caching that keeps the GPU coherent with the processor.
  hardware::Caching caching() const;
  bool has_mmap_offset() const { return has_mmap_offset_; }

  // Whether the addresses of the host's memory are free for objects that have the same on both.
  bool has_host_addresses() const { return address_space_bytes_ > kHostAddressBytes; }
  uint64_t address_space_bytes() const { return address_space_bytes_; }
  AddressZone& code_zone() const { return *code_zone_; }
  AddressZone& data_zone() const { return *data_zone_; }
  // Of the objects whose pages the driver or Linux provides.
  std::atomic<uint64_t>& allocated_bytes() { return allocated_bytes_; }

  absl::StatusOr<ClockSample> SampleClock();
  // From one reading of the counter to a later one.
  std::chrono::nanoseconds TimeBetween(uint64_t earlier_ticks, uint64_t later_ticks) const;

 private:
  Gpu(std::unique_ptr<hardware::RenderNode> node, hardware::PreemptionTimeout timeout);

  absl::Status Probe();
  int Parameter(int name) const;  // 0 if the kernel does not know it.
  bool QueryTopology();
  void DivideAddresses(uint64_t space_bytes);

  Mutex file_mutex_;
  std::shared_ptr<File> file_;
  const hardware::PreemptionTimeout preemption_timeout_;
  const hardware::Part* part_ = nullptr;
  uint16_t pci_id_ = 0;
  uint32_t revision_ = 0;
  uint32_t timestamp_hz_ = 0;
  uint32_t eu_count_ = 0;
  uint32_t min_eus_per_subslice_ = 0;
  bool shares_last_level_cache_ = false;
  bool has_mmap_offset_ = false;
  bool checks_accesses_ = false;
  uint64_t address_space_bytes_ = 0;
  std::unique_ptr<AddressZone> code_zone_;
  std::unique_ptr<AddressZone> data_zone_;
  std::atomic<uint64_t> allocated_bytes_ = 0;
};

}  // namespace cruller::i915
