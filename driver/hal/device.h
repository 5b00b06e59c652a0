// The device interface. No OpenCL, DRM or CUDA type crosses it.
//
// Errors: kResourceExhausted when memory or another resource runs out, kAborted when the device
// faulted or was lost, kUnimplemented for what a device cannot do.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "backend/program/program.h"
#include "driver/hal/queue.h"
#include "driver/hal/recorded_dispatch.h"
#include "driver/hal/resources.h"

namespace cruller::hal {

struct PciAddress {
  uint32_t domain = 0;
  uint32_t bus = 0;
  uint32_t device = 0;
  uint32_t function = 0;
};

using Uuid = std::array<uint8_t, 16>;

// What cl_nv_device_attribute_query reports, beside the compute capability.
struct NvidiaAttributes {
  uint32_t registers_per_group = 0;
  uint32_t copy_engines = 0;
  bool has_watchdog = false;
  bool is_integrated = false;
};

// What cl_intel_device_attribute_query reports.
struct IntelAttributes {
  uint32_t ip_version = 0;
  uint32_t pci_id = 0;
  uint32_t slices = 0;
  uint32_t subslices_per_slice = 0;
  uint32_t eus_per_subslice = 0;
  uint32_t threads_per_eu = 0;
};

struct DeviceInfo {
  std::string name;
  std::string vendor;
  uint32_t vendor_id = 0;
  program::Target target = program::Target::kGen9;
  uint32_t compute_capability = 0;  // As in `program::Program`.
  std::optional<NvidiaAttributes> nvidia;
  std::optional<IntelAttributes> intel;
  PciAddress pci_address;
  Uuid uuid = {};  // The one that the vendor's other drivers report.

  uint32_t compute_units = 0;
  uint32_t clock_mhz = 0;
  uint32_t max_group_size = 0;
  std::array<uint32_t, 3> max_group_extent = {};
  uint32_t max_argument_bytes = 0;
  uint32_t timer_resolution_ns = 0;

  // All memory that it allocates has a host pointer. A device without this is *discrete*.
  bool shares_host_memory = false;
  // Its addresses reach as far as the host's, which `Share` needs.
  bool has_host_addresses = true;
  bool imports_dma_buffers = false;
  bool checks_accesses = false;  // It has a use for `BufferRules`.
  uint64_t memory_bytes = 0;
  uint64_t max_allocation_bytes = 0;
  uint64_t cache_bytes = 0;
  uint32_t cache_line_bytes = 0;
  uint64_t local_memory_bytes = 0;

  uint64_t max_image_2d_texels = 0;  // Along each axis; 1D images too.
  uint64_t max_image_3d_texels = 0;  // Along x and y.
  uint64_t max_image_3d_slices = 0;
  uint64_t max_image_layers = 0;
  uint64_t max_planar_texels = 0;  // Along each axis; 0 without YUV formats.
  uint64_t max_image_buffer_texels = 0;
  uint32_t view_pitch_alignment_bytes = 0;
  uint32_t view_offset_alignment_bytes = 0;
  // Whether a raw access that is wider than a texel has yet to be seen to work on such a device.
  bool needs_image_probe = false;
  std::vector<program::ImageFormat> readable_formats;
  std::vector<program::ImageFormat> writable_formats;
};

enum class Placement {
  kDevice,  // Where kernels run fastest.
  kHost,    // Has a host pointer.
  // These are for a discrete device.
  kStaging,   // Has a host pointer, and need not read as zero.
  kMirrored,  // On the device, with a mirror.
};

// Any thread may use a device.
class Device {
 public:
  virtual ~Device() = default;
  virtual const DeviceInfo& info() const = 0;

  // New memory and new opaque images read as zero.
  virtual absl::StatusOr<std::shared_ptr<Memory>> Allocate(uint64_t size_bytes, Placement) = 0;
  virtual absl::StatusOr<std::shared_ptr<Image>> CreateImage(const ImageDescription&) = 0;
  // Lets kernels use the caller's memory, at any alignment, without a copy. On failure the caller
  // stages its data instead. A discrete device takes only what lies in its own host memory.
  virtual absl::StatusOr<std::shared_ptr<Memory>> Import(std::span<std::byte> host,
                                                         bool read_only) = 0;
  // Gives whole pages the same address on the device as on the host. Several devices may share
  // them.
  virtual absl::StatusOr<std::shared_ptr<Memory>> Share(std::shared_ptr<std::byte> pages,
                                                        uint64_t size_bytes) = 0;
  // All of a Linux dma-buf, with no host pointer. The caller keeps the descriptor. Fails with
  // kInvalidArgument if that is no dma-buf, or `must_be_linear` and the buffer is known to be
  // tiled.
  virtual absl::StatusOr<std::shared_ptr<Memory>> ImportDmaBuffer(int descriptor,
                                                                  bool must_be_linear) = 0;
  // Whether this is the GPU of an open DRM device.
  virtual bool IsBehind(int /*drm_descriptor*/) const { return false; }
  // Gives back released memory that it has kept for reuse.
  virtual void FreeSpareMemory() {}

  virtual absl::StatusOr<std::shared_ptr<Executable>> Load(
      std::shared_ptr<const program::Program>) = 0;
  virtual absl::StatusOr<std::unique_ptr<Queue>> CreateQueue(QueueHints) = 0;
  // Readies dispatches for any of its queues to replay.
  virtual absl::StatusOr<std::shared_ptr<Recording>> Prepare(RecordedDispatches) = 0;
};

// What a search for one kind of device found.
struct Discovery {
  std::vector<std::unique_ptr<Device>> devices;
  std::vector<std::string> problems;  // Why each supported GPU that is present could not be opened.
};

}  // namespace cruller::hal
