// Entry points for command queues, and for the commands that only order others.
#include "driver/core/queue/queue.h"

#include <utility>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/properties.h"
#include "driver/api/queue/enqueue.h"
#include "support/status.h"

namespace cruller::api {
namespace {

constexpr cl_command_queue_properties kHostFlags =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

absl::Status CheckFlags(cl_command_queue_properties flags, bool has_size) {
  if (flags & ~(kHostFlags | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT)) {
    return Error(CL_INVALID_VALUE, "a flag is unknown");
  }
  if (flags & CL_QUEUE_ON_DEVICE) {
    if (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) return absl::OkStatus();
    return Error(CL_INVALID_VALUE, "a device queue must be out of order");
  }
  return has_size || flags & CL_QUEUE_ON_DEVICE_DEFAULT
             ? Error(CL_INVALID_VALUE, "the properties are for a device queue")
             : absl::OkStatus();
}

// The two extensions of hints have the same three levels.
absl::StatusOr<hal::Priority> ReadLevel(const std::vector<cl_queue_properties>& properties,
                                        cl_queue_properties name) {
  // The levels of throttling have the numbers of those of priority.
  switch (FindProperty(properties, name).value_or(CL_QUEUE_PRIORITY_MED_KHR)) {
    case CL_QUEUE_PRIORITY_LOW_KHR:
      return hal::Priority::kLow;
    case CL_QUEUE_PRIORITY_MED_KHR:
      return hal::Priority::kNormal;
    case CL_QUEUE_PRIORITY_HIGH_KHR:
      return hal::Priority::kHigh;
    default:
      return Error(CL_INVALID_VALUE, "a hint is not low, medium or high");
  }
}

absl::StatusOr<cl_command_queue> CreateDeviceQueue(core::Context& context, core::Device& device,
                                                   cl_command_queue_properties flags,
                                                   std::vector<cl_queue_properties> properties) {
  if (FindProperty(properties, CL_QUEUE_SIZE) > core::kEnqueueLogBytes) {
    return Error(CL_INVALID_VALUE, "the size is more than a device queue may have");
  }
  if (FindProperty(properties, CL_QUEUE_PRIORITY_KHR) ||
      FindProperty(properties, CL_QUEUE_THROTTLE_KHR)) {
    return Error(CL_INVALID_QUEUE_PROPERTIES, "a device queue takes no hints");
  }
  const bool is_default = flags & CL_QUEUE_ON_DEVICE_DEFAULT;
  if (const auto known = context.DefaultDeviceQueue(device);
      is_default && known && Pool<cl_command_queue>().Retain(*known)) {
    return HandleOf<cl_command_queue>(known.get());
  }
  const auto queue = std::make_shared<core::Queue>(context, core::Stream(device, nullptr), flags,
                                                   std::move(properties));
  if (is_default) context.SetDefaultDeviceQueue(*queue);
  return Publish<cl_command_queue>(queue);
}

absl::Status SetDefaultDeviceCommandQueue(cl_context context_handle, cl_device_id device_handle,
                                          cl_command_queue handle) {
  LOOK_UP(context, context_handle);
  LOOK_UP(device, device_handle);
  if (!context.Has(device)) return Error(CL_INVALID_DEVICE, "the device is not the context's");
  LOOK_UP(queue, handle);
  if (!queue.is_on_device() || &queue.context() != &context || &queue.device() != &device) {
    return Error(CL_INVALID_COMMAND_QUEUE, "it is not a device queue of that context and device");
  }
  context.SetDefaultDeviceQueue(queue);
  return absl::OkStatus();
}

absl::StatusOr<cl_command_queue> CreateQueue(cl_context context_handle, cl_device_id device_handle,
                                             cl_command_queue_properties flags,
                                             const cl_queue_properties* list) {
  LOOK_UP(context, context_handle);
  LOOK_UP(device, device_handle);
  if (!context.Has(device)) return Error(CL_INVALID_DEVICE, "the device is not the context's");
  ASSIGN_OR_RETURN(auto properties, CopyProperties(list,
                                                   {CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE,
                                                    CL_QUEUE_PRIORITY_KHR, CL_QUEUE_THROTTLE_KHR},
                                                   CL_INVALID_VALUE));
  flags |= FindProperty(properties, CL_QUEUE_PROPERTIES).value_or(0);
  RETURN_IF_ERROR(CheckFlags(flags, FindProperty(properties, CL_QUEUE_SIZE).has_value()));
  if (flags & CL_QUEUE_ON_DEVICE)
    return CreateDeviceQueue(context, device, flags, std::move(properties));
  ASSIGN_OR_RETURN(const hal::Priority priority, ReadLevel(properties, CL_QUEUE_PRIORITY_KHR));
  ASSIGN_OR_RETURN(const hal::Priority throttle, ReadLevel(properties, CL_QUEUE_THROTTLE_KHR));
  auto device_queue = device.hal().CreateQueue({priority, throttle == hal::Priority::kLow});
  context.Report(device_queue.status());
  RETURN_IF_ERROR(device_queue.status());
  auto queue = std::make_shared<core::Queue>(
      context, core::Stream(device, *std::move(device_queue)), flags, std::move(properties));
  context.AddQueue(queue);
  return Publish<cl_command_queue>(queue);
}

absl::StatusOr<cl_command_queue> CreateCommandQueue(cl_context context, cl_device_id device,
                                                    cl_command_queue_properties flags) {
  if (flags & ~kHostFlags) return Error(CL_INVALID_VALUE, "a flag is not one of a host queue");
  return CreateQueue(context, device, flags, nullptr);
}

absl::StatusOr<cl_command_queue> CreateCommandQueueWithProperties(cl_context context,
                                                                  cl_device_id device,
                                                                  const cl_queue_properties* list) {
  return CreateQueue(context, device, 0, list);
}

absl::Status Flush(cl_command_queue handle) {
  LOOK_UP(queue, handle);
  RETURN_IF_ERROR(CheckOnHost(queue));
  queue.Flush();
  return absl::OkStatus();
}

absl::Status Finish(cl_command_queue handle) {
  LOOK_UP(queue, handle);
  RETURN_IF_ERROR(CheckOnHost(queue));
  // It has few error codes, and the command's event has the exact one.
  return core::WithErrorCode(queue.Finish(), CL_OUT_OF_RESOURCES);
}

absl::Status ReleaseCommandQueue(cl_command_queue handle) {
  LOOK_UP(queue, handle);
  queue.Flush();
  return Release(handle);
}

absl::Status GetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name,
                                 size_t capacity, void* value, size_t* size) {
  LOOK_UP(queue, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_QUEUE_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&queue.context()));
    case CL_QUEUE_DEVICE:
      return answer.Value<cl_device_id>(HandleOf<cl_device_id>(&queue.device()));
    case CL_QUEUE_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_QUEUE_PROPERTIES:
      return answer.Value<cl_command_queue_properties>(queue.flags());
    case CL_QUEUE_PROPERTIES_ARRAY:
      return answer.Array<cl_queue_properties>(queue.properties());
    case CL_QUEUE_DEVICE_DEFAULT:
      return answer.Value<cl_command_queue>(
          HandleOf<cl_command_queue>(queue.context().DefaultDeviceQueue(queue.device()).get()));
    case CL_QUEUE_SIZE:
      if (!queue.is_on_device()) return Error(CL_INVALID_COMMAND_QUEUE, "it is not a device queue");
      return answer.Value<cl_uint>(
          FindProperty(queue.properties(), CL_QUEUE_SIZE).value_or(core::kEnqueueLogBytes));
    default:
      return UnknownQuery(name);
  }
}

template <cl_command_type kType>
absl::Status EnqueueWithWaitList(cl_command_queue handle, cl_uint wait_count,
                                 const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, handle);
  return Enqueue(queue, kType, nullptr, {wait_count, wait_list, event});
}

absl::Status EnqueueMarker(cl_command_queue handle, cl_event* event) {
  LOOK_UP(queue, handle);
  if (!event) return Error(CL_INVALID_VALUE, "the event's pointer is null");
  return Enqueue(queue, CL_COMMAND_MARKER, nullptr, {.event = event});
}

absl::Status EnqueueBarrier(cl_command_queue handle) {
  return EnqueueWithWaitList<CL_COMMAND_BARRIER>(handle, 0, nullptr, nullptr);
}

absl::Status EnqueueWaitForEvents(cl_command_queue handle, cl_uint count, const cl_event* events) {
  LOOK_UP(queue, handle);
  if (count == 0 || !events) return Error(CL_INVALID_VALUE, "there are no events");
  for (cl_event event : std::span(events, count)) {
    if (!Find(event)) return Error(CL_INVALID_EVENT, "an event is invalid");
  }
  return Enqueue(queue, CL_COMMAND_BARRIER, nullptr, {count, events});
}

}  // namespace

void AddQueueEntries(Entries& table) {
  SET_ENTRY(table, clCreateCommandQueue, CreateCommandQueue);
  SET_ENTRY(table, clCreateCommandQueueWithProperties, CreateCommandQueueWithProperties);
  SET_EXTENSION(table, clCreateCommandQueueWithPropertiesKHR, CreateCommandQueueWithProperties);
  SET_ENTRY(table, clSetDefaultDeviceCommandQueue, SetDefaultDeviceCommandQueue);
  SET_ENTRY(table, clRetainCommandQueue, Retain<cl_command_queue>);
  SET_ENTRY(table, clReleaseCommandQueue, ReleaseCommandQueue);
  SET_ENTRY(table, clGetCommandQueueInfo, GetCommandQueueInfo);
  SET_ENTRY(table, clFlush, Flush);
  SET_ENTRY(table, clFinish, Finish);
  SET_ENTRY(table, clEnqueueMarkerWithWaitList, EnqueueWithWaitList<CL_COMMAND_MARKER>);
  SET_ENTRY(table, clEnqueueBarrierWithWaitList, EnqueueWithWaitList<CL_COMMAND_BARRIER>);
  SET_ENTRY(table, clEnqueueMarker, EnqueueMarker);
  SET_ENTRY(table, clEnqueueBarrier, EnqueueBarrier);
  SET_ENTRY(table, clEnqueueWaitForEvents, EnqueueWaitForEvents);
}

}  // namespace cruller::api
