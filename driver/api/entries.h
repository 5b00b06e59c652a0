// Turns functions that return statuses into OpenCL entry points, which each file adds to the table.
#pragma once

#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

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

// The loader's table, and the functions of extensions that it has no place for.
struct Entries : cl_icd_dispatch {
  // OpenCL 3.1's addition to the table, which is newer than the headers.
  void* suggested_local_work_size = nullptr;
  // Of a fixed size, since filling the table must not fail.
  std::array<std::pair<std::string_view, void*>, 64> extensions = {};
  size_t extension_count = 0;

  void* AddExtension(std::string_view name, void* function) {
    extensions.at(extension_count++) = {name, function};
    return function;
  }
};
static_assert(offsetof(cl_icd_dispatch, clSetContextDestructorCallback) + sizeof(void*) ==
              sizeof(cl_icd_dispatch));

#define SET_EXTENSION(table, name, ...) \
  (table).AddExtension(#name, reinterpret_cast<void*>(kEntry<#name, __VA_ARGS__>))

const Entries& AllEntries();

void AddAbsentFeatureEntries(Entries& table);
void AddArgumentEntries(Entries& table);
void AddBufferCommandEntries(Entries& table);
void AddCommandBufferEntries(Entries& table);
void AddContextEntries(Entries& table);
void AddDeviceEntries(Entries& table);
void AddEventEntries(Entries& table);
void AddExternalMemoryEntries(Entries& table);
void AddImageCommandEntries(Entries& table);
void AddImageEntries(Entries& table);
void AddKernelCommandEntries(Entries& table);
void AddKernelEntries(Entries& table);
void AddMemoryEntries(Entries& table);
void AddMutableCommandEntries(Entries& table);
void AddPipeEntries(Entries& table);
void AddPlatformEntries(Entries& table);
void AddProgramEntries(Entries& table);
void AddQueueEntries(Entries& table);
void AddSamplerEntries(Entries& table);
void AddSharedMemoryEntries(Entries& table);
void AddUnifiedMemoryEntries(Entries& table);
void AddVaSharingEntries(Entries& table);

}  // namespace cruller::api
