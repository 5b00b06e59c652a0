// Checks images and programs against the hardware's limits, and gives them memory.
#include "driver/i915/resources.h"

#include <algorithm>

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

constexpr uint64_t kBoundAlignmentBytes = 16;  // Block writes count their offsets in these.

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

absl::Status CheckView(const hardware::GenInfo& gen, const hal::ImageDescription& image) {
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
  if (image.view.offset_bytes + LayoutOf(gen, image).size_bytes > image.view.memory->size_bytes()) {
    return absl::UnimplementedError("the image's last row or tile lies beyond its memory");
  }
  return absl::OkStatus();
}

// A program binary comes from the application, and these would overrun the hardware's state.
absl::Status CheckKernel(const hardware::GenInfo& gen, const program::Kernel& kernel) {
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
  RETURN_IF_ERROR(too_much(
      "surfaces", kernel.images.size() + kernel.bound_buffers.size() + BindsScratch(gen, kernel),
      hardware::kMaxBindingTableEntries));
  RETURN_IF_ERROR(too_much("samplers", kernel.samplers.size(), hardware::kMaxSamplers));
  return too_much("bytes of arguments", kernel.argument_block_bytes,
                  hardware::kMaxCrossThreadRegisters * hardware::kPayloadRegisterBytes);
}

}  // namespace

bool BindsScratch(const hardware::GenInfo& gen, const program::Kernel& kernel) {
  return !gen.messages.has_stateless_bytes && kernel.scratch_bytes != 0;
}

program::Target TargetOf(const Gpu& gpu) { return *program::FindTarget(gpu.part().gen().name); }

absl::StatusOr<std::shared_ptr<Image>> Image::Create(const std::shared_ptr<Gpu>& gpu,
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
    RETURN_IF_ERROR(CheckView(gpu->gen(), description));
  } else {
    ASSIGN_OR_RETURN(storage,
                     BufferObject::Create(gpu, LayoutOf(gpu->gen(), description).size_bytes,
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
  executable->is_checked_ = gpu->checks_accesses();

  uint64_t code_bytes = 0;
  for (const program::Kernel& kernel : program->kernels) {
    RETURN_IF_ERROR(CheckKernel(gpu->gen(), kernel));
    const uint64_t general =
        AlignUp(code_bytes + kernel.code.size(), hardware::kKernelAlignmentBytes);
    executable->code_offsets_.push_back({code_bytes, general});
    code_bytes = AlignUp(general + kernel.general.code.size(), hardware::kKernelAlignmentBytes);
  }
  ASSIGN_OR_RETURN(executable->code_,
                   BufferObject::Create(gpu, code_bytes + hardware::kInstructionPrefetchBytes,
                                        BufferObject::Use::kCode));
  executable->heap_offset_ = executable->code_->address() - gpu->code_zone().start();
  for (size_t i = 0; i < program->kernels.size(); ++i) {
    auto* const start = reinterpret_cast<char*>(executable->code_->host_pointer());
    std::ranges::copy(program->kernels[i].code, start + executable->code_offsets_[i][0]);
    std::ranges::copy(program->kernels[i].general.code, start + executable->code_offsets_[i][1]);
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

hal::BufferRef Executable::BoundBuffer(const hal::Dispatch& dispatch, uint32_t buffer) const {
  if (buffer == program::kProgramDataBuffer) return {data_};
  const auto& argument = std::get<hal::BufferRef>(dispatch.arguments[buffer]);
  return {argument.memory, argument.offset_bytes};
}

bool Executable::IsShort(const hal::Dispatch& dispatch, const program::Kernel& kernel) const {
  // Checks name a stray access by its whole address.
  if (is_checked_ && dispatch.is_user_kernel) return false;
  for (size_t axis = 0; axis < dispatch.global_size.size(); ++axis) {
    const uint64_t size = dispatch.global_size[axis];
    if (size > program::kMaxShortGroupCount * dispatch.group_size[axis] ||
        std::max(size, dispatch.global_offset[axis]) > program::kMaxShortGlobalId) {
      return false;
    }
  }
  return std::ranges::all_of(kernel.bound_buffers, [&](uint32_t index) {
    const hal::BufferRef buffer = BoundBuffer(dispatch, index);
    // A program may reach back from a pointer into the middle of its memory.
    if (buffer.memory == nullptr || (buffer.offset_bytes != 0 && dispatch.is_user_kernel))
      return false;
    const BufferObject& object = *AsBufferObject(buffer.memory);
    return (object.address() + buffer.offset_bytes) % kBoundAlignmentBytes == 0 &&
           object.BytesToLastPageEnd(buffer.offset_bytes) - 1 < program::kMaxBoundBufferBytes;
  });
}

Entry Executable::EntryFor(const hal::Dispatch& dispatch) const {
  const program::Kernel& kernel = program_->kernels[dispatch.kernel_index];
  const bool is_general = !kernel.bound_buffers.empty() && !IsShort(dispatch, kernel);
  return {is_general, is_general ? kernel.general.simd_width : kernel.simd_width,
          heap_offset_ + code_offsets_[dispatch.kernel_index][is_general]};
}

absl::StatusOr<hal::KernelLimits> Executable::Limits(uint32_t kernel_index) {
  const program::Kernel& kernel = program_->kernels[kernel_index];
  return hal::KernelLimits{
      .max_group_size = std::min(kMaxGroupSize, max_threads_per_group_ * kernel.simd_width),
      .private_bytes = std::max(kernel.private_bytes, kernel.scratch_bytes / kernel.simd_width)};
}

}  // namespace cruller::i915
