// Checks images and programs against the hardware's limits, and gives them memory.
#include "driver/i915/resources.h"

#include <algorithm>
#include <cstring>

#include "driver/hal/argument_block.h"
#include "driver/i915/image_state.h"
#include "hardware/commands/commands.h"
#include "hardware/state/interface_descriptor.h"
#include "support/arithmetic.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::i915 {
namespace {

using program::Geometry;

hal::Size3 MaxExtent(Geometry geometry) {
  using hardware::kMaxSurfaceDepth, hardware::kMaxSurfaceExtent;
  switch (geometry) {
    case Geometry::k1d:
      return {kMaxSurfaceExtent, 1, 1};
    case Geometry::k1dBuffer:
      return {hardware::kMaxTypedBufferTexels, 1, 1};
    case Geometry::k1dArray:
      return {kMaxSurfaceExtent, kMaxSurfaceDepth, 1};
    case Geometry::k2d:
      return {kMaxSurfaceExtent, kMaxSurfaceExtent, 1};
    case Geometry::k2dArray:
    case Geometry::k3d:
      break;
  }
  return {kMaxSurfaceExtent, kMaxSurfaceExtent, kMaxSurfaceDepth};
}

absl::Status CheckView(const hal::ImageDescription& image) {
  const bool is_2d = image.geometry == Geometry::k2d;
  if (!is_2d && image.geometry != Geometry::k1dBuffer) {
    return absl::UnimplementedError("only a 1D buffer or a 2D image can be a view");
  }
  const uint64_t pitch_bytes = is_2d ? image.view_row_pitch_bytes : 0;
  if (pitch_bytes > hardware::kMaxSurfacePitchBytes) {
    return absl::UnimplementedError("an image's rows can be at most 256 KiB apart");
  }
  const uint64_t address = image.view.memory->device_address() + image.view.offset_bytes;
  if ((address | pitch_bytes) % image.format.texel_bytes() != 0) {
    return absl::UnimplementedError("an image's rows must be aligned to its texels");
  }
  const std::optional<hardware::Tiling> tiling = TilingOf(image.view_modifier);
  if (!tiling) {
    return absl::UnimplementedError(FormatText(
        "modifier 0x%016x is compressed or unknown; images can be linear, X-tiled or Y-tiled",
        uint64_t(image.view_modifier)));
  }
  if (*tiling != hardware::Tiling::kLinear &&
      (address % hardware::kTileBytes != 0 ||
       pitch_bytes % hardware::ShapeOf(*tiling).width_bytes != 0)) {
    return absl::UnimplementedError(
        "a tiled image must start at a tile, and have rows of whole tiles");
  }
  if (image.view.offset_bytes + LayoutOf(image).size_bytes > image.view.memory->size_bytes()) {
    return absl::UnimplementedError("the image's last row or tile lies beyond its memory");
  }
  return absl::OkStatus();
}

// A program binary comes from the application, and these would overrun the hardware's state.
absl::Status CheckKernel(const program::Kernel& kernel) {
  const auto too_much = [&](const char* what, uint64_t amount, uint64_t limit) {
    return amount <= limit ? absl::OkStatus()
                           : absl::ResourceExhaustedError(
                                 FormatText("kernel %s needs %d %s, and the limit is %d",
                                            kernel.name, amount, what, limit));
  };
  if (std::ranges::count(program::kGenSubGroupSizes, kernel.simd_width) == 0) {
    return absl::InvalidArgumentError(
        FormatText("kernel %s is %d lanes wide", kernel.name, kernel.simd_width));
  }
  RETURN_IF_ERROR(too_much("bytes of scratch", kernel.scratch_bytes, hardware::kMaxScratchBytes));
  RETURN_IF_ERROR(too_much("surfaces", kernel.images.size(), hardware::kMaxBindingTableEntries));
  RETURN_IF_ERROR(too_much("samplers", kernel.samplers.size(), hardware::kMaxSamplers));
  return too_much("bytes of arguments", kernel.argument_block_bytes,
                  hardware::kMaxCrossThreadRegisters * hardware::kPayloadRegisterBytes);
}

}  // namespace

program::Target TargetOf(const Gpu& gpu) { return *program::FindTarget(gpu.part().gen().name); }

absl::StatusOr<std::shared_ptr<Image>> Image::Create(std::shared_ptr<Gpu> gpu,
                                                     const hal::ImageDescription& description) {
  if (SurfaceFormatOf(description.format, program::Access::kRead) == nullptr) {
    return absl::UnimplementedError("the GPU has no such image format");
  }
  const hal::Size3 max_extent = MaxExtent(description.geometry);
  for (size_t axis = 0; axis < max_extent.size(); ++axis) {
    if (description.extent[axis] == 0 || description.extent[axis] > max_extent[axis]) {
      return absl::UnimplementedError("the GPU has no image of such an extent");
    }
  }
  std::shared_ptr<BufferObject> storage = AsBufferObject(description.view.memory);
  if (description.is_view()) {
    RETURN_IF_ERROR(CheckView(description));
  } else {
    ASSIGN_OR_RETURN(storage, BufferObject::Create(std::move(gpu), LayoutOf(description).size_bytes,
                                                   BufferObject::Use::kGpuOnly));
  }
  return std::shared_ptr<Image>(new Image(description, std::move(storage)));
}

absl::StatusOr<std::shared_ptr<Executable>> Executable::Load(
    std::shared_ptr<Gpu> gpu, std::shared_ptr<const program::Program> program) {
  if (program->target != TargetOf(*gpu) || program->kind != program::ProgramKind::kExecutable) {
    return absl::InvalidArgumentError("the program is not an executable for this GPU");
  }
  std::shared_ptr<Executable> executable(new Executable);
  executable->max_threads_per_group_ = gpu->max_threads_per_group();

  uint64_t code_bytes = 0;
  for (const program::Kernel& kernel : program->kernels) {
    RETURN_IF_ERROR(CheckKernel(kernel));
    executable->kernel_offsets_.push_back(code_bytes);
    code_bytes = AlignUp(code_bytes + kernel.code.size(), hardware::kKernelAlignmentBytes);
  }
  ASSIGN_OR_RETURN(executable->code_,
                   BufferObject::Create(gpu, code_bytes + hardware::kInstructionPrefetchBytes,
                                        BufferObject::Use::kCode));
  for (size_t i = 0; i < program->kernels.size(); ++i) {
    const std::string& code = program->kernels[i].code;
    std::memcpy(executable->code_->host_pointer() + executable->kernel_offsets_[i], code.data(),
                code.size());
  }

  if (!program->data.empty()) {
    ASSIGN_OR_RETURN(executable->data_,
                     BufferObject::Create(gpu, program->data.size(), BufferObject::Use::kShared));
    hal::RelocateProgramData(*program, executable->data_->device_address(),
                             {executable->data_->host_pointer(), program->data.size()});
  }
  executable->program_ = std::move(program);
  return executable;
}

absl::StatusOr<hal::KernelLimits> Executable::Limits(uint32_t kernel_index) {
  const program::Kernel& kernel = program_->kernels[kernel_index];
  return hal::KernelLimits{
      .max_group_size = std::min(kMaxGroupSize, max_threads_per_group_ * kernel.simd_width),
      .private_bytes = std::max(kernel.private_bytes, kernel.scratch_bytes / kernel.simd_width)};
}

}  // namespace cruller::i915
