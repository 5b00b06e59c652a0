#include "driver/cuda/properties.h"

#include <algorithm>
#include <climits>
#include <initializer_list>
#include <utility>

#include "support/status.h"
#include "support/text.h"

namespace cruller::cuda {
namespace {

constexpr uint32_t kNvidiaVendorId = 0x10DE;
constexpr std::pair<uint32_t, uint32_t> kOldestCapability = {3, 5};  // What backend/ptx emits for.
constexpr uint32_t kTestedCapability = 90;
constexpr uint32_t kCacheLineBytes = 128;
constexpr uint32_t kEventResolutionNs = 500;
// Half of a launch's 4 KiB, which leaves room for padding and hidden arguments.
constexpr uint32_t kMaxArgumentBytes = 2048;

// All but what a context takes for itself, which grows with the GPU's size.
uint64_t MaxAllocationBytes(uint64_t memory_bytes) {
  constexpr uint64_t kLeastReserveBytes = 512 << 20;
  return memory_bytes - std::min(std::max(memory_bytes / 64, kLeastReserveBytes), memory_bytes / 2);
}

void ListFormats(hal::DeviceInfo& info) {
  using enum program::ChannelOrder;
  using enum program::ChannelType;
  auto& formats = info.writable_formats;
  for (const auto type : {kUnorm8, kUnorm16, kSnorm8, kSnorm16, kHalf, kFloat}) {
    for (const auto order : {kR, kA, kRg, kRgba, kIntensity, kLuminance}) {
      formats.push_back({order, type});
    }
  }
  for (const auto type : {kUint8, kUint16, kUint32, kSint8, kSint16, kSint32}) {
    for (const auto order : {kR, kA, kRg, kRgba}) formats.push_back({order, type});
  }
  for (const auto type : {kUnorm8, kSnorm8, kUint8, kSint8}) formats.push_back({kBgra, type});
  for (const auto type : {kUnorm16, kFloat}) formats.push_back({kDepth, type});
  info.readable_formats = formats;
  for (const auto order : {kSrgba, kSbgra}) info.readable_formats.push_back({order, kUnorm8});
}

}  // namespace

absl::StatusOr<Properties> QueryProperties(const Library& cuda, DeviceHandle device) {
  using enum DeviceAttribute;
  absl::Status status;
  const auto get = [&](DeviceAttribute attribute) {
    int value = 0;
    status.Update(CUDA_CALL(cuda, cuDeviceGetAttribute, &value, attribute, device));
    return uint32_t(value);
  };
  const auto least = [&](std::initializer_list<DeviceAttribute> attributes) {
    uint32_t value = UINT32_MAX;
    for (const DeviceAttribute attribute : attributes) value = std::min(value, get(attribute));
    return value;
  };

  std::array<char, 256> name = {};
  size_t memory_bytes = 0;
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuDeviceGetName, name.data(), name.size() - 1, device));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuDeviceTotalMem, &memory_bytes, device));
  Properties properties = {
      .info = {.name = name.data(),
               .vendor = "NVIDIA Corporation",
               .vendor_id = kNvidiaVendorId,
               .target = program::Target::kPtx,
               .pci_address = {get(kPciDomain), get(kPciBus), get(kPciDevice)},
               .compute_units = get(kMultiprocessorCount),
               .clock_mhz = get(kClockKhz) / 1000,
               .max_group_size = get(kMaxThreadsPerBlock),
               .max_group_extent = {get(kMaxBlockX), get(kMaxBlockY), get(kMaxBlockZ)},
               .max_argument_bytes = kMaxArgumentBytes,
               .timer_resolution_ns = kEventResolutionNs,
               .memory_bytes = memory_bytes,
               .max_allocation_bytes = MaxAllocationBytes(memory_bytes),
               .cache_bytes = get(kL2CacheBytes),
               .cache_line_bytes = kCacheLineBytes,
               .local_memory_bytes =
                   std::max(get(kMaxSharedBytesPerBlock), get(kMaxSharedBytesPerBlockOnRequest)),
               .max_image_2d_texels =
                   least({kMaxTexture2dWidth, kMaxTexture2dHeight, kMaxTexture2dLayeredWidth,
                          kMaxTexture2dLayeredHeight, kMaxTexture2dLinearWidth,
                          kMaxTexture2dLinearHeight, kMaxSurface2dWidth, kMaxSurface2dHeight,
                          kMaxSurface2dLayeredWidth, kMaxSurface2dLayeredHeight}),
               .max_image_3d_texels =
                   least({kMaxTexture3dWidth, kMaxTexture3dHeight, kMaxTexture3dDepth,
                          kMaxSurface3dWidth, kMaxSurface3dHeight, kMaxSurface3dDepth}),
               .max_image_3d_slices =
                   least({kMaxTexture3dWidth, kMaxTexture3dHeight, kMaxTexture3dDepth,
                          kMaxSurface3dWidth, kMaxSurface3dHeight, kMaxSurface3dDepth}),
               .max_image_layers = least({kMaxTexture2dLayeredLayers, kMaxSurface2dLayeredLayers}),
               .max_image_buffer_texels = get(kMaxTexture1dLinearWidth),
               .view_pitch_alignment_bytes = get(kTexturePitchAlignment),
               .view_offset_alignment_bytes = get(kTextureAlignment)},
      .max_grid = {get(kMaxGridX), get(kMaxGridY), get(kMaxGridZ)}};
  status.Update(CUDA_CALL(cuda, cuDeviceGetUuid, &properties.info.uuid, device));
  ListFormats(properties.info);
  const std::pair capability = {get(kComputeCapabilityMajor), get(kComputeCapabilityMinor)};
  properties.info.compute_capability = 10 * capability.first + capability.second;
  properties.info.needs_image_probe = properties.info.compute_capability != kTestedCapability;
  properties.info.nvidia = {.registers_per_group = get(kMaxRegistersPerBlock),
                            .copy_engines = get(kCopyEngineCount),
                            .has_watchdog = get(kHasWatchdog) != 0,
                            .is_integrated = get(kIsIntegrated) != 0};
  const bool is_prohibited = get(kComputeMode) == kComputeModeProhibited;
  RETURN_IF_ERROR(status);

  if (capability < kOldestCapability) {
    return absl::FailedPreconditionError(FormatText(
        "%s has compute capability %d.%d, and %d.%d is needed", name.data(), capability.first,
        capability.second, kOldestCapability.first, kOldestCapability.second));
  }
  if (is_prohibited) {
    return absl::PermissionDeniedError(
        FormatText("%s has its compute mode set to prohibited", name.data()));
  }
  return properties;
}

}  // namespace cruller::cuda
