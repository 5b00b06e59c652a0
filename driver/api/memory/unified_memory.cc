#include "driver/api/memory/unified_memory.h"

#include <algorithm>
#include <bit>

#include "driver/api/answer.h"
#include "driver/api/memory/memory.h"
#include "driver/api/memory/shared_memory.h"
#include "driver/api/properties.h"
#include "driver/api/queue/recordable.h"

namespace cruller::api {
namespace {

using Kind = core::SharedOrigin::Kind;

absl::StatusOr<cl_mem_alloc_flags_intel> ReadFlags(const cl_mem_properties_intel* list, Kind kind) {
  constexpr cl_mem_alloc_flags_intel kPlacements =
      CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
  ASSIGN_OR_RETURN(const auto properties,
                   CopyProperties(list, {CL_MEM_ALLOC_FLAGS_INTEL}, CL_INVALID_PROPERTY));
  const cl_mem_alloc_flags_intel flags =
      FindProperty(properties, CL_MEM_ALLOC_FLAGS_INTEL).value_or(0);
  if (flags & ~(kPlacements | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) ||
      std::popcount(flags & kPlacements) > (kind == Kind::kShared ? 1 : 0)) {
    return Error(CL_INVALID_PROPERTY, "the flags are unknown, or do not suit the allocation");
  }
  return flags;
}

template <Kind kKind>
absl::StatusOr<void*> Allocate(cl_context handle, cl_device_id device_handle,
                               const cl_mem_properties_intel* properties, size_t size_bytes,
                               cl_uint alignment_bytes) {
  LOOK_UP(context, handle);
  core::Device* const device = Find(device_handle);
  if (device ? !context.Has(*device) : device_handle || kKind == Kind::kDevice) {
    return Error(CL_INVALID_DEVICE, "the device is not the context's");
  }
  const auto is_able = [](const core::Device* each) {
    return UnifiedMemoryCapabilities(*each, kKind) != 0;
  };
  if (device ? !is_able(device) : std::ranges::none_of(context.devices(), is_able)) {
    return Error(CL_INVALID_OPERATION, "the device has no allocations of that kind");
  }
  if (std::popcount(alignment_bytes) > 1 || alignment_bytes > core::kPageBytes) {
    return Error(CL_INVALID_VALUE, "the alignment is not a power of two up to a page");
  }
  ASSIGN_OR_RETURN(const cl_mem_alloc_flags_intel flags, ReadFlags(properties, kKind));
  if (size_bytes == 0 || size_bytes > LeastLimit(context, &hal::DeviceInfo::max_allocation_bytes)) {
    return Error(CL_INVALID_BUFFER_SIZE, "the size is 0, or more than a device can allocate");
  }
  absl::StatusOr<void*> start =
      context.shared_memory().Allocate(context.devices(), size_bytes, {kKind, device, flags});
  context.Report(start.status());
  return start;
}

absl::StatusOr<void*> AllocateOnHost(cl_context context, const cl_mem_properties_intel* properties,
                                     size_t size_bytes, cl_uint alignment_bytes) {
  return Allocate<Kind::kHost>(context, nullptr, properties, size_bytes, alignment_bytes);
}

// A command keeps its memory until it ends, so only the application's own view needs the wait.
template <bool kBlocks>
absl::Status Free(cl_context handle, void* start) {
  LOOK_UP(context, handle);
  if (!start) return absl::OkStatus();
  const auto place = context.shared_memory().Find(start);
  if (!place || place->offset_bytes != 0 || place->origin.kind == Kind::kVirtual) {
    return Error(CL_INVALID_VALUE, "no allocation of unified shared memory starts there");
  }
  if (kBlocks) context.AwaitCommandsInFlight();
  context.shared_memory().Free(start);
  return absl::OkStatus();
}

cl_unified_shared_memory_type_intel TypeOf(Kind kind) {
  if (kind == Kind::kVirtual) return CL_MEM_TYPE_UNKNOWN_INTEL;
  if (kind == Kind::kShared) return CL_MEM_TYPE_SHARED_INTEL;
  return kind == Kind::kHost ? CL_MEM_TYPE_HOST_INTEL : CL_MEM_TYPE_DEVICE_INTEL;
}

absl::Status GetMemAllocInfo(cl_context handle, const void* address, cl_mem_info_intel name,
                             size_t capacity, void* value, size_t* size) {
  LOOK_UP(context, handle);
  core::SharedPlace place = context.shared_memory().Find(address).value_or(core::SharedPlace{});
  if (place.remaining_bytes == 0 || place.origin.kind == Kind::kVirtual) {
    place = {};
    address = nullptr;
  }
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL:
      return answer.Value<cl_unified_shared_memory_type_intel>(TypeOf(place.origin.kind));
    case CL_MEM_ALLOC_BASE_PTR_INTEL:
      return answer.Value<const void*>(static_cast<const std::byte*>(address) - place.offset_bytes);
    case CL_MEM_ALLOC_SIZE_INTEL:
      return answer.Value<size_t>(place.offset_bytes + place.remaining_bytes);
    case CL_MEM_ALLOC_DEVICE_INTEL:
      return answer.Value<cl_device_id>(HandleOf<cl_device_id>(place.origin.device));
    case CL_MEM_ALLOC_FLAGS_INTEL:
      return answer.Value<cl_mem_alloc_flags_intel>(place.origin.flags);
    default:
      return UnknownQuery(name);
  }
}

absl::Status EnqueueMemcpy(cl_command_queue handle, cl_bool blocking, void* destination,
                           const void* source, size_t size_bytes, cl_uint wait_count,
                           const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, handle);
  ASSIGN_OR_RETURN(auto work, SharedCopyWork(queue, destination, source, size_bytes));
  return Enqueue(queue, CL_COMMAND_MEMCPY_INTEL, std::move(work), {wait_count, wait_list, event},
                 blocking);
}

WorkOrError MemsetWork(core::Queue& queue, void* start, cl_int value, size_t size_bytes) {
  const auto byte = static_cast<uint8_t>(value);
  return SharedFillWork(queue, start, &byte, sizeof(byte), size_bytes);
}

// An allocation stays where it was made, so these two only keep their place among the commands.
WorkOrError MigrateWork(core::Queue&, const void*, size_t, cl_mem_migration_flags flags) {
  RETURN_IF_ERROR(CheckMigrationFlags(flags));
  return nullptr;
}

WorkOrError AdviseWork(core::Queue&, const void*, size_t, cl_mem_advice_intel advice) {
  if (advice != 0) return Error(CL_INVALID_VALUE, "the extension defines no advice but 0");
  return nullptr;
}

}  // namespace

// A discrete GPU could share an allocation only by paging it, and its atomics do not cross the bus.
cl_device_unified_shared_memory_capabilities_intel UnifiedMemoryCapabilities(
    const core::Device& device, Kind kind) {
  if (!device.info().has_host_addresses) return 0;
  if (kind == Kind::kDevice || !device.is_discrete()) {
    return CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
  }
  return kind == Kind::kHost ? CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL : 0;
}

void AddUnifiedMemoryEntries(Entries& table) {
  SET_EXTENSION(table, clHostMemAllocINTEL, AllocateOnHost);
  SET_EXTENSION(table, clDeviceMemAllocINTEL, Allocate<Kind::kDevice>);
  SET_EXTENSION(table, clSharedMemAllocINTEL, Allocate<Kind::kShared>);
  SET_EXTENSION(table, clMemFreeINTEL, Free</*kBlocks=*/false>);
  SET_EXTENSION(table, clMemBlockingFreeINTEL, Free</*kBlocks=*/true>);
  SET_EXTENSION(table, clGetMemAllocInfoINTEL, GetMemAllocInfo);
  SET_EXTENSION(table, clEnqueueMemcpyINTEL, EnqueueMemcpy);
  SET_EXTENSION(table, clEnqueueMemFillINTEL,
                Recordable<SharedFillWork>::ToQueue<CL_COMMAND_MEMFILL_INTEL>);
  SET_EXTENSION(table, clEnqueueMemsetINTEL,
                Recordable<MemsetWork>::ToQueue<CL_COMMAND_MEMFILL_INTEL>);
  SET_EXTENSION(table, clEnqueueMigrateMemINTEL,
                Recordable<MigrateWork>::ToQueue<CL_COMMAND_MIGRATEMEM_INTEL>);
  SET_EXTENSION(table, clEnqueueMemAdviseINTEL,
                Recordable<AdviseWork>::ToQueue<CL_COMMAND_MEMADVISE_INTEL>);
}

}  // namespace cruller::api
