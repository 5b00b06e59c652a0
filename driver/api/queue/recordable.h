// Gives a command both of its entry points: one that enqueues it, and one that records it in a
// command buffer.
#pragma once

#include <CL/cl_ext_newer.h>

#include <memory>
#include <utility>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/queue/enqueue.h"
#include "driver/core/queue/command_buffer.h"
#include "support/status.h"

namespace cruller::api {

// The parameters that all clCommand* calls share.
struct RecordParameters {
  cl_command_buffer_khr buffer;
  cl_command_queue queue;
  cl_uint wait_count;
  const cl_sync_point_khr* wait_list;
  cl_sync_point_khr* sync_point;
};

// The first step of such a call.
absl::StatusOr<core::CommandBuffer*> BufferToRecordIn(const RecordParameters& given);
// The last step.
absl::Status Record(core::CommandBuffer& buffer, const RecordParameters& given,
                    std::unique_ptr<core::Work> work,
                    std::shared_ptr<core::RecordedLaunch> launch = nullptr);

// `kMakeWork` checks the command's own parameters.
template <auto kMakeWork>
struct Recordable;

template <typename... Parameters, WorkOrError (*kMakeWork)(core::Queue&, Parameters...)>
struct Recordable<kMakeWork> {
  template <cl_command_type kType>
  static absl::Status ToQueue(cl_command_queue handle, Parameters... arguments, cl_uint wait_count,
                              const cl_event* wait_list, cl_event* event) {
    LOOK_UP(queue, handle);
    ASSIGN_OR_RETURN(std::unique_ptr<core::Work> work, kMakeWork(queue, arguments...));
    return Enqueue(queue, kType, std::move(work), {wait_count, wait_list, event});
  }

  static absl::Status ToBuffer(cl_command_buffer_khr handle, cl_command_queue queue,
                               const cl_properties* properties, Parameters... arguments,
                               cl_uint wait_count, const cl_sync_point_khr* wait_list,
                               cl_sync_point_khr* sync_point,
                               cl_mutable_command_khr* mutable_handle) {
    const RecordParameters given = {handle, queue, wait_count, wait_list, sync_point};
    ASSIGN_OR_RETURN(core::CommandBuffer* const buffer, BufferToRecordIn(given));
    if (mutable_handle || (properties && *properties != 0)) {
      return Error(CL_INVALID_VALUE, "only a kernel's command has properties, or can be changed");
    }
    ASSIGN_OR_RETURN(std::unique_ptr<core::Work> work, kMakeWork(buffer->queue(), arguments...));
    return Record(*buffer, given, std::move(work));
  }
};

// For a command whose functions are named clEnqueueNAME and clCommandNAMEKHR.
#define SET_RECORDABLE(table, name, type, ...)                               \
  SET_ENTRY(table, clEnqueue##name, Recordable<__VA_ARGS__>::ToQueue<type>); \
  SET_EXTENSION(table, clCommand##name##KHR, Recordable<__VA_ARGS__>::ToBuffer)

}  // namespace cruller::api
