// Answers questions about the GPU as the chosen version of Linux would.
#include "simulator/linux/queries.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <vector>

#include "hardware/commands/registers.h"
#include "simulator/linux/file.h"

namespace cruller::simulator {
namespace {

constexpr int MaskOf(uint32_t count) { return (1 << count) - 1; }

void CopyField(std::string_view text, __kernel_size_t& length, char* buffer) {
  if (buffer != nullptr) text.copy(buffer, length);
  length = text.size();
}

// Linux sizes the masks for the platform's largest part. Each fits a byte.
std::vector<uint8_t> DescribeTopology(const hardware::Part& part) {
  const uint16_t max_slices = part.gen().max_slices;
  const uint16_t max_subslices = part.gen().max_subslices_per_slice;
  const drm_i915_query_topology_info header = {.max_slices = max_slices,
                                               .max_subslices = max_subslices,
                                               .max_eus_per_subslice = 8,
                                               .subslice_offset = 1,
                                               .subslice_stride = 1,
                                               .eu_offset = uint16_t(1 + max_slices),
                                               .eu_stride = 1};
  std::vector<uint8_t> reply(sizeof header + header.eu_offset + size_t{max_slices} * max_subslices);
  std::memcpy(reply.data(), &header, sizeof header);
  uint8_t* masks = &reply[sizeof header];
  const hardware::Topology& topology = part.topology;
  masks[0] = MaskOf(topology.slices);
  for (size_t slice = 0; slice < topology.slices; ++slice) {
    masks[header.subslice_offset + slice] = MaskOf(topology.subslices_per_slice);
    std::fill_n(&masks[header.eu_offset + slice * max_subslices], topology.subslices_per_slice,
                MaskOf(topology.eus_per_subslice));
  }
  return reply;
}

// The reply's length, or a negated errno value.
int Answer(const Gpu& gpu, const drm_i915_query_item& item) {
  if (item.query_id != DRM_I915_QUERY_TOPOLOGY_INFO || item.flags != 0) return -EINVAL;
  const std::vector<uint8_t> reply = DescribeTopology(gpu.part());
  const int length = int(reply.size());
  if (item.length == 0) return length;
  if (item.length < length) return -EINVAL;
  if (item.data_ptr == 0) return -EFAULT;
  std::memcpy(UserPointer<void>(item.data_ptr), reply.data(), length);
  return length;
}

}  // namespace

int GetVersion(const Gpu&, drm_version& call) {
  call.version_major = 1;
  call.version_minor = 6;
  call.version_patchlevel = 0;
  CopyField("i915", call.name_len, call.name);
  CopyField("20201103", call.date_len, call.date);
  CopyField("Intel Graphics", call.desc_len, call.desc);
  return 0;
}

int GetParameter(const Gpu& gpu, drm_i915_getparam& call) {
  struct Parameter {
    int name;
    int64_t value;
    LinuxVersion since = {};
  };
  const auto& [pci_id, platform, topology, name] = gpu.part();
  constexpr int kGttVersionWithMmapOffset = 4;
  const Parameter parameters[] = {
      {I915_PARAM_CHIPSET_ID, pci_id},
      {I915_PARAM_REVISION, kPciRevision},
      {I915_PARAM_HAS_GEM, 1},
      {I915_PARAM_HAS_EXECBUF2, 1},
      {I915_PARAM_HAS_LLC, platform.gen.shares_cache_with_processor},
      {I915_PARAM_HAS_ALIASING_PPGTT, I915_GEM_PPGTT_FULL},
      {I915_PARAM_HAS_WAIT_TIMEOUT, 1},
      {I915_PARAM_HAS_EXEC_NO_RELOC, 1},
      {I915_PARAM_HAS_EXEC_HANDLE_LUT, 1},
      {I915_PARAM_MMAP_VERSION, 1},
      {I915_PARAM_SUBSLICE_TOTAL, topology.subslices()},
      {I915_PARAM_EU_TOTAL, topology.eus()},
      {I915_PARAM_HAS_GPU_RESET, 1},
      {I915_PARAM_HAS_EXEC_SOFTPIN, 1, {4, 5}},
      {I915_PARAM_HAS_POOLED_EU, 0, {4, 8}},
      {I915_PARAM_MIN_EU_IN_POOL, 0, {4, 8}},
      {I915_PARAM_MMAP_GTT_VERSION, gpu.Since({5, 6}) ? kGttVersionWithMmapOffset : 1, {4, 9}},
      {I915_PARAM_HAS_SCHEDULER,
       int64_t(I915_SCHEDULER_CAP_ENABLED | I915_SCHEDULER_CAP_PRIORITY |
               (platform.gen.has_preemption ? I915_SCHEDULER_CAP_PREEMPTION : 0)),
       {4, 15}},
      {I915_PARAM_HAS_EXEC_ASYNC, 1, {4, 12}},
      {I915_PARAM_HAS_EXEC_CAPTURE, 1, {4, 13}},
      {I915_PARAM_HAS_EXEC_BATCH_FIRST, 1, {4, 13}},
      {I915_PARAM_SLICE_MASK, MaskOf(topology.slices), {4, 13}},
      {I915_PARAM_SUBSLICE_MASK, MaskOf(topology.subslices_per_slice), {4, 13}},
      {I915_PARAM_HAS_CONTEXT_ISOLATION, 1 << I915_ENGINE_CLASS_RENDER, {4, 16}},
      {I915_PARAM_CS_TIMESTAMP_FREQUENCY, platform.gen.timestamp_hz, {4, 16}},
      {I915_PARAM_HAS_USERPTR_PROBE, 1, {5, 16}},
      {I915_PARAM_HAS_EXEC_FENCE_ARRAY, 1, {4, 14}},
      // The simulator has no other engine, and no sync files.
      {I915_PARAM_HAS_BSD, 0},
      {I915_PARAM_HAS_BSD2, 0},
      {I915_PARAM_HAS_BLT, 0},
      {I915_PARAM_HAS_VEBOX, 0},
      {I915_PARAM_HAS_EXEC_FENCE, 0, {4, 12}},
  };
  for (const Parameter& parameter : parameters) {
    if (parameter.name != call.param || !gpu.Since(parameter.since)) continue;
    if (call.value == nullptr) return EFAULT;
    *call.value = int(parameter.value);
    return 0;
  }
  return EINVAL;
}

int Query(const Gpu& gpu, drm_i915_query& call) {
  if (!gpu.Since({4, 17}) || call.flags != 0) return EINVAL;
  if (call.num_items != 0 && call.items_ptr == 0) return EFAULT;
  for (auto& item : std::span(UserPointer<drm_i915_query_item>(call.items_ptr), call.num_items)) {
    if (item.query_id == 0) return EINVAL;
    item.length = Answer(gpu, item);
  }
  return 0;
}

int ReadRegister(const Gpu& gpu, drm_i915_reg_read& call) {
  if ((call.offset & ~uint64_t{I915_REG_READ_8B_WA}) != hardware::kTimestampRegister) return EINVAL;
  call.val = gpu.clock().Ticks();
  return 0;
}

int GetAperture(const Gpu&, drm_i915_gem_get_aperture& call) {
  constexpr uint64_t kGlobalGttBytes = uint64_t{4} << 30;
  call.aper_size = call.aper_available_size = kGlobalGttBytes;
  return 0;
}

}  // namespace cruller::simulator
