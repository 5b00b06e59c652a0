// Turns functions that return statuses into OpenCL entry points, which each file adds to the table.
#pragma once

#include <CL/cl_icd.h>

#include <algorithm>
#include <string_view>

#include "absl/status/statusor.h"
#include "driver/core/error.h"
#include "driver/core/log.h"
#include "support/mutex.h"

namespace cruller::api {

// A call's name in the log, as a template argument.
template <size_t kSize>
struct CallName {
  constexpr CallName(const char (&name)[kSize]) { std::copy_n(name, kSize, text); }
  char text[kSize];
};

// Runs the body of an entry point.
template <typename Function>
auto RunEntry(const Function& function) {
  return core::CatchExceptions([&]() -> decltype(function()) {
    if (!InheritedHeldLock()) return function();
    return core::Error(CL_OUT_OF_RESOURCES, "the process was forked while the driver was busy");
  });
}

template <CallName kName, auto kFunction>
struct Entry;

template <CallName kName, typename... Parameters, absl::Status (*kFunction)(Parameters...)>
struct Entry<kName, kFunction> {
  static cl_int CL_API_CALL Call(Parameters... arguments) noexcept {
    return core::LogAndConvert(kName.text, RunEntry([&] { return kFunction(arguments...); }));
  }
};

// A function that returns a handle or a pointer gains the parameter `errcode_ret`.
template <CallName kName, typename Result, typename... Parameters,
          absl::StatusOr<Result> (*kFunction)(Parameters...)>
struct Entry<kName, kFunction> {
  static Result CL_API_CALL Call(Parameters... arguments, cl_int* error_code) noexcept {
    const auto result = RunEntry([&] { return kFunction(arguments...); });
    const cl_int code = core::LogAndConvert(kName.text, result.status());
    if (error_code) *error_code = code;
    return result.ok() ? *result : nullptr;
  }
};

template <CallName kName, auto kFunction>
inline constexpr auto kEntry = &Entry<kName, kFunction>::Call;

#define SET_ENTRY(table, name, ...) (table).name = kEntry<#name, __VA_ARGS__>

// The functions of extensions that the loader's table lacks. Each is null for any other name.
void* FindExternalMemoryFunction(std::string_view name);
void* FindImageCopyFunction(std::string_view name);
void* FindKernelCommandFunction(std::string_view name);

void AddAbsentFeatureEntries(cl_icd_dispatch& table);
void AddBufferCommandEntries(cl_icd_dispatch& table);
void AddContextEntries(cl_icd_dispatch& table);
void AddDeviceEntries(cl_icd_dispatch& table);
void AddEventEntries(cl_icd_dispatch& table);
void AddImageCommandEntries(cl_icd_dispatch& table);
void AddImageEntries(cl_icd_dispatch& table);
void AddKernelCommandEntries(cl_icd_dispatch& table);
void AddKernelEntries(cl_icd_dispatch& table);
void AddMemoryEntries(cl_icd_dispatch& table);
void AddPlatformEntries(cl_icd_dispatch& table);
void AddProgramEntries(cl_icd_dispatch& table);
void AddQueueEntries(cl_icd_dispatch& table);
void AddSamplerEntries(cl_icd_dispatch& table);
void AddSharedMemoryEntries(cl_icd_dispatch& table);

}  // namespace cruller::api
