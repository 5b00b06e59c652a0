#include "driver/cuda/memory/pools.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

// Spares of each kind take at most this share of the memory that they are in.
constexpr uint64_t kSpareShare = 16;
constexpr uint64_t kSmallestBlockBytes = 512;
constexpr uint64_t kLargePageBytes = 2 << 20;
// No GPU has addresses for more, and no sum below can wrap.
constexpr uint64_t kMaxBlockBytes = uint64_t{1} << 56;

uint64_t PageBytes() { return sysconf(_SC_PAGESIZE); }

// Similar sizes round to the same one, at the cost of an eighth or of a large page.
absl::StatusOr<uint64_t> BlockBytes(uint64_t size_bytes, uint64_t unit_bytes) {
  if (size_bytes > kMaxBlockBytes) return absl::ResourceExhaustedError("the size is too large");
  const uint64_t step_bytes =
      std::max(std::min(std::bit_floor(size_bytes) / 8, kLargePageBytes), unit_bytes);
  return AlignUp(std::max<uint64_t>(size_bytes, 1), step_bytes);
}

// The largest spare that may serve for a block.
uint64_t WithSlack(uint64_t block_bytes) { return block_bytes + block_bytes / 8; }

}  // namespace

Pools::Pools(const Context& context, uint64_t device_memory_bytes)
    : context_(context),
      device_blocks_(device_memory_bytes / kSpareShare),
      pinned_blocks_(sysconf(_SC_PHYS_PAGES) * PageBytes() / kSpareShare),
      arrays_(device_memory_bytes / kSpareShare) {}

absl::StatusOr<std::shared_ptr<DeviceBlock>> Pools::TakeDeviceBlock(uint64_t size_bytes) {
  ASSIGN_OR_RETURN(const uint64_t block_bytes, BlockBytes(size_bytes, kSmallestBlockBytes));
  if (auto spare = device_blocks_.Reuse(block_bytes, WithSlack(block_bytes))) return spare;
  auto block = std::make_unique<DeviceBlock>(context_);
  const Context::Scope scope(context_);
  RETURN_IF_ERROR(MakingRoom(
      [&] { return CUDA_CALL(context_.library(), cuMemAlloc, block->receive(), block_bytes); }));
  return device_blocks_.Lend(block_bytes, block_bytes, std::move(block));
}

absl::StatusOr<std::shared_ptr<PinnedBlock>> Pools::TakePinnedBlock(uint64_t size_bytes) {
  ASSIGN_OR_RETURN(const uint64_t block_bytes, BlockBytes(size_bytes, PageBytes()));
  if (auto spare = pinned_blocks_.Reuse(block_bytes, WithSlack(block_bytes))) return spare;
  const Library& cuda = context_.library();
  auto block = std::make_unique<PinnedBlock>(PinnedBlock{decltype(PinnedBlock::host)(context_)});
  const Context::Scope scope(context_);
  RETURN_IF_ERROR(MakingRoom([&] {
    return CUDA_CALL(cuda, cuMemHostAlloc, block->host.receive(), block_bytes,
                     kPinnedPortable | kPinnedMapped);
  }));
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuMemHostGetDevicePointer, &block->address, block->start(), 0));
  return pinned_blocks_.Lend(block_bytes, block_bytes, std::move(block));
}

absl::StatusOr<std::shared_ptr<Array>> Pools::TakeArray(const ArrayDescriptor& descriptor,
                                                        uint64_t size_bytes) {
  const auto& [width, height, depth, format, channel_count, flags] = descriptor;
  const ArrayKey key = {width, height, depth, format, channel_count, flags};
  if (auto spare = arrays_.Reuse(key, key)) return spare;
  const Library& cuda = context_.library();
  auto array = std::make_unique<Array>(
      Array{decltype(Array::handle)(context_), decltype(Array::surface)(context_)});
  const Context::Scope scope(context_);
  RETURN_IF_ERROR(MakingRoom(
      [&] { return CUDA_CALL(cuda, cuArray3DCreate, array->handle.receive(), &descriptor); }));
  const ResourceDescriptor resource = {.type = ResourceDescriptor::Type::kArray,
                                       .array_or_address = uint64_t(array->handle.get())};
  RETURN_IF_ERROR(CUDA_CALL(cuda, cuSurfObjectCreate, array->surface.receive(), &resource));
  return arrays_.Lend(key, size_bytes, std::move(array));
}

void Pools::FreeSpares() {
  device_blocks_.FreeSpares();
  pinned_blocks_.FreeSpares();
  arrays_.FreeSpares();
}

absl::Status Pools::MakingRoom(absl::FunctionRef<absl::Status()> call) {
  if (absl::Status status = call(); !absl::IsResourceExhausted(status)) return status;
  FreeSpares();
  return call();
}

}  // namespace cruller::cuda
