// Entry points for events.
#include "driver/core/queue/event.h"

#include <algorithm>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/core/queue/queue.h"

namespace cruller::api {
namespace {

absl::StatusOr<cl_event> CreateUserEvent(cl_context handle) {
  LOOK_UP(context, handle);
  return Publish<cl_event>(std::make_shared<core::UserEvent>(context));
}

absl::Status SetUserEventStatus(cl_event handle, cl_int status) {
  LOOK_UP(event, handle);
  if (event.queue()) return Error(CL_INVALID_EVENT, "it is not a user event");
  if (status > CL_COMPLETE)
    return Error(CL_INVALID_VALUE, "the status is neither CL_COMPLETE nor negative");
  if (!static_cast<core::UserEvent&>(event).End(status))
    return Error(CL_INVALID_OPERATION, "the status is already set");
  return absl::OkStatus();
}

absl::Status WaitForEvents(cl_uint count, const cl_event* handles) {
  if (count == 0 || !handles) return Error(CL_INVALID_VALUE, "there are no events");
  core::WaitList events;
  for (cl_event handle : std::span(handles, count)) {
    LOOK_UP(event, handle);
    events.push_back(core::Share(event));
    if (&event.context() != &events.front()->context())
      return Error(CL_INVALID_CONTEXT, "the events belong to different contexts");
  }
  // This thread drives one queue at a time, and the others must not stand still meanwhile.
  for (const auto& event : events) {
    if (event->queue() && event->queue() != events.front()->queue()) event->queue()->Flush();
  }
  bool failed = false;
  for (const auto& event : events) {
    event->Wait();
    failed |= event->status() < 0;
  }
  return failed ? Error(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event has failed")
                : absl::OkStatus();
}

absl::Status GetEventInfo(cl_event handle, cl_event_info name, size_t capacity, void* value,
                          size_t* size) {
  LOOK_UP(event, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_EVENT_COMMAND_QUEUE:
      return answer.Value<cl_command_queue>(HandleOf<cl_command_queue>(event.queue()));
    case CL_EVENT_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&event.context()));
    case CL_EVENT_COMMAND_TYPE:
      return answer.Value<cl_command_type>(event.type());
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
      // Applications poll without flushing, since that works on other drivers.
      if (event.queue() && !event.has_ended()) event.queue()->Flush();
      return answer.Value<cl_int>(event.status());
    case CL_EVENT_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    default:
      return UnknownQuery(name);
  }
}

absl::Status SetEventCallback(cl_event handle, cl_int trigger,
                              void(CL_CALLBACK* notify)(cl_event, cl_int, void*), void* user_data) {
  LOOK_UP(event, handle);
  if (!notify || trigger < CL_COMPLETE || trigger > CL_SUBMITTED)
    return Error(CL_INVALID_VALUE, "the callback is null, or the status is unknown");
  event.AddCallback(trigger, [=](cl_int status) { notify(handle, status, user_data); });
  return absl::OkStatus();
}

absl::Status GetEventProfilingInfo(cl_event handle, cl_profiling_info name, size_t capacity,
                                   void* value, size_t* size) {
  LOOK_UP(event, handle);
  if (!event.queue() || !event.queue()->profiles() || event.status() != CL_COMPLETE) {
    return Error(CL_PROFILING_INFO_NOT_AVAILABLE,
                 "the event is not a complete command of a profiling queue");
  }
  const core::Profile& profile = static_cast<core::Command&>(event).profile();
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_PROFILING_COMMAND_QUEUED:
      return answer.Value<cl_ulong>(profile.queued_ns);
    case CL_PROFILING_COMMAND_SUBMIT:
      return answer.Value<cl_ulong>(profile.submitted_ns);
    case CL_PROFILING_COMMAND_START:
      return answer.Value<cl_ulong>(profile.started_ns);
    case CL_PROFILING_COMMAND_END:
    case CL_PROFILING_COMMAND_COMPLETE:
      return answer.Value<cl_ulong>(profile.ended_ns);
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddEventEntries(Entries& table) {
  SET_ENTRY(table, clCreateUserEvent, CreateUserEvent);
  SET_ENTRY(table, clSetUserEventStatus, SetUserEventStatus);
  SET_ENTRY(table, clWaitForEvents, WaitForEvents);
  SET_ENTRY(table, clGetEventInfo, GetEventInfo);
  SET_ENTRY(table, clRetainEvent, Retain<cl_event>);
  SET_ENTRY(table, clReleaseEvent, Release<cl_event>);
  SET_ENTRY(table, clSetEventCallback, SetEventCallback);
  SET_ENTRY(table, clGetEventProfilingInfo, GetEventProfilingInfo);
}

}  // namespace cruller::api
