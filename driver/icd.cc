// The library as a whole: how it starts and ends, and the three functions that it exports.
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <string>

#include "driver/api/handles.h"
#include "driver/api/platform.h"
#include "driver/devices.h"

namespace {

// `clc` in this library's folder.
std::string CompilerPath() {
  Dl_info library;
  dladdr(reinterpret_cast<void*>(&CompilerPath), &library);
  std::string path = library.dli_fname;
  if (char directory[PATH_MAX]; !path.starts_with('/') && getcwd(directory, sizeof(directory))) {
    path = std::string(directory) + "/" + path;
  }
  return path.substr(0, path.rfind('/') + 1) + "clc";
}

// It runs as the library loads, since the application may change its directory later.
__attribute__((constructor)) void Initialize() {
  cruller::api::Initialize(cruller::driver::DiscoverDevices, CompilerPath());
}

}  // namespace

// The linker sends every registration for exit here. The library's static objects, LLVM's among
// them, are never destroyed, since the application's own static destructors may still call the
// driver. A function given to `atexit` has no object, and does run.
extern "C" int __real___cxa_atexit(void (*function)(void*), void* object, void* library);
extern "C" int __wrap___cxa_atexit(void (*function)(void*), void* object, void* library) {
  return object ? 0 : __real___cxa_atexit(function, object, library);
}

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
