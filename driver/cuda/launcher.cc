#include "driver/cuda/launcher.h"

#include <cstring>
#include <set>
#include <utility>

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

absl::Status Launcher::Launch(const hal::Dispatch& dispatch, StreamHandle stream) {
  auto& executable = static_cast<Executable&>(*dispatch.executable);
  const program::Kernel& kernel = executable.program().kernels[dispatch.kernel_index];
  ASSIGN_OR_RETURN(const FunctionHandle function, executable.Function(dispatch.kernel_index));
  const size_t block_bytes = kernel.argument_block_bytes;
  block_.resize(block_bytes);
  RETURN_IF_ERROR(FillImageSlots(kernel, dispatch, block_));
  const uint64_t local_bytes = hal::LocalMemoryBytes(kernel, dispatch.arguments);
  return hal::ForEachLaunch(dispatch, max_grid_, [&](const hal::Launch& launch) {
    hal::FillArgumentBlock(dispatch, launch, executable.data_address(), block_);
    LaunchParameters parameters = {.buffer = block_.data(), .size_bytes = &block_bytes};
    const auto& grid = launch.group_count;
    const auto [x, y, z] = launch.group_size;
    const auto group = kernel.is_block ? std::array{x * y * z, 1u, 1u} : launch.group_size;
    // A launch takes memory when its kernel has more private memory than any before it.
    return pools_.MakingRoom([&] {
      return CUDA_CALL(pools_.context().library(), cuLaunchKernel, function, grid[0], grid[1],
                       grid[2], group[0], group[1], group[2], local_bytes, stream, nullptr,
                       block_bytes == 0 ? nullptr : &parameters);
    });
  });
}

Graph::Graph(const Context& context, hal::RecordedDispatches dispatches)
    : dispatches_(std::move(dispatches)), executable_(context) {
  std::set<const void*> seen = {nullptr};
  for (const hal::RecordedDispatch& dispatch : dispatches_) {
    for (const hal::Argument& argument : dispatch.get().arguments) {
      const void* resource = nullptr;
      if (const auto* buffer = std::get_if<hal::BufferRef>(&argument))
        resource = buffer->memory.get();
      if (const auto* image = std::get_if<std::shared_ptr<hal::Image>>(&argument))
        resource = image->get();
      if (seen.insert(resource).second) resources_.push_back(argument);
    }
  }
}

absl::StatusOr<std::shared_ptr<Graph>> Graph::Capture(Pools& pools,
                                                      const std::array<uint32_t, 3>& max_grid,
                                                      hal::RecordedDispatches dispatches) {
  const Context& context = pools.context();
  const Library& cuda = context.library();
  const Context::Scope scope(context);
  const std::shared_ptr<Graph> graph(new Graph(context, std::move(dispatches)));
  // Loading a kernel may wait for every stream, which none may be captured for.
  for (const hal::RecordedDispatch& dispatch : graph->dispatches_) {
    RETURN_IF_ERROR(dispatch.get().executable->Limits(dispatch.get().kernel_index).status());
  }
  OwnedStream stream(context);
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuStreamCreate, stream.receive(), kStreamNonBlocking));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuStreamBeginCapture, stream.get(), CaptureMode::kRelaxed));
  Launcher launcher(pools, max_grid);
  absl::Status status;
  for (const hal::RecordedDispatch& dispatch : graph->dispatches_) {
    status.Update(launcher.Launch(dispatch.get(), stream.get()));
  }
  Owned<GraphHandle, &Library::cuGraphDestroy> captured(context);
  status.Update(CUDA_CALL(cuda, cuStreamEndCapture, stream.get(), captured.receive()));
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(pools.MakingRoom([&] {
    return CUDA_CALL(cuda, cuGraphInstantiateWithFlags, graph->executable_.receive(),
                     captured.get(), 0);
  }));
  return graph;
}

}  // namespace cruller::cuda
