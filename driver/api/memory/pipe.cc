// Entry points for pipes.
#include "driver/api/memory/pipe.h"

#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/memory.h"
#include "driver/core/memory/pipe.h"

namespace cruller::api {
namespace {

absl::StatusOr<cl_mem> CreatePipe(cl_context handle, cl_mem_flags flags, cl_uint packet_bytes,
                                  cl_uint capacity, const cl_pipe_properties* properties) {
  LOOK_UP(context, handle);
  constexpr cl_mem_flags kFlags = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
  if (flags & ~kFlags) return Error(CL_INVALID_VALUE, "a pipe is for kernels to read and write");
  if (properties) return Error(CL_INVALID_VALUE, "a pipe has no properties");
  if (packet_bytes == 0 || packet_bytes > kMaxPipePacketBytes || capacity == 0) {
    return Error(CL_INVALID_PIPE_SIZE, "the capacity is 0, or the packet is empty or too large");
  }
  const core::PipeShape shape = {packet_bytes, capacity};
  if (capacity > core::kMaxPipePackets ||
      PipeBytes(shape) > LeastLimit(context, &hal::DeviceInfo::max_allocation_bytes)) {
    return Error(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the pipe is more than one allocation may be");
  }
  return PublishMemory(context, core::Memory::CreatePipe(context, {flags ? flags : kFlags}, shape));
}

absl::Status GetPipeInfo(cl_mem handle, cl_pipe_info name, size_t capacity, void* value,
                         size_t* size) {
  LOOK_UP(memory, handle);
  if (!memory.pipe()) return Error(CL_INVALID_MEM_OBJECT, "it is not a pipe");
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_PIPE_PACKET_SIZE:
      return answer.Value<cl_uint>(memory.pipe()->packet_bytes);
    case CL_PIPE_MAX_PACKETS:
      return answer.Value<cl_uint>(memory.pipe()->capacity);
    case CL_PIPE_PROPERTIES:
      return answer.Bytes(nullptr, 0);
    default:
      return UnknownQuery(name);
  }
}

}  // namespace

void AddPipeEntries(Entries& table) {
  SET_ENTRY(table, clCreatePipe, CreatePipe);
  SET_ENTRY(table, clGetPipeInfo, GetPipeInfo);
}

}  // namespace cruller::api
