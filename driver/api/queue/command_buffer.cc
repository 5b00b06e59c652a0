// Entry points of cl_khr_command_buffer. Each recordable command's own is with that command.
#include "driver/core/queue/command_buffer.h"

#include <algorithm>

#include "driver/api/answer.h"
#include "driver/api/properties.h"
#include "driver/api/queue/recordable.h"

namespace cruller::api {
namespace {

using core::CommandBuffer;

absl::StatusOr<cl_command_buffer_khr> CreateCommandBuffer(cl_uint count,
                                                          const cl_command_queue* queues,
                                                          const cl_properties* list) {
  if (count != 1 || !queues) return Error(CL_INVALID_VALUE, "a command buffer has one queue");
  LOOK_UP(queue, *queues);
  ASSIGN_OR_RETURN(auto properties, CopyProperties(list,
                                                   {CL_COMMAND_BUFFER_FLAGS_KHR,
                                                    CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR},
                                                   CL_INVALID_VALUE));
  constexpr cl_properties kFlags =
      CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR;
  if (FindProperty(properties, CL_COMMAND_BUFFER_FLAGS_KHR).value_or(0) & ~kFlags ||
      FindProperty(properties, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR) >
          CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR) {
    return Error(CL_INVALID_VALUE, "a flag or an assertion is unknown");
  }
  return Publish<cl_command_buffer_khr>(
      std::make_shared<CommandBuffer>(queue, std::move(properties)));
}

absl::Status FinalizeCommandBuffer(cl_command_buffer_khr handle) {
  LOOK_UP(buffer, handle);
  return buffer.Finalize();
}

absl::Status EnqueueCommandBuffer(cl_uint count, cl_command_queue* queues,
                                  cl_command_buffer_khr handle, cl_uint wait_count,
                                  const cl_event* wait_list, cl_event* event) {
  LOOK_UP(buffer, handle);
  if (count != (queues ? 1 : 0)) return Error(CL_INVALID_VALUE, "a command buffer has one queue");
  core::Queue* queue = &buffer.queue();
  if (queues) {
    LOOK_UP(other, *queues);
    if (&other.device() != &queue->device())
      return Error(CL_INVALID_DEVICE, "the queue is on another device than the buffer");
    if (&other.context() != &queue->context())
      return Error(CL_INVALID_CONTEXT, "the queue belongs to another context");
    queue = &other;
  }
  ASSIGN_OR_RETURN(std::unique_ptr<core::Work> work, buffer.MakeWork());
  return Enqueue(*queue, CL_COMMAND_COMMAND_BUFFER_KHR, std::move(work),
                 {wait_count, wait_list, event});
}

cl_uint StateCode(CommandBuffer::State state) {
  if (state == CommandBuffer::State::kRecording) return CL_COMMAND_BUFFER_STATE_RECORDING_KHR;
  return state == CommandBuffer::State::kExecutable ? CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
                                                    : CL_COMMAND_BUFFER_STATE_FINALIZED_KHR;
}

absl::Status GetCommandBufferInfo(cl_command_buffer_khr handle, cl_uint name, size_t capacity,
                                  void* value, size_t* size) {
  LOOK_UP(buffer, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_COMMAND_BUFFER_QUEUES_KHR:
      return answer.Value<cl_command_queue>(HandleOf<cl_command_queue>(&buffer.queue()));
    case CL_COMMAND_BUFFER_NUM_QUEUES_KHR:
      return answer.Value<cl_uint>(1);
    case CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_COMMAND_BUFFER_STATE_KHR:
      return answer.Value<cl_uint>(StateCode(buffer.state()));
    case CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR:
      return answer.Array<cl_properties>(buffer.properties());
    case CL_COMMAND_BUFFER_CONTEXT_KHR:
      return answer.Value<cl_context>(HandleOf<cl_context>(&buffer.queue().context()));
    default:
      return UnknownQuery(name);
  }
}

WorkOrError BarrierWork(core::Queue&) { return nullptr; }

}  // namespace

absl::StatusOr<CommandBuffer*> BufferToRecordIn(const RecordParameters& given) {
  LOOK_UP(buffer, given.buffer);
  if (given.queue) return Error(CL_INVALID_COMMAND_QUEUE, "a recorded command names no queue");
  if ((given.wait_count == 0) != (given.wait_list == nullptr) ||
      std::ranges::any_of(
          std::span(given.wait_list, given.wait_count),
          [size = buffer.size()](cl_sync_point_khr point) { return point == 0 || point > size; })) {
    return Error(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the list of sync points is invalid");
  }
  return &buffer;
}

absl::Status Record(CommandBuffer& buffer, const RecordParameters& given,
                    std::unique_ptr<core::Work> work,
                    std::shared_ptr<core::RecordedLaunch> launch) {
  ASSIGN_OR_RETURN(const uint32_t index, buffer.Add(std::move(work), std::move(launch)));
  if (given.sync_point) *given.sync_point = index + 1;
  return absl::OkStatus();
}

void AddCommandBufferEntries(Entries& table) {
  SET_EXTENSION(table, clCreateCommandBufferKHR, CreateCommandBuffer);
  SET_EXTENSION(table, clRetainCommandBufferKHR, Retain<cl_command_buffer_khr>);
  SET_EXTENSION(table, clReleaseCommandBufferKHR, Release<cl_command_buffer_khr>);
  SET_EXTENSION(table, clFinalizeCommandBufferKHR, FinalizeCommandBuffer);
  SET_EXTENSION(table, clEnqueueCommandBufferKHR, EnqueueCommandBuffer);
  SET_EXTENSION(table, clGetCommandBufferInfoKHR, GetCommandBufferInfo);
  SET_EXTENSION(table, clCommandBarrierWithWaitListKHR, Recordable<BarrierWork>::ToBuffer);
}

}  // namespace cruller::api
