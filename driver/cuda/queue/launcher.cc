#include "driver/cuda/queue/launcher.h"

#include <cstring>

#include "driver/cuda/executable.h"
#include "driver/cuda/memory/image.h"
#include "driver/hal/argument_block.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

Image& ImageOf(const hal::Dispatch& dispatch, const program::ImageBinding& binding) {
  return static_cast<Image&>(
      *std::get<std::shared_ptr<hal::Image>>(dispatch.arguments[binding.argument]));
}

absl::Status FillImageSlots(const program::Kernel& kernel, const hal::Dispatch& dispatch,
                            std::span<std::byte> block) {
  for (const program::Slot& slot : kernel.slots) {
    if (slot.kind == program::SlotKind::kSurfaceObject) {
      const SurfaceHandle surface = ImageOf(dispatch, kernel.images[slot.index]).surface();
      std::memcpy(&block[slot.offset_bytes], &surface, sizeof(surface));
    } else if (slot.kind == program::SlotKind::kTextureObject) {
      const auto [image, sampler] = kernel.pairs[slot.index];
      ASSIGN_OR_RETURN(
          const TextureHandle texture,
          ImageOf(dispatch, kernel.images[image])
              .Texture(hal::ResolveSampler(kernel.samplers[sampler], dispatch.arguments)));
      std::memcpy(&block[slot.offset_bytes], &texture, sizeof(texture));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status KernelLaunch::Describe(absl::FunctionRef<absl::Status(const KernelNode&)> call) const {
  const size_t size_bytes = argument_block.size();
  LaunchParameters extra = {.buffer = argument_block.data(), .size_bytes = &size_bytes};
  return call({function, grid, group, local_bytes, nullptr, size_bytes == 0 ? nullptr : &extra});
}

absl::Status ForEachKernelLaunch(const hal::Dispatch& dispatch, const GridLimit& max_grid,
                                 absl::FunctionRef<absl::Status(const KernelLaunch&)> visit) {
  auto& executable = static_cast<Executable&>(*dispatch.executable);
  const program::Kernel& kernel = executable.program().kernels[dispatch.kernel_index];
  ASSIGN_OR_RETURN(const Executable::Entry entry, executable.EntryOf(dispatch.kernel_index));
  KernelLaunch result = {
      .executable = dispatch.executable,
      .function = entry.function,
      .has_private_memory = entry.limits.private_bytes != 0,
      .local_bytes = uint32_t(hal::LocalMemoryBytes(kernel, dispatch.arguments))};
  result.argument_block.resize(kernel.argument_block_bytes);
  RETURN_IF_ERROR(FillImageSlots(kernel, dispatch, result.argument_block));
  return hal::ForEachLaunch(dispatch, max_grid, [&](const hal::Launch& launch) {
    hal::FillArgumentBlock(dispatch, launch, executable.data_address(), result.argument_block);
    const auto [x, y, z] = launch.group_size;
    result.grid = launch.group_count;
    result.group = kernel.is_block ? std::array{x * y * z, 1u, 1u} : launch.group_size;
    return visit(result);
  });
}

}  // namespace cruller::cuda
