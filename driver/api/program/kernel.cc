// Entry points for kernels and their arguments.
#include "driver/core/program/kernel.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <utility>

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "support/arithmetic.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Kernel;
using program::Access;
using program::ArgumentKind;

absl::StatusOr<cl_kernel> CreateKernel(cl_program handle, const char* name) {
  LOOK_UP(program, handle);
  if (!name) return Error(CL_INVALID_VALUE, "the name is null");
  ASSIGN_OR_RETURN(const auto kernel, Kernel::Create(program, name));
  return Publish<cl_kernel>(kernel);
}

absl::Status CreateKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel* handles,
                                    cl_uint* count) {
  LOOK_UP(program, handle);
  ASSIGN_OR_RETURN(const core::Program::Pin pin, program.PinExecutables());
  std::vector<std::shared_ptr<Kernel>> kernels;
  for (const program::Kernel& definition : pin->front().binary->kernels) {
    // Those of blocks, and those that differ between devices, are left out.
    if (auto kernel = Kernel::Create(program, definition.name); kernel.ok()) {
      kernels.push_back(*std::move(kernel));
    }
  }
  if (handles) {
    if (capacity < kernels.size()) return Error(CL_INVALID_VALUE, "the list has too little room");
    // Only the first step can fail, and then the application gets no handle.
    for (const auto& kernel : kernels) Pool<cl_kernel>().Attach(*kernel);
    for (const auto& kernel : kernels) {
      Pool<cl_kernel>().Retain(*kernel);
      *handles++ = HandleOf<cl_kernel>(kernel.get());
    }
  }
  if (count) *count = kernels.size();
  return absl::OkStatus();
}

absl::StatusOr<cl_kernel> CloneKernel(cl_kernel handle) {
  LOOK_UP(kernel, handle);
  return Publish<cl_kernel>(kernel.Clone());
}

absl::Status GetKernelInfo(cl_kernel handle, cl_kernel_info name, size_t capacity, void* value,
                           size_t* size) {
  LOOK_UP(kernel, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_FUNCTION_NAME:
      return answer.Text(kernel.definition().name);
    case CL_KERNEL_NUM_ARGS:
      return answer.Value<cl_uint>(kernel.arguments().size());
    case CL_KERNEL_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_KERNEL_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&kernel.context()));
    case CL_KERNEL_PROGRAM:
      return answer.Value<cl_program>(HandleOf<cl_program>(&kernel.program()));
    case CL_KERNEL_ATTRIBUTES:
      return answer.Text(kernel.definition().attributes);
    default:
      return UnknownQuery(name);
  }
}

cl_kernel_arg_address_qualifier AddressQualifier(ArgumentKind kind) {
  using enum ArgumentKind;
  if (kind == kGlobal || kind == kImage) return CL_KERNEL_ARG_ADDRESS_GLOBAL;
  if (kind == kConstant) return CL_KERNEL_ARG_ADDRESS_CONSTANT;
  return kind == kLocal ? CL_KERNEL_ARG_ADDRESS_LOCAL : CL_KERNEL_ARG_ADDRESS_PRIVATE;
}

cl_kernel_arg_access_qualifier AccessQualifier(Access access) {
  if (access == Access::kRead) return CL_KERNEL_ARG_ACCESS_READ_ONLY;
  if (access == Access::kWrite) return CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
  return access == Access::kReadWrite ? CL_KERNEL_ARG_ACCESS_READ_WRITE : CL_KERNEL_ARG_ACCESS_NONE;
}

absl::Status GetKernelArgInfo(cl_kernel handle, cl_uint index, cl_kernel_arg_info name,
                              size_t capacity, void* value, size_t* size) {
  LOOK_UP(kernel, handle);
  if (index >= kernel.arguments().size())
    return Error(CL_INVALID_ARG_INDEX, "the kernel has no such argument");
  if (!kernel.has_argument_info())
    return Error(CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
                 "the program was built without -cl-kernel-arg-info");
  const program::Argument& parameter = kernel.definition().arguments[index];
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
      return answer.Value<cl_kernel_arg_address_qualifier>(AddressQualifier(parameter.kind));
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
      return answer.Value<cl_kernel_arg_access_qualifier>(AccessQualifier(parameter.access));
    case CL_KERNEL_ARG_TYPE_NAME:
      return answer.Text(parameter.type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
      return answer.Value<cl_kernel_arg_type_qualifier>(
          (parameter.kind == ArgumentKind::kPipe ? CL_KERNEL_ARG_TYPE_PIPE : 0) |
          (parameter.is_const ? CL_KERNEL_ARG_TYPE_CONST : 0) |
          (parameter.is_restrict ? CL_KERNEL_ARG_TYPE_RESTRICT : 0) |
          (parameter.is_volatile ? CL_KERNEL_ARG_TYPE_VOLATILE : 0));
    case CL_KERNEL_ARG_NAME:
      return answer.Text(parameter.name);
    default:
      return UnknownQuery(name);
  }
}

// A kernel's only device need not be named.
const Kernel::Code* FindCode(const Kernel& kernel, cl_device_id handle) {
  const auto devices = kernel.program().devices();
  const core::Device* device = !handle && devices.size() == 1 ? devices[0] : Find(handle);
  return device ? kernel.CodeFor(*device) : nullptr;
}

absl::Status GetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device_handle,
                                    cl_kernel_work_group_info name, size_t capacity, void* value,
                                    size_t* size) {
  LOOK_UP(kernel, handle);
  const Kernel::Code* const code = FindCode(kernel, device_handle);
  if (!code)
    return Error(CL_INVALID_DEVICE, "the device is missing, or the kernel is not built for it");
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_WORK_GROUP_SIZE: {
      ASSIGN_OR_RETURN(const hal::KernelLimits limits, kernel.Limits(*code));
      return answer.Value<size_t>(limits.max_group_size);
    }
    case CL_KERNEL_PRIVATE_MEM_SIZE: {
      ASSIGN_OR_RETURN(const hal::KernelLimits limits, kernel.Limits(*code));
      return answer.Value<cl_ulong>(limits.private_bytes);
    }
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: {
      const auto [x, y, z] = code->definition().required_group_size;
      return answer.Value<std::array<size_t, 3>>({x, y, z});
    }
    case CL_KERNEL_LOCAL_MEM_SIZE:
      return answer.Value<cl_ulong>(kernel.LocalMemoryBytes(*code));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
      return answer.Value<size_t>(code->definition().simd_width);
    case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
      return answer.Value<cl_ulong>(code->definition().spill_bytes);
    default:
      return UnknownQuery(name);
  }
}

bool HoldsOneToThreeSizes(size_t size_bytes) {
  return size_bytes != 0 && size_bytes % sizeof(size_t) == 0 && size_bytes <= 3 * sizeof(size_t);
}

// The answer has as many dimensions as there is room for.
absl::Status AnswerGroupSize(const Answer& answer, size_t items) {
  const size_t rest = items == 0 ? 0 : 1;
  const std::array<size_t, 3> size = {items, rest, rest};
  const size_t dimensions = answer.capacity_bytes / sizeof(size_t);
  return answer.Bytes(
      size.data(),
      sizeof(size_t) * (dimensions == 0 ? size.size() : std::min(dimensions, size.size())));
}

absl::Status GetKernelSubGroupInfo(cl_kernel handle, cl_device_id device_handle,
                                   cl_kernel_sub_group_info name, size_t input_bytes,
                                   const void* input, size_t capacity, void* value, size_t* size) {
  LOOK_UP(kernel, handle);
  const Kernel::Code* const code = FindCode(kernel, device_handle);
  if (!code) return Error(CL_INVALID_DEVICE, "the kernel was not built for the device");
  ASSIGN_OR_RETURN(const hal::KernelLimits limits, kernel.Limits(*code));
  const size_t width = code->definition().simd_width;
  const std::span inputs(static_cast<const size_t*>(input),
                         input ? input_bytes / sizeof(size_t) : 0);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE:
    case CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE: {
      if (!input || !HoldsOneToThreeSizes(input_bytes)) {
        return Error(CL_INVALID_VALUE, "the input is not a local size");
      }
      if (name == CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE) return answer.Value<size_t>(width);
      size_t items = 1;
      for (const size_t extent : inputs) items *= extent;
      return answer.Value<size_t>(CeilDiv(items, width));
    }
    case CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT:
      if (!input || input_bytes != sizeof(size_t)) {
        return Error(CL_INVALID_VALUE, "the input is not a count");
      }
      return AnswerGroupSize(answer,
                             inputs[0] <= limits.max_group_size / width ? inputs[0] * width : 0);
    case CL_KERNEL_MAX_NUM_SUB_GROUPS:
      return answer.Value<size_t>(CeilDiv(size_t{limits.max_group_size}, width));
    case CL_KERNEL_COMPILE_NUM_SUB_GROUPS:
      return answer.Value<size_t>(0);
    case CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL:
      return answer.Value<size_t>(code->definition().required_sub_group_size);
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddKernelEntries(Entries& table) {
  SET_ENTRY(table, clCreateKernel, CreateKernel);
  SET_ENTRY(table, clCreateKernelsInProgram, CreateKernelsInProgram);
  SET_ENTRY(table, clCloneKernel, CloneKernel);
  SET_ENTRY(table, clRetainKernel, Retain<cl_kernel>);
  SET_ENTRY(table, clReleaseKernel, Release<cl_kernel>);
  SET_ENTRY(table, clGetKernelInfo, GetKernelInfo);
  SET_ENTRY(table, clGetKernelArgInfo, GetKernelArgInfo);
  SET_ENTRY(table, clGetKernelWorkGroupInfo, GetKernelWorkGroupInfo);
  table.clGetKernelSubGroupInfo =
      SET_ENTRY(table, clGetKernelSubGroupInfoKHR, GetKernelSubGroupInfo);
  SET_EXTENSION(table, clGetKernelSubGroupInfoKHR, GetKernelSubGroupInfo);
}

}  // namespace cruller::api
