#include "driver/cuda/queue/chores.h"

#include <algorithm>

#include "backend/program/format.h"
#include "driver/cuda/executable.h"
#include "driver/cuda/memory/memory.h"
#include "kernels/blobs.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

constexpr std::array<uint32_t, 3> kRowGroup = {256, 1, 1};
constexpr std::array<uint32_t, 3> kTileGroup = {16, 16, 1};

}  // namespace

absl::StatusOr<std::unique_ptr<Chores>> Chores::Create(Pools& pools, const hal::DeviceInfo& device,
                                                       const GridLimit& max_grid) {
  ASSIGN_OR_RETURN(program::Program program, program::Deserialize(kernels::ChoresForPtx()));
  ASSIGN_OR_RETURN(
      auto executable,
      Executable::Create(pools, device,
                         std::make_shared<const program::Program>(std::move(program))));
  return std::unique_ptr<Chores>(new Chores(std::move(executable), max_grid));
}

absl::Status Chores::Clear(const std::shared_ptr<hal::Memory>& memory, Stream& stream) const {
  const uint64_t count = CeilDiv(memory->size_bytes(), Memory::kReadBytes);
  const hal::Argument arguments[] = {hal::BufferRef{memory}, hal::ByValue(count)};
  return Run("clear_blocks", arguments, {count, 1, 1}, kRowGroup, stream);
}

absl::Status Chores::Clear(const std::shared_ptr<hal::Image>& image, Stream& stream) const {
  const hal::ImageDescription& description = image->description();
  const std::array extent = {uint32_t(description.extent[0]), uint32_t(description.extent[1])};
  const uint32_t texel_bytes = description.format.texel_bytes();
  const hal::Argument arguments[] = {image, hal::ByValue(extent), hal::ByValue(texel_bytes)};
  return Run("clear_image", arguments, description.extent, kTileGroup, stream);
}

absl::Status Chores::Copy(DeviceAddress from, DeviceAddress to, uint32_t size_bytes,
                          Stream& stream) const {
  const hal::Argument arguments[] = {hal::BufferRef{.offset_bytes = to},
                                     hal::BufferRef{.offset_bytes = from},
                                     hal::ByValue(size_bytes)};
  return Run("copy_bytes", arguments, {size_bytes, 1, 1}, kRowGroup, stream);
}

absl::Status Chores::Run(std::string_view name, std::span<const hal::Argument> arguments,
                         const hal::Size3& size, const std::array<uint32_t, 3>& group_size,
                         Stream& stream) const {
  const auto& kernels = executable_->program().kernels;
  const auto kernel = std::ranges::find(kernels, name, &program::Kernel::name);
  return ForEachKernelLaunch(
      {.executable = executable_,
       .kernel_index = uint32_t(kernel - kernels.begin()),
       .arguments = arguments,
       .dimensions = 3,
       .global_size = {AlignUp(size[0], group_size[0]), AlignUp(size[1], group_size[1]), size[2]},
       .group_size = group_size},
      max_grid_, [&](const KernelLaunch& launch) { return stream.Launch(launch); });
}

}  // namespace cruller::cuda
