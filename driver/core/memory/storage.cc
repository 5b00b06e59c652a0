#include "driver/core/memory/storage.h"

#include <algorithm>
#include <functional>

#include "driver/core/error.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::core {
namespace {

uint64_t SizeOf(const Aliases& aliases) {
  return (*std::find_if(aliases.begin(), aliases.end(), std::identity()))->size_bytes();
}

// Pinned memory moves at the speed of the bus, but all of it is resident, mapped or not.
bool IsWorthPinning(const Storage::Description& description, uint64_t mapped_bytes) {
  constexpr uint64_t kSmallBytes = 1 << 20;
  return description.is_for_mapping ||
         description.size_bytes <= std::max(kSmallBytes, 8 * mapped_bytes);
}

}  // namespace

blit::Region WholeRegion(const hal::ImageDescription& image) {
  return {image.extent[0] * image.format.texel_bytes(), image.extent[1], image.extent[2]};
}

bool CanUseInPlace(const Device& device, const void* address) {
  const uint32_t alignment_bytes = std::max(16u, device.info().view_offset_alignment_bytes);
  return device.info().shares_host_memory &&
         reinterpret_cast<uintptr_t>(address) % alignment_bytes == 0;
}

absl::StatusOr<std::shared_ptr<Storage>> Storage::Create(Context& context,
                                                         const Description& description) {
  auto storage = std::make_shared<Storage>(context, description);
  Device& device = *context.devices().front();
  const ByteRange whole = {0, description.size_bytes};
  const bool has_contents = description.contents.start != nullptr;
  const auto checks = [](const Device* each) { return each->info().checks_accesses; };
  if (!has_contents && !description.image && std::ranges::any_of(context.devices(), checks)) {
    storage->written_ = std::make_shared<WrittenBytes>(description.size_bytes);
  }
  if (!has_contents && context.devices().size() > 1) return storage;
  if (!storage->MakeCurrent(device, whole, has_contents).ok()) {
    // Objects that the application has released may be waiting for commands to end.
    context.AwaitCommandsInFlight();
    RETURN_IF_ERROR(storage->MakeCurrent(device, whole, has_contents));
  }
  if (has_contents) {
    RETURN_IF_ERROR(
        storage->TransferNow(device, Direction::kToDevice, whole, description.contents));
  }
  return storage;
}

Storage::Storage(Context& context, const Description& description)
    : context_(context), description_(description), allocations_(context.devices().size()) {}

Storage::Storage(Context& context, const Aliases& aliases, std::shared_ptr<Poison> poison)
    : context_(context),
      description_{.size_bytes = SizeOf(aliases)},
      is_aliased_(true),
      poison_(std::move(poison)) {
  for (const std::shared_ptr<hal::Memory>& memory : aliases) allocations_.push_back({memory});
}

bool Storage::IsCurrent(const Device& device, ByteRange range) {
  if (allocations_.size() == 1 || is_aliased_) return true;
  // Another thread may hold the lock for as long as a migration takes.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  try {
    return lock && coherence_.FindStale(context_.IndexOf(device), range).empty();
  } catch (const std::bad_alloc&) {
    return false;  // It was listing what is stale.
  }
}

absl::Status Storage::MakeCurrent(Device& device, ByteRange range, bool writes) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Allocate(device));
  if (allocations_.size() == 1 || is_aliased_) return absl::OkStatus();
  const size_t index = context_.IndexOf(device);
  for (const CoherenceMap::Stale& stale : coherence_.FindStale(index, range)) {
    RETURN_IF_ERROR(Migrate(*context_.devices()[stale.holder], device, stale.range));
    coherence_.NoteCopied(index, stale.range);
  }
  if (writes) coherence_.NoteWritten(index, range);
  return absl::OkStatus();
}

absl::StatusOr<std::byte*> Storage::MappingBase(Device& device, uint64_t mapped_bytes) {
  if (description_.uses_contents) return description_.contents.start;
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Allocate(device));
  const std::shared_ptr<hal::Memory>& memory = On(device).memory;
  if (memory && memory->host_pointer()) return memory->host_pointer();
  if (memory && memory->mirror()) return memory->mirror();
  if (!shadow_ && !pinned_shadow_ && device.is_discrete() &&
      IsWorthPinning(description_, mapped_bytes)) {
    pinned_shadow_ =
        device.hal().Allocate(description_.size_bytes, hal::Placement::kStaging).value_or(nullptr);
  }
  if (pinned_shadow_) return pinned_shadow_->host_pointer();
  if (!shadow_) {
    // Pages that are never mapped are never touched, and cost nothing.
    const uint64_t size_bytes = AlignUp(description_.size_bytes, kPageBytes);
    shadow_.reset(static_cast<std::byte*>(std::aligned_alloc(kPageBytes, size_bytes)));
  }
  if (!shadow_) return Error(CL_OUT_OF_HOST_MEMORY, "there is no host memory for the mapping");
  return shadow_.get();
}

absl::Status Storage::Allocate(Device& device) {
  Allocation& allocation = allocations_[context_.IndexOf(device)];
  if (allocation.memory || allocation.image) return absl::OkStatus();
  if (is_aliased_) return Error(CL_INVALID_MEM_OBJECT, "the object was imported for other devices");
  const auto allocate = [&]() -> absl::Status {
    if (description_.image) {
      ASSIGN_OR_RETURN(allocation.image, device.hal().CreateImage(*description_.image));
      return absl::OkStatus();
    }
    if (description_.uses_contents && CanUseInPlace(device, description_.contents.start)) {
      const std::span host(description_.contents.start, description_.size_bytes);
      allocation.memory = device.hal().Import(host, /*read_only=*/false).value_or(nullptr);
      if (allocation.memory) return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(allocation.memory,
                     device.hal().Allocate(description_.size_bytes, hal::Placement::kDevice));
    return absl::OkStatus();
  };
  return WithErrorCode(allocate(), CL_MEM_OBJECT_ALLOCATION_FAILURE);
}

absl::Status Storage::Migrate(Device& source, Device& destination, ByteRange range) {
  // Where the host can reach either end, that end serves as the host's side of one transfer.
  if (const auto& memory = On(source).memory; memory && memory->host_pointer()) {
    return TransferNow(destination, Direction::kToDevice, range,
                       {memory->host_pointer() + range.begin});
  }
  if (const auto& memory = On(destination).memory; memory && memory->host_pointer()) {
    return TransferNow(source, Direction::kToHost, range, {memory->host_pointer() + range.begin});
  }
  if (!description_.image && source.is_discrete() && destination.is_discrete()) {
    return destination.RunNow([&](Stream& stream) {
      return stream.Transfer({On(source).memory, range.begin},
                             {On(destination).memory, range.begin}, range.size());
    });
  }
  const auto bytes = std::make_unique_for_overwrite<std::byte[]>(range.size());
  HostBox host = {bytes.get()};
  if (description_.image) {
    const blit::Region region = WholeRegion(*description_.image);
    host = {bytes.get(), region.width_bytes, region.width_bytes * region.rows};
  }
  RETURN_IF_ERROR(TransferNow(source, Direction::kToHost, range, host));
  return TransferNow(destination, Direction::kToDevice, range, host);
}

absl::Status Storage::TransferNow(Device& device, Direction direction, ByteRange range,
                                  const HostBox& host) {
  const Allocation& allocation = On(device);
  return device.RunNow([&](Stream& stream) {
    if (allocation.image) {
      return Transfer(stream, direction, blit::ImageBox{allocation.image}, host,
                      WholeRegion(*description_.image));
    }
    return Transfer(stream, direction, blit::LinearBox{{allocation.memory, range.begin}}, host,
                    {range.size()});
  });
}

}  // namespace cruller::core
