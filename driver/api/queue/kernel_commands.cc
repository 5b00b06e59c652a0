// Entry points that run kernels.
#include "driver/api/queue/kernel_commands.h"

#include <algorithm>
#include <utility>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/queue/enqueue.h"
#include "driver/core/queue/launch.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Kernel;

hal::Size3 Pad(const size_t* values, cl_uint dimensions, uint64_t padding) {
  hal::Size3 padded = {padding, padding, padding};
  if (values) std::copy_n(values, dimensions, padded.begin());
  return padded;
}

bool IsEmpty(const hal::Size3& size) { return size[0] == 0 || size[1] == 0 || size[2] == 0; }

absl::StatusOr<core::GroupSize> ReadGroupSize(const Kernel& kernel, const Kernel::Code& code,
                                              const RangeParameters& given,
                                              const hal::Size3& size) {
  const program::Kernel& definition = code.definition();
  const core::GroupSize& max_extent = code.device->info().max_group_extent;
  ASSIGN_OR_RETURN(const hal::KernelLimits limits, kernel.Limits(code));
  const auto [x, y, z] = definition.required_group_size;
  const hal::Size3 required = {x, y, z};
  if (!given.group_size && IsEmpty(required)) {
    if (IsEmpty(size)) return core::GroupSize{1, 1, 1};
    return core::ChooseGroupSize(size, limits, max_extent);
  }
  const hal::Size3 group = given.group_size ? Pad(given.group_size, given.dimensions, 1) : required;
  const uint64_t items = SaturatingMultiply(SaturatingMultiply(group[0], group[1]), group[2]);
  if (items == 0 || items > limits.max_group_size || (!IsEmpty(required) && group != required)) {
    return Error(CL_INVALID_WORK_GROUP_SIZE,
                 "the group is empty, too large, or not the size that the kernel requires");
  }
  core::GroupSize result;
  for (int axis = 0; axis < 3; ++axis) {
    if (definition.requires_uniform_groups && size[axis] % group[axis] != 0) {
      return Error(CL_INVALID_WORK_GROUP_SIZE, "the group size does not divide the global size");
    }
    if (group[axis] > max_extent[axis])
      return Error(CL_INVALID_WORK_ITEM_SIZE, "a side of the group is too long");
    result[axis] = group[axis];
  }
  return result;
}

struct CheckedLaunch {
  core::Queue& queue;
  core::Range range;
  std::unique_ptr<core::Work> work;
};

absl::StatusOr<CheckedLaunch> ReadLaunch(cl_command_queue queue_handle, cl_kernel handle,
                                         const RangeParameters& given) {
  LOOK_UP(queue, queue_handle);
  LOOK_UP(kernel, handle);
  ASSIGN_OR_RETURN(const core::Range range, ReadRange(queue, kernel, given));
  ASSIGN_OR_RETURN(std::unique_ptr<core::Work> work, KernelWork(queue, kernel, range));
  return CheckedLaunch{queue, range, std::move(work)};
}

absl::Status EnqueueKernel(cl_command_type type, cl_command_queue queue, cl_kernel kernel,
                           const RangeParameters& given, const EventParameters& events) {
  ASSIGN_OR_RETURN(CheckedLaunch launch, ReadLaunch(queue, kernel, given));
  return Enqueue(launch.queue, type, std::move(launch.work), events);
}

absl::Status GetKernelSuggestedLocalWorkSize(cl_command_queue queue, cl_kernel kernel,
                                             cl_uint dimensions, const size_t* offset,
                                             const size_t* size, size_t* group_size) {
  ASSIGN_OR_RETURN(const CheckedLaunch launch,
                   ReadLaunch(queue, kernel, {dimensions, offset, size, nullptr}));
  if (IsEmpty(launch.range.size)) return Error(CL_INVALID_GLOBAL_WORK_SIZE, "the range is empty");
  if (!group_size) return Error(CL_INVALID_VALUE, "there is nowhere to put the answer");
  std::copy_n(launch.range.group_size.begin(), dimensions, group_size);
  return absl::OkStatus();
}

absl::Status EnqueueNdRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                  const size_t* offset, const size_t* size,
                                  const size_t* group_size, cl_uint wait_count,
                                  const cl_event* wait_list, cl_event* event) {
  return EnqueueKernel(CL_COMMAND_NDRANGE_KERNEL, queue, kernel,
                       {dimensions, offset, size, group_size}, {wait_count, wait_list, event});
}

absl::Status EnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                         const cl_event* wait_list, cl_event* event) {
  const size_t one = 1;
  return EnqueueKernel(CL_COMMAND_TASK, queue, kernel, {1, nullptr, &one, &one},
                       {wait_count, wait_list, event});
}

}  // namespace

absl::StatusOr<core::Range> ReadRange(const core::Queue& queue, const Kernel& kernel,
                                      const RangeParameters& given) {
  if (&kernel.context() != &queue.context())
    return Error(CL_INVALID_CONTEXT, "the kernel belongs to another context");
  const Kernel::Code* const code = kernel.CodeFor(queue.device());
  if (!code)
    return Error(CL_INVALID_PROGRAM_EXECUTABLE, "the kernel is not built for the queue's device");
  if (given.dimensions < 1 || given.dimensions > 3)
    return Error(CL_INVALID_WORK_DIMENSION, "there must be 1 to 3 dimensions");
  core::Range range = {given.dimensions, Pad(given.offset, given.dimensions, 0),
                       Pad(given.size, given.dimensions, given.size ? 1 : 0)};
  ASSIGN_OR_RETURN(range.group_size, ReadGroupSize(kernel, *code, given, range.size));
  for (int axis = 0; axis < 3; ++axis) {
    if (range.offset[axis] > SIZE_MAX - range.size[axis])
      return Error(CL_INVALID_GLOBAL_OFFSET, "the offset and the size overflow");
    // The kernel ABI counts groups in 32 bits.
    if (CeilDiv(range.size[axis], range.group_size[axis]) > UINT32_MAX) {
      return Error(CL_INVALID_GLOBAL_WORK_SIZE, "an axis has too many groups");
    }
  }
  // A work-item's linear ID is a size_t.
  const auto [x, y, z] = range.size;
  if (SaturatingMultiply(SaturatingMultiply(x, y), z) == UINT64_MAX) {
    return Error(CL_INVALID_GLOBAL_WORK_SIZE, "the number of work-items overflows");
  }
  return range;
}

WorkOrError KernelWork(const core::Queue& queue, const Kernel& kernel, const core::Range& range) {
  const Kernel::Code& code = *kernel.CodeFor(queue.device());
  ASSIGN_OR_RETURN(std::unique_ptr<core::Work> work, core::LaunchWork(kernel, code, range));
  for (const core::Work::Use& use : work->uses()) {
    if (!use.memory->image()) RETURN_IF_ERROR(CheckAlignment(queue, *use.memory));
  }
  if (kernel.LocalMemoryBytes(code) > queue.device().info().local_memory_bytes) {
    return Error(CL_OUT_OF_RESOURCES, "the kernel needs more local memory than the device has");
  }
  return range.is_empty() ? nullptr : std::move(work);
}

void AddKernelCommandEntries(Entries& table) {
  SET_ENTRY(table, clEnqueueNDRangeKernel, EnqueueNdRangeKernel);
  SET_ENTRY(table, clEnqueueTask, EnqueueTask);
  table.suggested_local_work_size =
      SET_EXTENSION(table, clGetKernelSuggestedLocalWorkSizeKHR, GetKernelSuggestedLocalWorkSize);
}

}  // namespace cruller::api
