// Entry points for contexts.
#include "driver/core/context.h"

#include <algorithm>
#include <utility>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/va_sharing.h"
#include "driver/api/platform.h"
#include "driver/api/properties.h"
#include "driver/core/memory/coherence.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using Notify = void(CL_CALLBACK*)(const char*, const void*, size_t, void*);
using Properties = std::vector<cl_context_properties>;

absl::StatusOr<Properties> ReadProperties(const cl_context_properties* list) {
  ASSIGN_OR_RETURN(Properties properties,
                   CopyProperties(list,
                                  {CL_CONTEXT_PLATFORM, CL_CONTEXT_INTEROP_USER_SYNC,
                                   CL_CONTEXT_VA_API_DISPLAY_INTEL},
                                  CL_INVALID_PROPERTY));
  const auto platform = FindProperty(properties, CL_CONTEXT_PLATFORM);
  if (platform && reinterpret_cast<cl_platform_id>(*platform) != PlatformHandle()) {
    return Error(CL_INVALID_PLATFORM, "the platform is not Cruller's");
  }
  const auto user_sync = FindProperty(properties, CL_CONTEXT_INTEROP_USER_SYNC).value_or(CL_FALSE);
  if (user_sync != CL_FALSE && user_sync != CL_TRUE)
    return Error(CL_INVALID_PROPERTY, "CL_CONTEXT_INTEROP_USER_SYNC is not a boolean");
  return properties;
}

absl::StatusOr<cl_context> PublishContext(std::vector<core::Device*> devices, Properties properties,
                                          Notify notify, void* user_data) {
  if (devices.size() > core::CoherenceMap::kMaxDevices)
    return Error(CL_OUT_OF_RESOURCES, "there are too many devices");
  std::shared_ptr<interop::VaDisplay> display;
  if (const auto handle = FindProperty(properties, CL_CONTEXT_VA_API_DISPLAY_INTEL).value_or(0)) {
    ASSIGN_OR_RETURN(display, OpenVaDisplay(reinterpret_cast<VADisplay>(handle), devices));
  }
  const auto listener = [=](const std::string& text) {
    if (notify) notify(text.c_str(), nullptr, 0, user_data);
  };
  return Publish<cl_context>(std::make_shared<core::Context>(
      std::move(devices), std::move(properties), listener, std::move(display)));
}

absl::StatusOr<cl_context> CreateContext(const cl_context_properties* list, cl_uint count,
                                         const cl_device_id* handles, Notify notify,
                                         void* user_data) {
  ASSIGN_OR_RETURN(Properties properties, ReadProperties(list));
  if (!handles || count == 0 || (!notify && user_data))
    return Error(CL_INVALID_VALUE, "there are no devices, or user data but no callback");
  std::vector<core::Device*> devices;
  for (cl_device_id handle : std::span(handles, count)) {
    LOOK_UP(device, handle);
    if (std::count(devices.begin(), devices.end(), &device) == 0) devices.push_back(&device);
  }
  return PublishContext(std::move(devices), std::move(properties), notify, user_data);
}

absl::StatusOr<cl_context> CreateContextFromType(const cl_context_properties* list,
                                                 cl_device_type type, Notify notify,
                                                 void* user_data) {
  ASSIGN_OR_RETURN(Properties properties, ReadProperties(list));
  if (!notify && user_data) return Error(CL_INVALID_VALUE, "there is user data but no callback");
  auto devices = DevicesOfType(type);
  if (const std::string reason(devices.status().message()); notify && !reason.empty()) {
    notify(reason.c_str(), nullptr, 0, user_data);
  }
  RETURN_IF_ERROR(devices.status());
  return PublishContext(*std::move(devices), std::move(properties), notify, user_data);
}

absl::Status GetContextInfo(cl_context handle, cl_context_info name, size_t capacity, void* value,
                            size_t* size) {
  LOOK_UP(context, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_CONTEXT_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_CONTEXT_NUM_DEVICES:
      return answer.Value<cl_uint>(context.devices().size());
    case CL_CONTEXT_DEVICES:
      return answer.Array<cl_device_id>(HandlesOf(context.devices()));
    case CL_CONTEXT_PROPERTIES:
      return answer.Array<cl_context_properties>(context.properties());
    default:
      return UnknownQuery(name);
  }
}

absl::Status SetContextDestructorCallback(cl_context handle,
                                          void(CL_CALLBACK* notify)(cl_context, void*),
                                          void* user_data) {
  LOOK_UP(context, handle);
  if (!notify) return Error(CL_INVALID_VALUE, "the callback is null");
  context.destructor_callbacks().Add([=] { notify(handle, user_data); });
  return absl::OkStatus();
}

}  // namespace

void AddContextEntries(Entries& table) {
  SET_ENTRY(table, clCreateContext, CreateContext);
  SET_ENTRY(table, clCreateContextFromType, CreateContextFromType);
  SET_ENTRY(table, clRetainContext, Retain<cl_context>);
  SET_ENTRY(table, clReleaseContext, Release<cl_context>);
  SET_ENTRY(table, clGetContextInfo, GetContextInfo);
  SET_ENTRY(table, clSetContextDestructorCallback, SetContextDestructorCallback);
}

}  // namespace cruller::api
