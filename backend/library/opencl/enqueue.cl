// Device-side enqueue, by the names that Clang calls. Each function adds a request to the log.
// `NumberBlocks` has made a block's kernel its index in the program.
#include "backend/program/shared_records.h"
#include "overloads.h"

#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

enum {
  kInvalidQueue = -102,
  kInvalidRange = -160,
  kInvalidWaitList = -57,
  kQueueFull = -161,
  kInvalidArgumentSize = -51,
  kOutOfResources = -5,
};

// An ndrange_t. A group size of 0 leaves the choice to the driver.
typedef struct {
  uint dimensions;
  size_t offset[3], size[3], group_size[3];
} Range;

typedef GENERIC void* Block;  // Its first word is its size.
typedef GENERIC void* BlockKernel;

BUILTIN global struct EnqueueLog* __cruller_enqueue_log(void);

static struct BlockLimits LimitsOf(BlockKernel kernel_index) {
  return ((global struct BlockLimits*)(__cruller_enqueue_log() + 1))[NUMBER_OF(kernel_index)];
}

// Null if the log is full.
static global struct Request* Claim(uint kind, ulong extra_bytes) {
  global struct EnqueueLog* const log = __cruller_enqueue_log();
  const ulong bytes = (sizeof(struct Request) + extra_bytes + 7) & -8;
  const ulong start = atom_add(&log->used_bytes, bytes);
  global struct Request* const request = (global struct Request*)((global char*)log + start);
  const bool fits = start + bytes <= log->capacity_bytes;
  if (start < log->capacity_bytes) request->kind = fits ? kind : kNoMoreRequests;
  if (!fits) return 0;
  request->size_bytes = bytes;
  return request;
}

static uint NewEvent(void) { return atomic_inc(&__cruller_enqueue_log()->event_count) + 1; }

static bool IsEvent(uint number) {
  return number - 1 < atomic_add(&__cruller_enqueue_log()->event_count, 0);
}

static int CheckOrder(Handle queue, uint wait_count, const GENERIC Handle* waits) {
  // Programs for Beignet make no default queue, and enqueue on the null one that they then get.
  if (NUMBER_OF(queue) == 0 && __cruller_enqueue_log()->default_queue != 0) return kInvalidQueue;
  if ((wait_count == 0) != (waits == 0)) return kInvalidWaitList;
  for (uint i = 0; i < wait_count; ++i) {
    if (!IsEvent(NUMBER_OF(waits[i]))) return kInvalidWaitList;
  }
  return 0;
}

// Returns where the rest of the request goes.
static global uint* WriteOrder(global struct Request* request, uint wait_count,
                               const GENERIC Handle* waits, GENERIC Handle* event) {
  global uint* const words = (global uint*)(request + 1);
  for (uint i = 0; i < wait_count; ++i) words[i] = NUMBER_OF(waits[i]);
  request->wait_count = wait_count;
  const uint own = event != 0 ? NewEvent() : 0;
  request->event = own;
  if (event != 0) *event = HANDLE_OF(own);
  return words + wait_count;
}

static int CheckSizes(const Range* range, struct BlockLimits limits, uint local_count,
                      const size_t* local_sizes) {
  if (range->dimensions - 1 > 2) return kInvalidRange;
  ulong items = 1, local_bytes = 0;
  for (uint axis = 0; axis < 3; ++axis) items *= min(range->group_size[axis], (size_t)USHRT_MAX);
  if (items > limits.max_group_size) return kInvalidRange;
  for (uint i = 0; i < local_count; ++i) {
    if (local_sizes[i] == 0) return kInvalidArgumentSize;
    local_bytes += (min(local_sizes[i], (size_t)UINT_MAX) + 15) & -16;
  }
  return local_bytes > limits.free_local_bytes ? kOutOfResources : 0;
}

// A child starts once its parent has ended, which satisfies any `flags`.
int __enqueue_kernel_events_varargs(Handle queue, int flags, const Range* range, uint wait_count,
                                    const GENERIC Handle* waits, GENERIC Handle* event,
                                    BlockKernel kernel_index, Block block, uint local_count,
                                    const size_t* local_sizes) {
  const int error = CheckOrder(queue, wait_count, waits)
                        ?: CheckSizes(range, LimitsOf(kernel_index), local_count, local_sizes);
  if (error != 0) return error;
  const uint block_bytes = *(GENERIC uint*)block;
  global struct Request* const request =
      Claim(kRunBlock, sizeof(uint) * ((ulong)wait_count + local_count) + block_bytes);
  if (request == 0) return kQueueFull;
  request->kernel_index = NUMBER_OF(kernel_index);
  request->local_count = local_count;
  request->block_bytes = block_bytes;
  request->dimensions = range->dimensions;
  for (uint axis = 0; axis < 3; ++axis) {
    request->offset[axis] = range->offset[axis];
    request->size[axis] = range->size[axis];
    request->group_size[axis] = range->group_size[axis];
  }
  global uint* const words = WriteOrder(request, wait_count, waits, event);
  for (uint i = 0; i < local_count; ++i) words[i] = local_sizes[i];
  // A block is aligned for a pointer, so its last word is whole.
  for (uint i = 0; 4 * i < block_bytes; ++i) words[local_count + i] = ((GENERIC uint*)block)[i];
  return 0;
}

int __enqueue_kernel_basic_events(Handle queue, int flags, const Range* range, uint wait_count,
                                  const GENERIC Handle* waits, GENERIC Handle* event,
                                  BlockKernel kernel_index, Block block) {
  return __enqueue_kernel_events_varargs(queue, flags, range, wait_count, waits, event,
                                         kernel_index, block, 0, 0);
}

int __enqueue_kernel_varargs(Handle queue, int flags, const Range* range, BlockKernel kernel_index,
                             Block block, uint local_count, const size_t* local_sizes) {
  return __enqueue_kernel_events_varargs(queue, flags, range, 0, 0, 0, kernel_index, block,
                                         local_count, local_sizes);
}

int __enqueue_kernel_basic(Handle queue, int flags, const Range* range, BlockKernel kernel_index,
                           Block block) {
  return __enqueue_kernel_varargs(queue, flags, range, kernel_index, block, 0, 0);
}

uint __get_kernel_work_group_size_impl(BlockKernel kernel_index, Block block) {
  return LimitsOf(kernel_index).max_group_size;
}

uint __get_kernel_preferred_work_group_size_multiple_impl(BlockKernel kernel_index, Block block) {
  return LimitsOf(kernel_index).sub_group_size;
}

uint __get_kernel_max_sub_group_size_for_ndrange_impl(const Range* range, BlockKernel kernel_index,
                                                      Block block) {
  return LimitsOf(kernel_index).sub_group_size;
}

uint __get_kernel_sub_group_count_for_ndrange_impl(const Range* range, BlockKernel kernel_index,
                                                   Block block) {
  const struct BlockLimits limits = LimitsOf(kernel_index);
  const size_t* const sides = range->group_size[0] != 0 ? range->group_size : range->size;
  const uint items = min(sides[0] * sides[1] * sides[2], (size_t)limits.max_group_size);
  return (items + limits.sub_group_size - 1) / limits.sub_group_size;
}

// The symbols of these spell types that the library does not have.
#define DEFINE(RESULT, NAME, SYMBOL, ...)   \
  RESULT NAME(__VA_ARGS__) __asm__(SYMBOL); \
  RESULT NAME(__VA_ARGS__)

DEFINE(int, EnqueueMarker, "_Z14enqueue_marker9ocl_queuejPU3AS4K12ocl_clkeventPU3AS4S0_",
       Handle queue, uint wait_count, const GENERIC Handle* waits, GENERIC Handle* event) {
  const int error = wait_count == 0 ? kInvalidWaitList : CheckOrder(queue, wait_count, waits);
  if (error != 0) return error;
  global struct Request* const request = Claim(kMarker, sizeof(uint) * (ulong)wait_count);
  if (request == 0) return kQueueFull;
  WriteOrder(request, wait_count, waits, event);
  return 0;
}

static void ActOn(Handle event, uint kind, int status, ulong address) {
  global struct Request* const request = Claim(kind, 0);
  if (request == 0) {
    atomic_xchg(&__cruller_enqueue_log()->has_lost_request, 1);
    return;
  }
  request->event = NUMBER_OF(event);
  request->status = status;
  request->address = address;
}

DEFINE(void, SetStatus, "_Z21set_user_event_status12ocl_clkeventi", Handle event, int status) {
  ActOn(event, kSetStatus, status, 0);
}

DEFINE(void, CaptureTimes, "_Z28capture_event_profiling_info12ocl_clkeventiPU3AS1v", Handle event,
       int name, global void* times) {
  global struct EnqueueLog* const log = __cruller_enqueue_log();
  const uint index = NUMBER_OF(event) - 1;
  global struct EventTimes* const known = (global struct EventTimes*)log->times_address + index;
  if (index < log->times_count && known->completed_ns != 0) {
    *(global struct EventTimes*)times = *known;
  } else {
    ActOn(event, kCaptureTimes, 0, (ulong)times);
  }
}

DEFINE(bool, IsValid, "_Z14is_valid_event12ocl_clkevent", Handle event) {
  return IsEvent(NUMBER_OF(event));
}

// An event lasts as long as the host's command.
DEFINE(void, Retain, "_Z12retain_event12ocl_clkevent", Handle event) {}
DEFINE(void, Release, "_Z13release_event12ocl_clkevent", Handle event) {}

BUILTIN Handle create_user_event(void) { return HANDLE_OF(NewEvent()); }
BUILTIN Handle get_default_queue(void) { return HANDLE_OF(__cruller_enqueue_log()->default_queue); }

static Range MakeRange(uint dimensions, const size_t* offset, const size_t* size,
                       const size_t* group_size) {
  Range range = {dimensions, {0, 0, 0}, {1, 1, 1}, {1, 1, 1}};
  for (uint axis = 0; axis < dimensions; ++axis) {
    range.offset[axis] = offset != 0 ? offset[axis] : 0;
    range.size[axis] = size[axis];
    range.group_size[axis] = group_size != 0 ? group_size[axis] : 0;
  }
  return range;
}

BUILTIN Range ndrange_1D(size_t offset, size_t size, size_t group_size) {
  return MakeRange(1, &offset, &size, &group_size);
}
BUILTIN Range ndrange_1D(size_t size, size_t group_size) { return ndrange_1D(0, size, group_size); }
BUILTIN Range ndrange_1D(size_t size) { return ndrange_1D(0, size, 0); }

#define DEFINE_RANGES(N)                                                       \
  BUILTIN Range ndrange_##N##D(const size_t* offset, const size_t* size,       \
                               const size_t* group_size) {                     \
    return MakeRange(N, offset, size, group_size);                             \
  }                                                                            \
  BUILTIN Range ndrange_##N##D(const size_t* size, const size_t* group_size) { \
    return MakeRange(N, 0, size, group_size);                                  \
  }                                                                            \
  BUILTIN Range ndrange_##N##D(const size_t* size) { return MakeRange(N, 0, size, 0); }

DEFINE_RANGES(2)
DEFINE_RANGES(3)
