// Entry points of optional features that no device has. Each gives the error that the specification
// names for that case. None may be null, since the loader would jump to it.
#include <tuple>
#include <type_traits>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/core/program/kernel.h"
#include "driver/core/queue/queue.h"

namespace cruller::api {
namespace {

// An invalid handle in the first parameter is the earlier error.
template <typename First>
cl_int CodeFor(First first, cl_int code) {
  if constexpr (requires { HandleKind<First>::kInvalid; }) {
    if (!Find(first)) return HandleKind<First>::kInvalid;
  }
  return code;
}

template <cl_int kCode, typename Result, typename First, typename... Rest>
void Refuse(Result(CL_API_CALL*& entry)(First, Rest...)) {
  entry = [](First first, [[maybe_unused]] Rest... rest) -> Result {
    const cl_int code = CodeFor(first, kCode);
    core::LogFailure("a call to an optional feature", code, "no device has the feature");
    if constexpr (std::is_same_v<Result, cl_int>) {
      return code;
    } else {
      if (cl_int* error_code = std::get<sizeof...(Rest) - 1>(std::tie(rest...))) *error_code = code;
      return nullptr;
    }
  };
}

template <cl_int kCode, typename... Entries>
void RefuseAll(Entries&... entries) {
  (Refuse<kCode>(entries), ...);
}

}  // namespace

void AddAbsentFeatureEntries(Entries& table) {
  // Native kernels and changes to a queue's properties.
  RefuseAll<CL_INVALID_OPERATION>(table.clEnqueueNativeKernel, table.clSetCommandQueueProperty);
  Refuse<CL_INVALID_OPERATION>(table.clSetProgramReleaseCallback);  // Program destructors.
  // No way of partitioning a device, and no name of a built-in kernel, is valid.
  RefuseAll<CL_INVALID_VALUE>(table.clCreateSubDevices, table.clCreateSubDevicesEXT,
                              table.clCreateProgramWithBuiltInKernels);
  // No context is made from an OpenGL or EGL one.
  RefuseAll<CL_INVALID_CONTEXT>(table.clCreateFromGLBuffer, table.clCreateFromGLTexture,
                                table.clCreateFromGLTexture2D, table.clCreateFromGLTexture3D,
                                table.clCreateFromGLRenderbuffer, table.clCreateEventFromGLsyncKHR,
                                table.clEnqueueAcquireGLObjects, table.clEnqueueReleaseGLObjects);
  RefuseAll<CL_INVALID_GL_OBJECT>(table.clGetGLObjectInfo, table.clGetGLTextureInfo);
  RefuseAll<CL_INVALID_OPERATION>(
      table.clGetGLContextInfoKHR, table.clCreateFromEGLImageKHR, table.clCreateEventFromEGLSyncKHR,
      table.clEnqueueAcquireEGLObjectsKHR, table.clEnqueueReleaseEGLObjectsKHR);
}

}  // namespace cruller::api
