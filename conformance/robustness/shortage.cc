// Replaces `operator new` with one that counts down to a failure.
#include "conformance/robustness/shortage.h"

#include <malloc.h>

#include <atomic>
#include <new>

namespace cruller::conformance {
namespace {

std::atomic<int64_t> countdown = INT64_MAX;
std::atomic<bool> shortage_lasts = false;

void* Allocate(size_t size_bytes, size_t alignment_bytes) {
  // Relaxed, so that allocating does not order threads and hide a race.
  const int64_t left = countdown.fetch_sub(1, std::memory_order_relaxed) - 1;
  if (left == 0 || (left < 0 && shortage_lasts)) throw std::bad_alloc();
  void* const block = memalign(alignment_bytes, size_bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

void BeginShortage(int64_t allocation, bool lasts) {
  shortage_lasts = lasts;
  countdown = allocation;
}

bool EndShortage() { return countdown.exchange(INT64_MAX) <= 0; }

bool IsLackOfMemory(cl_int code) {
  return code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES ||
         code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_BUILD_PROGRAM_FAILURE ||
         code == CL_COMPILE_PROGRAM_FAILURE || code == CL_LINK_PROGRAM_FAILURE ||
         code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
}

}  // namespace cruller::conformance

// The library's other forms call these, and its `operator delete` calls `free`.
[[gnu::visibility("default")]] void* operator new(size_t size_bytes) {
  return cruller::conformance::Allocate(size_bytes, __STDCPP_DEFAULT_NEW_ALIGNMENT__);
}

[[gnu::visibility("default")]] void* operator new(size_t size_bytes, std::align_val_t alignment) {
  return cruller::conformance::Allocate(size_bytes, static_cast<size_t>(alignment));
}

// AddressSanitizer's `operator delete` would object to a block from `memalign`.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {  // NOLINT
  return "alloc_dealloc_mismatch=0 new_delete_type_mismatch=0";
}
