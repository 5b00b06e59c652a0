#include "driver/cuda/libcuda.h"

#include <dlfcn.h>

#include "absl/strings/str_format.h"
#include "support/status.h"

namespace cruller::cuda {
namespace {

template <typename Function>
absl::Status Resolve(void* handle, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(handle, symbol));
  if (function != nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("NVIDIA's driver is too old: it lacks %s", symbol));
}

absl::StatusCode CodeOf(Result result) {
  switch (result) {
    case Result::kOutOfMemory:
    case Result::kLaunchOutOfResources:
      return absl::StatusCode::kResourceExhausted;
    // After one of these, every call in the context returns it.
    case Result::kEccUncorrectable:
    case Result::kNvlinkUncorrectable:
    case Result::kContained:
    case Result::kIllegalAddress:
    case Result::kLaunchTimeout:
    case Result::kContextIsDestroyed:
    case Result::kAssert:
    case Result::kHardwareStackError:
    case Result::kIllegalInstruction:
    case Result::kMisalignedAddress:
    case Result::kInvalidAddressSpace:
    case Result::kInvalidPc:
    case Result::kLaunchFailed:
      return absl::StatusCode::kAborted;
    case Result::kNotSupported:
      return absl::StatusCode::kUnimplemented;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

absl::StatusOr<Library> Library::Load() {
  void* handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return absl::NotFoundError(dlerror());
  Library library;
#define CRULLER_RESOLVE(name, suffix, ...) \
  RETURN_IF_ERROR(Resolve(handle, #name suffix, library.name));
  CRULLER_CUDA_FUNCTIONS(CRULLER_RESOLVE)
#undef CRULLER_RESOLVE
  return library;
}

absl::Status Library::ToStatus(Result result, const char* name) const {
  if (result == Result::kSuccess) return absl::OkStatus();
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  return absl::Status(CodeOf(result), absl::StrFormat("%s: %s (CUDA error %d)", name,
                                                      text ? text : "unknown", int(result)));
}

}  // namespace cruller::cuda
