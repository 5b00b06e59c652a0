#include "driver/hal/argument_block.h"

#include <algorithm>
#include <cstring>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::hal {
namespace {

using program::SlotKind;

// Where local argument `index` starts; with an index past the last argument, where they all end.
uint64_t LocalOffset(const program::Kernel& kernel, std::span<const Argument> arguments,
                     size_t index) {
  uint64_t offset_bytes = kernel.local_bytes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* local = std::get_if<LocalBytes>(&arguments[i]);
    if (local == nullptr) continue;
    // Programs commonly cast a local pointer to a vector type.
    offset_bytes = AlignUp(offset_bytes, std::max(kernel.arguments[i].alignment_bytes, 16u));
    if (i == index) break;
    // Clamping keeps an absurd size absurd, where the sum would wrap.
    offset_bytes += std::min<uint64_t>(local->size_bytes, UINT32_MAX);
  }
  return offset_bytes;
}

uint64_t Address(const BufferRef& buffer) {
  return (buffer.memory ? buffer.memory->device_address() : 0) + buffer.offset_bytes;
}

// The value of any slot that holds one integer.
uint64_t SlotValue(const program::Slot& slot, const program::Kernel& kernel,
                   const Dispatch& dispatch, const Launch& launch, uint64_t program_data_address) {
  const uint32_t i = slot.index;
  const auto image = [&]() -> const ImageDescription& {
    return std::get<std::shared_ptr<Image>>(dispatch.arguments[i])->description();
  };
  switch (slot.kind) {
    case SlotKind::kAddress: {
      const auto* buffer = std::get_if<BufferRef>(&dispatch.arguments[i]);
      return Address(buffer ? *buffer : image().view);
    }
    case SlotKind::kLocalOffset:
      return LocalOffset(kernel, dispatch.arguments, i);
    case SlotKind::kSamplerBits:
      return std::get<program::Sampler>(dispatch.arguments[i]).Bits();
    case SlotKind::kImageExtentX:
      return image().extent[0];
    case SlotKind::kImageExtentY:
      return image().extent[1];
    case SlotKind::kImageExtentZ:
      return image().extent[2];
    case SlotKind::kImageChannelOrder:
      return uint64_t(image().format.order);
    case SlotKind::kImageChannelType:
      return uint64_t(image().format.type);
    case SlotKind::kImageRowPitch:
      return image().view_row_pitch_bytes;
    case SlotKind::kImageGeometry:
      return uint64_t(image().geometry);
    case SlotKind::kGlobalOffset:
      return dispatch.global_offset[i];
    case SlotKind::kGlobalSize:
      return dispatch.global_size[i];
    case SlotKind::kGroupCount:
      return CeilDiv(dispatch.global_size[i], dispatch.group_size[i]);
    case SlotKind::kLocalSize:
      return launch.group_size[i];
    case SlotKind::kEnqueuedLocalSize:
      return dispatch.group_size[i];
    case SlotKind::kGroupOffset:
      return launch.group_offset[i];
    case SlotKind::kWorkDimensions:
      return dispatch.dimensions;
    case SlotKind::kProgramData:
      return program_data_address;
    case SlotKind::kPrintfBuffer:
      return Address(dispatch.printf_buffer);
    case SlotKind::kEnqueueLog:
      return Address(dispatch.enqueue_log);
    case SlotKind::kValue:
    case SlotKind::kTextureObject:
    case SlotKind::kSurfaceObject:
      break;
  }
  return 0;
}

// Settles `axis` of `launch` in each way that the range needs, and then the axes below it.
absl::Status CoverAxis(int axis, const Dispatch& dispatch,
                       const std::array<uint32_t, 3>& max_group_count, Launch& launch,
                       absl::FunctionRef<absl::Status(const Launch&)> visit) {
  if (axis < 0) return visit(launch);
  const uint32_t size = dispatch.group_size[axis];
  if (CeilDiv(dispatch.global_size[axis], size) > UINT32_MAX) {
    return absl::ResourceExhaustedError("a range has more than 2^32 - 1 groups along one axis");
  }
  const auto cover = [&](uint32_t offset, uint32_t count, uint32_t group_size) {
    launch.group_offset[axis] = offset;
    launch.group_count[axis] = count;
    launch.group_size[axis] = group_size;
    return CoverAxis(axis - 1, dispatch, max_group_count, launch, visit);
  };
  const uint64_t full_groups = dispatch.global_size[axis] / size;
  for (uint64_t at = 0; at < full_groups; at += max_group_count[axis]) {
    RETURN_IF_ERROR(cover(at, std::min<uint64_t>(max_group_count[axis], full_groups - at), size));
  }
  const uint32_t remainder = dispatch.global_size[axis] % size;
  return remainder == 0 ? absl::OkStatus() : cover(full_groups, 1, remainder);
}

}  // namespace

absl::Status ForEachLaunch(const Dispatch& dispatch, const std::array<uint32_t, 3>& max_group_count,
                           absl::FunctionRef<absl::Status(const Launch&)> visit) {
  Launch launch = {};
  return CoverAxis(2, dispatch, max_group_count, launch, visit);
}

uint64_t LocalMemoryBytes(const program::Kernel& kernel, std::span<const Argument> arguments) {
  return LocalOffset(kernel, arguments, arguments.size());
}

program::Sampler ResolveSampler(const program::SamplerBinding& binding,
                                std::span<const Argument> arguments) {
  return binding.is_literal ? program::Sampler::FromBits(binding.value)
                            : std::get<program::Sampler>(arguments[binding.value]);
}

void FillArgumentBlock(const Dispatch& dispatch, const Launch& launch,
                       uint64_t program_data_address, std::span<std::byte> block) {
  const program::Kernel& kernel = dispatch.executable->program().kernels[dispatch.kernel_index];
  for (const program::Slot& slot : kernel.slots) {
    if (slot.kind == SlotKind::kTextureObject || slot.kind == SlotKind::kSurfaceObject) continue;
    std::byte* const destination = block.data() + slot.offset_bytes;
    if (slot.kind == SlotKind::kValue) {
      std::ranges::copy(std::get<std::span<const std::byte>>(dispatch.arguments[slot.index]),
                        destination);
    } else {
      const uint64_t value = SlotValue(slot, kernel, dispatch, launch, program_data_address);
      std::memcpy(destination, &value, slot.size_bytes);
    }
  }
}

void RelocateProgramData(const program::Program& program, uint64_t device_address,
                         std::span<std::byte> data) {
  std::ranges::copy(std::as_bytes(std::span(program.data)), data.begin());
  for (const uint64_t offset : program.data_pointers) {
    uint64_t pointer = 0;
    std::memcpy(&pointer, &data[offset], sizeof(pointer));
    pointer += device_address;
    std::memcpy(&data[offset], &pointer, sizeof(pointer));
  }
}

}  // namespace cruller::hal
