// Entry points for coarse-grained shared virtual memory. Where the host and the devices use the
// same pages, to map or unmap them is only to wait.
#include "driver/api/memory/shared_memory.h"

#include <bit>
#include <cstring>
#include <vector>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/memory/memory.h"
#include "driver/api/queue/enqueue.h"
#include "driver/api/queue/recordable.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using FreeFunction = void(CL_CALLBACK*)(cl_command_queue, cl_uint, void*[], void*);

absl::StatusOr<void*> Allocate(cl_context handle, cl_svm_mem_flags flags, size_t size_bytes,
                               cl_uint alignment_bytes) {
  LOOK_UP(context, handle);
  RETURN_IF_ERROR(CheckSharesMemory(context));
  if (flags != 0 && flags != CL_MEM_READ_WRITE && flags != CL_MEM_WRITE_ONLY &&
      flags != CL_MEM_READ_ONLY) {
    return Error(CL_INVALID_VALUE, "the flags are invalid, or ask for fine-grained sharing");
  }
  if (size_bytes == 0 || size_bytes > LeastLimit(context, &hal::DeviceInfo::max_allocation_bytes)) {
    return Error(CL_INVALID_BUFFER_SIZE, "the size is 0, or more than a device can allocate");
  }
  if (std::popcount(alignment_bytes) > 1 || alignment_bytes > core::kPageBytes) {
    return Error(CL_INVALID_VALUE, "the alignment is not a power of two up to a page");
  }
  absl::StatusOr<void*> start = context.shared_memory().Allocate(context.devices(), size_bytes, {});
  context.Report(start.status());
  return start;
}

void* CL_API_CALL SvmAlloc(cl_context context, cl_svm_mem_flags flags, size_t size_bytes,
                           cl_uint alignment_bytes) {
  return kEntry<"clSVMAlloc", Allocate>(context, flags, size_bytes, alignment_bytes, nullptr);
}

absl::Status Free(cl_context handle, void* start) {
  LOOK_UP(context, handle);
  context.shared_memory().Free(start);
  return absl::OkStatus();
}

void CL_API_CALL SvmFree(cl_context context, void* start) {
  kEntry<"clSVMFree", Free>(context, start);
}

// Fails unless the whole range is in one allocation.
absl::StatusOr<core::SharedPlace> Locate(core::Context& context, const void* start,
                                         uint64_t size_bytes) {
  RETURN_IF_ERROR(CheckSharesMemory(context));
  std::optional<core::SharedPlace> place = context.shared_memory().Find(start);
  if (place && size_bytes <= place->remaining_bytes) return *std::move(place);
  return Error(CL_INVALID_VALUE, "the range is not within an allocation of shared virtual memory");
}

// A range as a buffer.
struct SharedRange {
  std::shared_ptr<core::Memory> allocation;
  core::ByteRange range;
  bool is_mirrored = false;

  core::Position position() const { return {{range.begin}}; }
};

absl::StatusOr<SharedRange> ReadRange(core::Context& context, const void* start,
                                      uint64_t size_bytes) {
  ASSIGN_OR_RETURN(const core::SharedPlace place, Locate(context, start, size_bytes));
  const uint64_t end = place.offset_bytes + size_bytes;
  return SharedRange{
      core::Memory::CreateAlias(context, {}, *place.allocation, {0, end}, place.poison),
      {place.offset_bytes, end},
      place.is_mirrored()};
}

core::Mapping MappingOf(const SharedRange& shared, void* start, cl_map_flags flags) {
  return {shared.position(), {shared.range.size()}, {static_cast<std::byte*>(start)}, flags};
}

absl::Status EnqueueSvmFree(cl_command_queue queue_handle, cl_uint count, void** pointers,
                            FreeFunction function, void* user_data, cl_uint wait_count,
                            const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  RETURN_IF_ERROR(CheckSharesMemory(queue.context()));
  if ((count == 0) != (pointers == nullptr)) {
    return Error(CL_INVALID_VALUE, "the list of pointers does not match its count");
  }
  auto free_all = [=, &queue, starts = std::vector(pointers, pointers + count)]() mutable {
    if (function) return function(queue_handle, count, starts.data(), user_data);
    for (const void* start : starts) queue.context().shared_memory().Free(start);
  };
  return Enqueue(queue, CL_COMMAND_SVM_FREE, core::HostWork(std::move(free_all), 0),
                 {wait_count, wait_list, event});
}

absl::Status EnqueueSvmMemcpy(cl_command_queue queue_handle, cl_bool blocking, void* destination,
                              const void* source, size_t size_bytes, cl_uint wait_count,
                              const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(auto work, SharedCopyWork(queue, destination, source, size_bytes));
  return Enqueue(queue, CL_COMMAND_SVM_MEMCPY, std::move(work), {wait_count, wait_list, event},
                 blocking);
}

absl::Status EnqueueSvmMap(cl_command_queue queue_handle, cl_bool blocking, cl_map_flags flags,
                           void* start, size_t size_bytes, cl_uint wait_count,
                           const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  if (size_bytes == 0) return Error(CL_INVALID_VALUE, "the size is 0");
  RETURN_IF_ERROR(CheckMapFlags(flags));
  ASSIGN_OR_RETURN(const SharedRange shared, ReadRange(queue.context(), start, size_bytes));
  const EventParameters events = {wait_count, wait_list, event};
  if (!shared.is_mirrored) {
    return Enqueue(queue, CL_COMMAND_SVM_MAP,
                   core::SharedMapWork(*shared.allocation, shared.range, flags), events, blocking);
  }
  core::SharedMemory& shared_memory = queue.context().shared_memory();
  auto work = core::MapWork(*shared.allocation, MappingOf(shared, start, flags));
  shared_memory.AddMapping(start, {size_bytes, flags});
  absl::Status status = Enqueue(queue, CL_COMMAND_SVM_MAP, std::move(work), events, blocking);
  if (!status.ok()) shared_memory.RemoveMapping(start);
  return status;
}

absl::Status EnqueueSvmUnmap(cl_command_queue queue_handle, void* start, cl_uint wait_count,
                             const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  RETURN_IF_ERROR(Locate(queue.context(), start, 0).status());
  const EventParameters events = {wait_count, wait_list, event};
  core::SharedMemory& shared_memory = queue.context().shared_memory();
  const std::optional<core::SharedMapping> mapped = shared_memory.RemoveMapping(start);
  if (!mapped) return Enqueue(queue, CL_COMMAND_SVM_UNMAP, nullptr, events);
  absl::Status status = core::CatchExceptions([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const SharedRange shared,
                     ReadRange(queue.context(), start, mapped->size_bytes));
    return Enqueue(queue, CL_COMMAND_SVM_UNMAP,
                   core::UnmapWork(*shared.allocation, MappingOf(shared, start, mapped->flags)),
                   events);
  });
  if (!status.ok()) shared_memory.AddMapping(start, *mapped);
  return status;
}

absl::Status EnqueueSvmMigrateMem(cl_command_queue queue_handle, cl_uint count,
                                  const void** pointers, const size_t* sizes,
                                  cl_mem_migration_flags flags, cl_uint wait_count,
                                  const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  if (count == 0 || !pointers) return Error(CL_INVALID_VALUE, "there are no pointers");
  RETURN_IF_ERROR(CheckMigrationFlags(flags));
  for (cl_uint i = 0; i < count; ++i) {
    RETURN_IF_ERROR(Locate(queue.context(), pointers[i], sizes ? sizes[i] : 0).status());
  }
  return Enqueue(queue, CL_COMMAND_SVM_MIGRATE_MEM, nullptr, {wait_count, wait_list, event});
}

}  // namespace

absl::Status CheckSharesMemory(const core::Context& context) {
  for (const core::Device* device : context.devices()) {
    if (!device->info().has_host_addresses) {
      return Error(CL_INVALID_OPERATION,
                   "a device has too few address bits for shared virtual memory");
    }
  }
  return absl::OkStatus();
}

WorkOrError SharedCopyWork(core::Queue& queue, void* destination, const void* source,
                           size_t size_bytes) {
  core::Context& context = queue.context();
  RETURN_IF_ERROR(CheckSharesMemory(context));
  const blit::Region region = {size_bytes};
  ASSIGN_OR_RETURN(const core::HostBox host_source, LocateOnHost(source, {}, region));
  ASSIGN_OR_RETURN(const core::HostBox host_destination, LocateOnHost(destination, {}, region));
  if (size_bytes == 0) return nullptr;
  const auto [low, high] = std::minmax(host_source.start, host_destination.start, std::less());
  if (uint64_t(high - low) < size_bytes) return Error(CL_MEM_COPY_OVERLAP, "the ranges overlap");

  SharedRange from, to;
  if (context.shared_memory().Find(source)) {
    ASSIGN_OR_RETURN(from, ReadRange(context, source, size_bytes));
  }
  if (context.shared_memory().Find(destination)) {
    ASSIGN_OR_RETURN(to, ReadRange(context, destination, size_bytes));
  }
  using enum core::Direction;
  if (from.allocation && to.allocation) {
    return core::CopyWork(*from.allocation, from.position(), *to.allocation, to.position(), region);
  }
  if (from.allocation) {
    return TransferWork(kToHost, *from.allocation, from.position(), host_destination, region);
  }
  if (to.allocation)
    return TransferWork(kToDevice, *to.allocation, to.position(), host_source, region);
  return core::HostWork([=] { std::memcpy(destination, source, size_bytes); }, size_bytes);
}

WorkOrError SharedFillWork(core::Queue& queue, void* start, const void* pattern,
                           size_t pattern_bytes, size_t size_bytes) {
  ASSIGN_OR_RETURN(const SharedRange shared, ReadRange(queue.context(), start, size_bytes));
  return FillWork(*shared.allocation, shared.range, pattern, pattern_bytes);
}

void AddSharedMemoryEntries(Entries& table) {
  table.clSVMAlloc = SvmAlloc;
  table.clSVMFree = SvmFree;
  SET_ENTRY(table, clEnqueueSVMFree, EnqueueSvmFree);
  SET_ENTRY(table, clEnqueueSVMMemcpy, EnqueueSvmMemcpy);
  SET_EXTENSION(table, clCommandSVMMemcpyKHR, Recordable<SharedCopyWork>::ToBuffer);
  SET_RECORDABLE(table, SVMMemFill, CL_COMMAND_SVM_MEMFILL, SharedFillWork);
  SET_ENTRY(table, clEnqueueSVMMap, EnqueueSvmMap);
  SET_ENTRY(table, clEnqueueSVMUnmap, EnqueueSvmUnmap);
  SET_ENTRY(table, clEnqueueSVMMigrateMem, EnqueueSvmMigrateMem);
}

}  // namespace cruller::api
