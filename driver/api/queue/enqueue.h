// What all clEnqueue* calls share: the wait list, the event, and blocking.
#pragma once

#include <CL/cl.h>

#include <memory>

#include "absl/status/statusor.h"
#include "driver/core/queue/command.h"
#include "driver/core/queue/queue.h"

namespace cruller::api {

// Null for a command with nothing to do.
using WorkOrError = absl::StatusOr<std::unique_ptr<core::Work>>;

// The last three parameters of a call.
struct EventParameters {
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* event;
};

absl::Status CheckOnHost(const core::Queue& queue);

absl::StatusOr<core::WaitList> ReadWaitList(const core::Queue& queue,
                                            const EventParameters& events);

// The last step of a call. With no work, the command only keeps its place among the others.
absl::Status Enqueue(core::Queue& queue, cl_command_type type, std::unique_ptr<core::Work> work,
                     const EventParameters& events, bool blocking = false);

// These check that the object is of the right kind, and of the queue's context.
absl::StatusOr<core::Memory*> MemoryFor(const core::Queue& queue, cl_mem handle);
absl::StatusOr<core::Memory*> BufferFor(const core::Queue& queue, cl_mem handle);
absl::StatusOr<core::Memory*> ImageFor(const core::Queue& queue, cl_mem handle);

// A sub-buffer may be aligned for one of its context's devices but not for another.
absl::Status CheckAlignment(const core::Queue& queue, const core::Memory& memory);

// Enqueues a read or a write, if the object's flags let the host make it.
absl::Status EnqueueTransfer(core::Queue& queue, cl_command_type type, core::Direction direction,
                             core::Memory& memory, const core::Position& position,
                             const core::HostBox& host, const blit::Region& region,
                             const EventParameters& events, bool blocking);

absl::Status CheckMapFlags(cl_map_flags flags);
absl::Status CheckMigrationFlags(cl_mem_migration_flags flags);

// Checks the pattern. The range is within the buffer.
WorkOrError FillWork(core::Memory& buffer, core::ByteRange range, const void* pattern,
                     size_t pattern_bytes);

// Checks the flags, and enqueues a map.
absl::StatusOr<core::HostBox> EnqueueMap(core::Queue& queue, cl_command_type type,
                                         core::Memory& memory, cl_map_flags flags,
                                         const core::Position& position, const blit::Region& region,
                                         const EventParameters& events, bool blocking);

}  // namespace cruller::api
