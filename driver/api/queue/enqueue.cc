#include "driver/api/queue/enqueue.h"

#include <bit>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "driver/api/handles.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

absl::Status CheckHostAccess(const core::Memory& memory, bool reads, bool writes) {
  const cl_mem_flags forbidding = CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                                  (writes ? CL_MEM_HOST_READ_ONLY : 0);
  return memory.flags() & forbidding
             ? Error(CL_INVALID_OPERATION, "the memory's host-access flags forbid this")
             : absl::OkStatus();
}

}  // namespace

absl::Status CheckOnHost(const core::Queue& queue) {
  return queue.is_on_device() ? Error(CL_INVALID_COMMAND_QUEUE, "only kernels use a device queue")
                              : absl::OkStatus();
}

absl::StatusOr<core::WaitList> ReadWaitList(const core::Queue& queue,
                                            const EventParameters& events) {
  RETURN_IF_ERROR(CheckOnHost(queue));
  if ((events.wait_count == 0) != (events.wait_list == nullptr)) {
    return Error(CL_INVALID_EVENT_WAIT_LIST, "the wait list and its length disagree");
  }
  core::WaitList list;
  for (cl_event handle : std::span(events.wait_list, events.wait_count)) {
    core::Event* const event = Find(handle);
    if (!event) return Error(CL_INVALID_EVENT_WAIT_LIST, "the wait list has an invalid event");
    if (&event->context() != &queue.context())
      return Error(CL_INVALID_CONTEXT, "an event belongs to another context");
    list.push_back(core::Share(*event));
  }
  return list;
}

absl::Status Enqueue(core::Queue& queue, cl_command_type type, std::unique_ptr<core::Work> work,
                     const EventParameters& events, bool blocking) {
  ASSIGN_OR_RETURN(core::WaitList wait_list, ReadWaitList(queue, events));
  const auto command =
      std::make_shared<core::Command>(queue, type, std::move(wait_list), std::move(work));
  if (events.event) Pool<cl_event>().Attach(*command);
  queue.Enqueue(command, blocking);
  if (blocking) {
    command->Wait();
    RETURN_IF_ERROR(command->result());
  }
  if (events.event) {
    Pool<cl_event>().Retain(*command);
    *events.event = HandleOf<cl_event>(command.get());
  }
  return absl::OkStatus();
}

absl::StatusOr<core::Memory*> MemoryFor(const core::Queue& queue, cl_mem handle) {
  LOOK_UP(memory, handle);
  if (&memory.context() != &queue.context())
    return Error(CL_INVALID_CONTEXT, "the memory belongs to another context");
  return &memory;
}

absl::StatusOr<core::Memory*> BufferFor(const core::Queue& queue, cl_mem handle) {
  ASSIGN_OR_RETURN(core::Memory* const memory, MemoryFor(queue, handle));
  if (!memory->is_buffer()) return Error(CL_INVALID_MEM_OBJECT, "it is not a buffer");
  RETURN_IF_ERROR(CheckAlignment(queue, *memory));
  return memory;
}

absl::StatusOr<core::Memory*> ImageFor(const core::Queue& queue, cl_mem handle) {
  ASSIGN_OR_RETURN(core::Memory* const memory, MemoryFor(queue, handle));
  if (!memory->image()) return Error(CL_INVALID_MEM_OBJECT, "it is not an image");
  return memory;
}

absl::Status CheckAlignment(const core::Queue& queue, const core::Memory& memory) {
  if (memory.offset_in_parent_bytes() % queue.device().buffer_alignment_bytes() == 0)
    return absl::OkStatus();
  return Error(CL_MISALIGNED_SUB_BUFFER_OFFSET,
               "the sub-buffer's origin is not aligned for the device");
}

absl::Status EnqueueTransfer(core::Queue& queue, cl_command_type type, core::Direction direction,
                             core::Memory& memory, const core::Position& position,
                             const core::HostBox& host, const blit::Region& region,
                             const EventParameters& events, bool blocking) {
  const bool writes = direction == core::Direction::kToDevice;
  RETURN_IF_ERROR(CheckHostAccess(memory, !writes, writes));
  auto work = region.width_bytes == 0
                  ? nullptr
                  : core::TransferWork(direction, memory, position, host, region);
  return Enqueue(queue, type, std::move(work), events, blocking);
}

absl::Status CheckMapFlags(cl_map_flags flags) {
  const bool are_valid = flags == CL_MAP_WRITE_INVALIDATE_REGION ||
                         !(flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE});
  return are_valid ? absl::OkStatus() : Error(CL_INVALID_VALUE, "the map flags are invalid");
}

absl::Status CheckMigrationFlags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags kKnown =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  return flags & ~kKnown ? Error(CL_INVALID_VALUE, "a migration flag is unknown")
                         : absl::OkStatus();
}

WorkOrError FillWork(core::Memory& buffer, core::ByteRange range, const void* pattern,
                     size_t pattern_bytes) {
  if (!pattern || !std::has_single_bit(pattern_bytes) || pattern_bytes > core::kMaxPatternBytes) {
    return Error(CL_INVALID_VALUE, "the pattern is null, or its size is not a power of two to 128");
  }
  if ((range.begin | range.end) % pattern_bytes != 0) {
    return Error(CL_INVALID_VALUE, "the range is not aligned to the pattern's size");
  }
  const std::span bytes(static_cast<const std::byte*>(pattern), pattern_bytes);
  return range.size() == 0 ? nullptr : core::FillBufferWork(buffer, range, bytes);
}

absl::StatusOr<core::HostBox> EnqueueMap(core::Queue& queue, cl_command_type type,
                                         core::Memory& memory, cl_map_flags flags,
                                         const core::Position& position, const blit::Region& region,
                                         const EventParameters& events, bool blocking) {
  RETURN_IF_ERROR(CheckMapFlags(flags));
  RETURN_IF_ERROR(CheckHostAccess(memory, flags & CL_MAP_READ, flags & ~cl_map_flags{CL_MAP_READ}));
  ASSIGN_OR_RETURN(const core::Mapping mapping,
                   memory.AddMapping(queue.device(), position, region, flags));
  absl::Cleanup undo = [&] { memory.RemoveMapping(mapping.host.start); };
  RETURN_IF_ERROR(Enqueue(queue, type, core::MapWork(memory, mapping), events, blocking));
  std::move(undo).Cancel();
  return mapping.host;
}

}  // namespace cruller::api
