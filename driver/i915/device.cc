// The hal::Device of a Gen GPU: its limits, and the making of its resources.
#include <i915_drm.h>
#include <unistd.h>
#include <xf86drm.h>

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "driver/i915/i915.h"
#include "driver/i915/image_state.h"
#include "driver/i915/queue/queue.h"
#include "driver/i915/queue/scheduler.h"
#include "driver/i915/resources.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::i915 {
namespace {

constexpr uint32_t kNarrowestSimdWidth = 8;
// Arguments arrive in registers, and this is half of them.
constexpr uint32_t kMaxArgumentBytes = 2048;

// As Mesa lays it out, so that programs can match a GPU across APIs.
hal::Uuid UuidOf(const Gpu& gpu, const NodeTraits& traits) {
  struct Fields {
    uint16_t vendor_id, device_id, revision, domain;
    uint8_t bus, device, function;
    std::array<uint8_t, 5> rest;
  };
  const auto [domain, bus, device, function] = traits.pci_address;
  return std::bit_cast<hal::Uuid>(Fields{hardware::kIntelVendorId,
                                         gpu.pci_id(),
                                         traits.pci_revision,
                                         uint16_t(domain),
                                         uint8_t(bus),
                                         uint8_t(device),
                                         uint8_t(function),
                                         {traits.simulated}});
}

uint64_t HostBytes() { return uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

hal::DeviceInfo Describe(const Gpu& gpu, const NodeTraits& traits) {
  const hardware::Part& part = gpu.part();
  const uint32_t max_group_size =
      std::min(kMaxGroupSize, std::bit_floor(gpu.max_threads_per_group() * kNarrowestSimdWidth));
  // The GPU's memory is the host's, which needs some for itself.
  // Addresses too are needed for scratch memory, batches and the application's own memory.
  const uint64_t memory_bytes =
      AlignDown(std::min(HostBytes(), gpu.address_space_bytes()) / 4 * 3, kPageBytes);
  return {
      .name = absl::StrCat("Intel ", part.name, " (", part.platform.name,
                           traits.simulated ? ", simulated)" : ")"),
      .vendor = "Intel",
      .vendor_id = hardware::kIntelVendorId,
      .target = TargetOf(gpu),
      .intel = hal::IntelAttributes{part.IpVersion(gpu.revision()), gpu.pci_id(),
                                    part.topology.slices, part.topology.subslices_per_slice,
                                    part.topology.eus_per_subslice, part.gen().threads_per_eu},
      .pci_address = traits.pci_address,
      .uuid = UuidOf(gpu, traits),
      .compute_units = gpu.eu_count(),
      .clock_mhz = traits.clock_mhz,
      .max_group_size = max_group_size,
      .max_group_extent = {max_group_size, max_group_size, max_group_size},
      .max_argument_bytes = kMaxArgumentBytes,
      .timer_resolution_ns = CeilDiv(1'000'000'000u, gpu.timestamp_hz()),
      .shares_host_memory = true,
      .has_host_addresses = gpu.has_host_addresses(),
      .imports_dma_buffers = true,
      .checks_accesses = gpu.checks_accesses(),
      .memory_bytes = memory_bytes,
      .max_allocation_bytes = AlignDown(memory_bytes / 2, kPageBytes),
      .cache_bytes = part.topology.l3_bytes,
      .cache_line_bytes = kCacheLineBytes,
      .local_memory_bytes = hardware::kMaxLocalMemoryBytes,
      .max_image_2d_texels = hardware::kMaxSurfaceExtent,
      .max_image_3d_texels = hardware::kMaxSurfaceExtent,
      .max_image_3d_slices = hardware::kMaxSurfaceDepth,
      .max_image_layers = hardware::kMaxSurfaceDepth,
      .max_planar_texels =
          AlignDown(hardware::kMaxChromaRow, hardware::ShapeOf(hardware::Tiling::kY).rows),
      .max_image_buffer_texels = hardware::kMaxTypedBufferTexels,
      .view_pitch_alignment_bytes = hardware::kMaxTexelBytes,
      .view_offset_alignment_bytes = hardware::kMaxTexelBytes,
      .readable_formats = SupportedFormats(program::Access::kRead),
      .writable_formats = SupportedFormats(program::Access::kWrite),
  };
}

class Device final : public hal::Device {
 public:
  Device(std::shared_ptr<Gpu> gpu, const NodeTraits& traits)
      : gpu_(std::move(gpu)), info_(Describe(*gpu_, traits)) {}

  const hal::DeviceInfo& info() const override { return info_; }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Allocate(uint64_t size_bytes,
                                                        hal::Placement) override {
    RETURN_IF_ERROR(CheckFits(size_bytes));
    return BufferObject::Create(gpu_, size_bytes, BufferObject::Use::kShared);
  }

  absl::StatusOr<std::shared_ptr<hal::Image>> CreateImage(
      const hal::ImageDescription& description) override {
    if (!description.is_view())
      RETURN_IF_ERROR(CheckFits(LayoutOf(gpu_->gen(), description).size_bytes));
    return Image::Create(gpu_, description);
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Import(std::span<std::byte> host,
                                                      bool read_only) override {
    return BufferObject::Import(gpu_, host, read_only);
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> Share(std::shared_ptr<std::byte> pages,
                                                     uint64_t size_bytes) override {
    return BufferObject::Share(gpu_, std::move(pages), size_bytes);
  }

  absl::StatusOr<std::shared_ptr<hal::Memory>> ImportDmaBuffer(int descriptor,
                                                               bool must_be_linear) override {
    ASSIGN_OR_RETURN(auto object, BufferObject::ImportDmaBuffer(gpu_, descriptor));
    if (must_be_linear && object->IsTiled()) {
      return absl::InvalidArgumentError("the dma-buf is tiled, so an image needs its modifier");
    }
    return object;
  }

  // No machine has two of these GPUs, which are part of the processor.
  bool IsBehind(int drm_descriptor) const override {
    std::array<char, sizeof("i915")> name = {};
    drm_version version = {.name_len = name.size(), .name = name.data()};
    int pci_id = 0;
    drm_i915_getparam query = {.param = I915_PARAM_CHIPSET_ID, .value = &pci_id};
    return drmIoctl(drm_descriptor, DRM_IOCTL_VERSION, &version) == 0 &&
           name == std::to_array("i915") &&
           drmIoctl(drm_descriptor, DRM_IOCTL_I915_GETPARAM, &query) == 0 &&
           pci_id == gpu_->pci_id();
  }

  absl::StatusOr<std::shared_ptr<hal::Executable>> Load(
      std::shared_ptr<const program::Program> program) override {
    return Executable::Load(gpu_, std::move(program));
  }

  absl::StatusOr<std::unique_ptr<hal::Queue>> CreateQueue(hal::QueueHints hints) override {
    return MakeQueue(gpu_, scheduler_, hints.priority);  // Its waits always sleep.
  }

  absl::StatusOr<std::shared_ptr<hal::Recording>> Prepare(
      hal::RecordedDispatches dispatches) override {
    return MakeRecording(*gpu_, std::move(dispatches));
  }

 private:
  // Linux would agree to any size, and run out only when the pages are first used.
  absl::Status CheckFits(uint64_t size_bytes) const {
    if (size_bytes > info_.memory_bytes) {
      return absl::ResourceExhaustedError("an object is larger than the GPU's memory");
    }
    if (gpu_->allocated_bytes() + size_bytes <= host_bytes_) return absl::OkStatus();
    return absl::ResourceExhaustedError("the GPU's objects would need more than the host's memory");
  }

  const std::shared_ptr<Gpu> gpu_;
  const std::shared_ptr<Scheduler> scheduler_ = std::make_shared<Scheduler>(gpu_);
  const hal::DeviceInfo info_;
  const uint64_t host_bytes_ = HostBytes();
};

}  // namespace

absl::StatusOr<std::unique_ptr<hal::Device>> CreateDevice(
    std::unique_ptr<hardware::RenderNode> node, const NodeTraits& traits) {
  ASSIGN_OR_RETURN(std::shared_ptr<Gpu> gpu, Gpu::Open(std::move(node), traits.preemption_timeout));
  return std::make_unique<Device>(std::move(gpu), traits);
}

}  // namespace cruller::i915
