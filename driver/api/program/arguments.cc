#include "driver/api/program/arguments.h"

#include <cstring>
#include <utility>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/core/queue/queue.h"
#include "driver/core/sampler.h"
#include "support/text.h"

namespace cruller::api {
namespace {

using core::Kernel;
using program::Access;
using program::ArgumentKind;

// The application's pointer to a handle need not be aligned.
template <typename Handle>
Handle ReadHandle(const void* value) {
  Handle handle = nullptr;
  if (value) std::memcpy(&handle, value, sizeof(void*));
  return handle;
}

absl::StatusOr<Kernel::Argument> ReadMemoryArgument(const Kernel& kernel,
                                                    const program::Argument& parameter,
                                                    const void* value) {
  const cl_mem handle = ReadHandle<cl_mem>(value);
  const bool wants_image = parameter.kind == ArgumentKind::kImage;
  const bool wants_pipe = parameter.kind == ArgumentKind::kPipe;
  if (!wants_image && !wants_pipe && !handle) return Kernel::NullBuffer{};
  LOOK_UP(memory, handle);
  // FFmpeg's overlay takes pictures from two contexts of one GPU, as Intel's driver allows.
  for (const core::Device* device : kernel.context().devices()) {
    if (!memory.context().Has(*device)) {
      return Error(CL_INVALID_CONTEXT, "the memory belongs to a context of other devices");
    }
  }
  if (wants_image != (memory.image() != nullptr) || wants_pipe != memory.pipe().has_value()) {
    return Error(CL_INVALID_MEM_OBJECT, wants_image  ? "it is not an image"
                                        : wants_pipe ? "it is not a pipe"
                                                     : "it is not a buffer");
  }
  if (wants_image) {
    if (memory.image()->geometry != parameter.geometry)
      return Error(CL_INVALID_MEM_OBJECT, "the image is of another type than the parameter");
    if (memory.flags() & CL_MEM_NO_ACCESS_INTEL ||
        (parameter.access != Access::kWrite && memory.flags() & CL_MEM_WRITE_ONLY) ||
        (parameter.access != Access::kRead && memory.flags() & CL_MEM_READ_ONLY)) {
      return Error(CL_INVALID_ARG_VALUE, "the image's flags forbid the parameter's access");
    }
  }
  return std::weak_ptr(core::Share(memory));
}

absl::StatusOr<Kernel::Argument> ReadArgument(const Kernel& kernel,
                                              const program::Argument& parameter, size_t size_bytes,
                                              const void* value) {
  if (parameter.kind == ArgumentKind::kLocal) {
    if (value) return Error(CL_INVALID_ARG_VALUE, "a local argument takes no value");
    return hal::LocalBytes{size_bytes};
  }
  if (parameter.kind == ArgumentKind::kValue) {
    if (!value) return Error(CL_INVALID_ARG_VALUE, "the value's pointer is null");
    if (size_bytes != parameter.size_bytes)
      return Error(CL_INVALID_ARG_SIZE,
                   FormatText("the size is %d, not %d", size_bytes, parameter.size_bytes));
    const auto* bytes = static_cast<const std::byte*>(value);
    return Kernel::Value(bytes, bytes + size_bytes);
  }
  if (size_bytes != sizeof(void*))
    return Error(CL_INVALID_ARG_SIZE, "the size is not that of a handle");
  if (parameter.kind == ArgumentKind::kQueue) {
    const core::Queue* const queue = Find(ReadHandle<cl_command_queue>(value));
    if (queue && queue->is_on_device()) return Kernel::DeviceQueue{queue->number()};
    return Error(CL_INVALID_DEVICE_QUEUE, "it is not a device queue");
  }
  if (parameter.kind != ArgumentKind::kSampler) return ReadMemoryArgument(kernel, parameter, value);
  LOOK_UP(sampler, ReadHandle<cl_sampler>(value));
  if (&sampler.context() != &kernel.context())
    return Error(CL_INVALID_CONTEXT, "the sampler belongs to another context");
  return sampler.value();
}

// `read` makes the argument from the parameter. An error names them both.
template <typename Read>
absl::Status Set(Kernel& kernel, cl_uint index, const Read& read) {
  const program::Kernel& definition = kernel.definition();
  if (index >= definition.arguments.size()) {
    return Error(CL_INVALID_ARG_INDEX,
                 FormatText("kernel '%s' has no argument %d", definition.name, index));
  }
  const program::Argument& parameter = definition.arguments[index];
  absl::StatusOr<Kernel::Argument> argument = read(parameter);
  if (!argument.ok()) {
    return Error(core::ToErrorCode(argument.status()),
                 FormatText("argument %d '%s' of kernel '%s': %s", index, parameter.name,
                            definition.name, argument.status().message()));
  }
  kernel.SetArgument(index, *std::move(argument));
  return absl::OkStatus();
}

absl::Status SetKernelArg(cl_kernel handle, cl_uint index, size_t size_bytes, const void* value) {
  LOOK_UP(kernel, handle);
  return SetArgument(kernel, index, size_bytes, value);
}

absl::Status SetKernelArgSharedPointer(cl_kernel handle, cl_uint index, const void* address) {
  LOOK_UP(kernel, handle);
  return SetSharedPointer(kernel, index, address);
}

absl::Status SetKernelArgDevicePointer(cl_kernel handle, cl_uint index, cl_ulong address) {
  LOOK_UP(kernel, handle);
  return Set(kernel, index,
             [&](const program::Argument& parameter) -> absl::StatusOr<Kernel::Argument> {
               if (parameter.kind == ArgumentKind::kGlobal) return Kernel::DevicePointer{address};
               return Error(CL_INVALID_ARG_INDEX, "it is not a global pointer");
             });
}

absl::Status SetKernelExecInfo(cl_kernel handle, cl_kernel_exec_info name, size_t size_bytes,
                               const void* value) {
  LOOK_UP(kernel, handle);
  return CheckExecutionInfo(name, size_bytes, value);
}

}  // namespace

absl::Status SetArgument(Kernel& kernel, cl_uint index, size_t size_bytes, const void* value) {
  return Set(kernel, index, [&](const program::Argument& parameter) {
    return ReadArgument(kernel, parameter, size_bytes, value);
  });
}

absl::Status SetSharedPointer(Kernel& kernel, cl_uint index, const void* address) {
  return Set(
      kernel, index, [&](const program::Argument& parameter) -> absl::StatusOr<Kernel::Argument> {
        if (parameter.kind != ArgumentKind::kGlobal && parameter.kind != ArgumentKind::kConstant) {
          return Error(CL_INVALID_ARG_VALUE, "it is not a global or constant pointer");
        }
        if (!address) return Kernel::NullBuffer{};
        if (kernel.context().shared_memory().Find(address)) return Kernel::SharedPointer{address};
        return Error(CL_INVALID_ARG_VALUE, "the pointer is not within a shared allocation");
      });
}

absl::Status CheckExecutionInfo(cl_kernel_exec_info name, size_t size_bytes, const void* value) {
  if (!value && size_bytes != 0) return Error(CL_INVALID_VALUE, "the value is null");
  switch (name) {
    // A kernel that can follow stored pointers reaches every allocation, listed or not.
    case CL_KERNEL_EXEC_INFO_SVM_PTRS:
    case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL:
    case CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT:
      if (size_bytes % sizeof(void*) == 0) return absl::OkStatus();
      break;
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
    case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
    case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL:
      if (size_bytes == sizeof(cl_bool)) return absl::OkStatus();
      break;
    case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
      if (size_bytes != sizeof(cl_bool)) break;
      if (!*static_cast<const cl_bool*>(value)) return absl::OkStatus();
      return Error(CL_INVALID_OPERATION, "no device has fine-grained system sharing");
  }
  return Error(CL_INVALID_VALUE,
               FormatText("the name 0x%04X is unknown, or the size does not suit it", name));
}

void AddArgumentEntries(Entries& table) {
  SET_ENTRY(table, clSetKernelArg, SetKernelArg);
  SET_ENTRY(table, clSetKernelArgSVMPointer, SetKernelArgSharedPointer);
  SET_EXTENSION(table, clSetKernelArgMemPointerINTEL, SetKernelArgSharedPointer);
  SET_EXTENSION(table, clSetKernelArgDevicePointerEXT, SetKernelArgDevicePointer);
  SET_ENTRY(table, clSetKernelExecInfo, SetKernelExecInfo);
}

}  // namespace cruller::api
