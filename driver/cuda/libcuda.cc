#include "driver/cuda/libcuda.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "support/status.h"
#include "support/text.h"

namespace cruller::cuda {
namespace {

std::atomic<bool> is_closed = false;
std::atomic<int> calls_in_progress = 0;
thread_local std::atomic<bool> is_in_call = false;  // A signal handler may read it.

// Points the member `kMember`, which is `function`, at a guarded call of `symbol`.
template <auto kMember, typename... Parameters>
absl::Status Resolve(void* handle, const char* symbol, Result (*&function)(Parameters...)) {
  static const auto unguarded = reinterpret_cast<Result (*)(Parameters...)>(dlsym(handle, symbol));
  function = [](Parameters... arguments) {
    is_in_call = true;
    ++calls_in_progress;
    const Result result = is_closed ? Result::kDeinitialized : unguarded(arguments...);
    --calls_in_progress;
    is_in_call = false;
    return result;
  };
  if (unguarded != nullptr) return absl::OkStatus();
  return absl::FailedPreconditionError(
      FormatText("NVIDIA's driver is too old: it lacks %s", symbol));
}

absl::StatusCode CodeOf(Result result) {
  switch (result) {
    case Result::kOutOfMemory:
    case Result::kLaunchOutOfResources:
      return absl::StatusCode::kResourceExhausted;
    // After one of these, every call in the context returns it.
    case Result::kDeinitialized:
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
  RETURN_IF_ERROR(Resolve<&Library::name>(handle, #name suffix, library.name));
  CRULLER_CUDA_FUNCTIONS(CRULLER_RESOLVE)
#undef CRULLER_RESOLVE
  return library;
}

void Library::CloseAtExit() {
  static const pid_t process = getpid();
  std::atexit([] {
    is_closed = true;
    // A signal handler that exits has interrupted a call for good, and other calls may need its
    // locks.
    if (is_in_call) return;
    // A forked child has the count, but not the threads.
    while (calls_in_progress != 0 && getpid() == process) std::this_thread::yield();
  });
}

absl::Status Library::ToStatus(Result result, const char* name) const {
  if (result == Result::kSuccess) return absl::OkStatus();
  const char* text = nullptr;
  cuGetErrorString(result, &text);
  const absl::StatusCode code = CodeOf(result);
  const bool is_fault = code == absl::StatusCode::kAborted && result != Result::kDeinitialized;
  return absl::Status(
      code, FormatText("%s: %s (CUDA error %d)%s", name, text ? text : "unknown", int(result),
                       is_fault ? "; NVIDIA's driver runs no more work for this process" : ""));
}

}  // namespace cruller::cuda
