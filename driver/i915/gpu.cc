// Asks the kernel about the GPU, in the ways that Linux has offered since 4.5.
#include "driver/i915/gpu.h"

#include <i915_drm.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "hardware/commands/registers.h"
#include "hardware/state/mocs.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {

Gpu::Gpu(std::unique_ptr<hardware::RenderNode> node, hardware::PreemptionTimeout timeout)
    : file_(std::make_shared<File>(std::move(node))), preemption_timeout_(std::move(timeout)) {}

absl::StatusOr<std::shared_ptr<Gpu>> Gpu::Open(std::unique_ptr<hardware::RenderNode> node,
                                               hardware::PreemptionTimeout timeout) {
  std::shared_ptr<Gpu> gpu(new Gpu(std::move(node), std::move(timeout)));
  RETURN_IF_ERROR(gpu->Probe());
  gpu->checks_accesses_ = gpu->file_->node().ChecksAccesses();
  if (gpu->checks_accesses_) gpu->data_zone().SpreadOut();
  return gpu;
}

absl::StatusOr<std::shared_ptr<File>> Gpu::HomeFile() {
  const std::lock_guard lock(file_mutex_);
  if (file_->is_inherited()) {
    ASSIGN_OR_RETURN(file_, file_->Reopen());
  }
  return file_;
}

int Gpu::Parameter(int name) const {
  int value = 0;
  drm_i915_getparam parameter = {.param = name, .value = &value};
  return file_->TryIoctl(DRM_IOCTL_I915_GETPARAM, &parameter) == 0 ? value : 0;
}

absl::Status Gpu::Probe() {
  // Another driver would read i915's ioctl numbers as its own.
  char driver[32] = {};
  drm_version version = {.name_len = sizeof driver - 1, .name = driver};
  RETURN_IF_ERROR(file_->Ioctl(DRM_IOCTL_VERSION, &version, "identify the kernel driver"));
  if (std::string_view(driver) != "i915") {
    return absl::UnimplementedError(FormatText("its kernel driver is %s, not i915", driver));
  }

  pci_id_ = Parameter(I915_PARAM_CHIPSET_ID);
  part_ = hardware::FindPart(pci_id_);
  if (part_ == nullptr) {
    return absl::UnimplementedError(
        FormatText("device %#06x is not a Gen8, Gen9 or Gen11 part", pci_id_));
  }
  if (Parameter(I915_PARAM_HAS_EXEC_SOFTPIN) == 0) {
    return absl::UnimplementedError("the kernel cannot soft-pin buffers, which needs Linux 4.5");
  }
  drm_i915_gem_context_param address_space = {.param = I915_CONTEXT_PARAM_GTT_SIZE};
  RETURN_IF_ERROR(
      file_->Ioctl(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM, &address_space, "size the address space"));
  // In a shared address space, another program could hold the addresses that we choose.
  if (Parameter(I915_PARAM_HAS_ALIASING_PPGTT) < I915_GEM_PPGTT_FULL) {
    return absl::UnimplementedError("the kernel gives contexts no address space of their own");
  }
  DivideAddresses(address_space.value);

  constexpr int kFirstVersionWithMmapOffset = 4;
  has_mmap_offset_ = Parameter(I915_PARAM_MMAP_GTT_VERSION) >= kFirstVersionWithMmapOffset;
  shares_last_level_cache_ = Parameter(I915_PARAM_HAS_LLC) != 0;

  revision_ = std::max(Parameter(I915_PARAM_REVISION), 0);
  // Since Linux 4.16. The firmware chooses the clock, so the table holds only the usual one.
  const int timestamp_hz = Parameter(I915_PARAM_CS_TIMESTAMP_FREQUENCY);
  timestamp_hz_ = timestamp_hz > 0 ? timestamp_hz : part_->gen().timestamp_hz;

  if (!QueryTopology()) {
    const int eus = Parameter(I915_PARAM_EU_TOTAL);
    const int subslices = Parameter(I915_PARAM_SUBSLICE_TOTAL);
    const bool known = subslices > 0 && eus >= subslices;
    eu_count_ = known ? eus : part_->topology.eus();
    min_eus_per_subslice_ = known ? eus / subslices : part_->topology.eus_per_subslice;
  }
  return absl::OkStatus();
}

// Since Linux 4.17.
bool Gpu::QueryTopology() {
  drm_i915_query_item item = {.query_id = DRM_I915_QUERY_TOPOLOGY_INFO};
  drm_i915_query query = {.num_items = 1, .items_ptr = reinterpret_cast<uintptr_t>(&item)};
  const auto ask = [&] {
    return file_->TryIoctl(DRM_IOCTL_I915_QUERY, &query) == 0 &&
           item.length >= int{sizeof(drm_i915_query_topology_info)};
  };
  if (!ask()) return false;
  std::vector<uint8_t> reply(item.length);
  item.data_ptr = reinterpret_cast<uintptr_t>(reply.data());
  if (!ask()) return false;

  const auto& info = *reinterpret_cast<const drm_i915_query_topology_info*>(reply.data());
  const size_t subslices = size_t{info.max_slices} * info.max_subslices;
  const size_t first_mask = sizeof info + info.eu_offset;
  if (first_mask + subslices * info.eu_stride > reply.size()) return false;
  min_eus_per_subslice_ = info.max_eus_per_subslice;
  for (size_t subslice = 0; subslice < subslices; ++subslice) {
    uint32_t eus = 0;
    for (size_t i = 0; i < info.eu_stride; ++i) {
      eus += std::popcount(reply[first_mask + subslice * info.eu_stride + i]);
    }
    eu_count_ += eus;
    if (eus != 0) min_eus_per_subslice_ = std::min(min_eus_per_subslice_, eus);
  }
  return eu_count_ != 0;
}

// Code comes first, because the instruction heap spans at most 4 GiB. No object is near either end.
void Gpu::DivideAddresses(uint64_t space_bytes) {
  constexpr uint64_t kMostCodeBytes = uint64_t{1} << 32;
  constexpr uint64_t kParts = 32;
  // For its checks, the simulator grants more than the part has.
  address_space_bytes_ = std::min(space_bytes, uint64_t{1} << part_->platform.address_bits);
  const uint64_t part_bytes = std::min(kMostCodeBytes, AlignDown(space_bytes / kParts, kPageBytes));
  const uint64_t start = space_bytes > kHostAddressBytes ? kHostAddressBytes : part_bytes;
  code_zone_ = std::make_unique<AddressZone>(start, start + part_bytes - kPageBytes);
  data_zone_ = std::make_unique<AddressZone>(start + part_bytes, space_bytes - part_bytes);
}

// Without a shared cache, a page is snooped only if the page tables decide.
hardware::Caching Gpu::caching() const {
  return shares_last_level_cache_ ? hardware::Caching::kFull : hardware::Caching::kAsPageSays;
}

absl::StatusOr<ClockSample> Gpu::SampleClock() {
  ASSIGN_OR_RETURN(const std::shared_ptr<File> file, HomeFile());
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  drm_i915_reg_read read = {.offset = hardware::kTimestampRegister | I915_REG_READ_8B_WA};
  RETURN_IF_ERROR(file->Ioctl(DRM_IOCTL_I915_REG_READ, &read, "read the GPU's clock"));
  return ClockSample{uint64_t(now.count()), read.val};
}

std::chrono::nanoseconds Gpu::TimeBetween(uint64_t earlier_ticks, uint64_t later_ticks) const {
  constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;
  const uint64_t ticks = (later_ticks - earlier_ticks) % (uint64_t{1} << hardware::kTimestampBits);
  return std::chrono::seconds(ticks / timestamp_hz_) +
         std::chrono::nanoseconds(ticks % timestamp_hz_ * kNanosecondsPerSecond / timestamp_hz_);
}

}  // namespace cruller::i915
