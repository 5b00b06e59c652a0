// The library as a whole: how it starts and ends, and the three functions that it exports.
#include <CL/cl_icd.h>

#include "driver/api/handles.h"
#include "driver/api/platform.h"
#include "driver/devices.h"
#include "support/own_folder.h"

namespace {

__attribute__((constructor)) void Initialize() {
  cruller::api::Initialize(cruller::driver::DiscoverDevices, cruller::OwnFolder() + "/clc");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

cl_int CL_API_CALL clIcdGetPlatformIDsKHR(cl_uint capacity, cl_platform_id* platforms,
                                          cl_uint* count) {
  return cruller::api::DispatchTable().clGetPlatformIDs(capacity, platforms, count);
}

cl_int CL_API_CALL clGetPlatformInfo(cl_platform_id platform, cl_platform_info name,
                                     size_t capacity, void* value, size_t* size) {
  return cruller::api::DispatchTable().clGetPlatformInfo(platform, name, capacity, value, size);
}

void* CL_API_CALL clGetExtensionFunctionAddress(const char* name) {
  return cruller::api::DispatchTable().clGetExtensionFunctionAddress(name);
}

}  // extern "C"
#pragma GCC visibility pop
