// Entry points for buffers, and for what all memory objects have in common.
#include "driver/api/memory/memory.h"

#include <CL/cl_va_api_media_sharing_intel.h>

#include <bit>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "driver/api/answer.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/external_memory.h"
#include "driver/api/queue/enqueue.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

constexpr cl_mem_flags kKernelAccess =
    CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY | CL_MEM_NO_ACCESS_INTEL;
constexpr cl_mem_flags kHostAccess =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags kHostPointer =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

absl::StatusOr<cl_mem> CreateBufferWithProperties(cl_context handle,
                                                  const cl_mem_properties* properties,
                                                  cl_mem_flags flags, size_t size_bytes,
                                                  void* host_pointer) {
  LOOK_UP(context, handle);
  RETURN_IF_ERROR(CheckMemoryFlags(flags));
  if (size_bytes == 0 || size_bytes > LeastLimit(context, &hal::DeviceInfo::max_allocation_bytes)) {
    return Error(CL_INVALID_BUFFER_SIZE, "the size is 0, or more than one allocation may be");
  }
  ASSIGN_OR_RETURN(const auto options, ReadMemoryOptions(context, properties, flags, host_pointer));
  if (const auto place = context.shared_memory().Find(host_pointer);
      place && size_bytes > place->remaining_bytes) {
    return Error(CL_INVALID_BUFFER_SIZE, "the buffer is larger than its shared virtual memory");
  }
  core::Memory::Result buffer = IsImport(context, options.properties)
                                    ? ImportBuffer(context, options, size_bytes)
                                    : core::Memory::CreateBuffer(context, options, size_bytes);
  if (buffer.ok() && HasDeviceAddress(context, options.properties)) {
    RETURN_IF_ERROR(context.addressed_buffers().Add(**buffer));
  }
  return PublishMemory(context, buffer);
}

absl::StatusOr<cl_mem> CreateBuffer(cl_context context, cl_mem_flags flags, size_t size_bytes,
                                    void* host_pointer) {
  return CreateBufferWithProperties(context, nullptr, flags, size_bytes, host_pointer);
}

absl::StatusOr<cl_mem> CreateSubBuffer(cl_mem handle, cl_mem_flags flags,
                                       cl_buffer_create_type type, const void* description) {
  LOOK_UP(parent, handle);
  if (!parent.is_buffer() || parent.parent())
    return Error(CL_INVALID_MEM_OBJECT, "the parent is an image, a pipe or a sub-buffer");
  ASSIGN_OR_RETURN(const auto options, ReadChildOptions(parent, nullptr, flags));
  if (type != CL_BUFFER_CREATE_TYPE_REGION || !description)
    return Error(CL_INVALID_VALUE, "the type is unknown, or the region is null");
  const cl_buffer_region region = *static_cast<const cl_buffer_region*>(description);
  if (region.origin > parent.size_bytes() || region.size > parent.size_bytes() - region.origin) {
    return Error(CL_INVALID_VALUE, "the region is outside the buffer");
  }
  if (region.size == 0) return Error(CL_INVALID_BUFFER_SIZE, "the region is empty");
  const auto devices = parent.context().devices();
  if (std::none_of(devices.begin(), devices.end(), [&](const core::Device* device) {
        return region.origin % device->buffer_alignment_bytes() == 0;
      })) {
    return Error(CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin is not aligned for any device");
  }
  return Publish<cl_mem>(
      parent.CreateSubBuffer(options, {region.origin, region.origin + region.size}));
}

absl::Status AnswerDeviceAddresses(const Answer& answer, const core::Memory& memory) {
  const core::Memory& whole = memory.parent() ? *memory.parent() : memory;
  if (memory.image() || !HasDeviceAddress(whole.context(), whole.properties())) {
    return Error(CL_INVALID_OPERATION, "it is not a buffer with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT");
  }
  std::vector<cl_ulong> addresses;
  for (const core::Device* device : memory.context().devices())
    addresses.push_back(memory.AddressOn(*device));
  return answer.Array<cl_ulong>(addresses);
}

absl::Status GetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t capacity, void* value,
                              size_t* size) {
  LOOK_UP(memory, handle);
  const Answer answer = {capacity, value, size};
  switch (name) {
    case CL_MEM_TYPE:
      if (memory.pipe()) return answer.Value<cl_mem_object_type>(CL_MEM_OBJECT_PIPE);
      return answer.Value<cl_mem_object_type>(memory.image() ? ImageType(memory.image()->geometry)
                                                             : CL_MEM_OBJECT_BUFFER);
    case CL_MEM_FLAGS:
      return answer.Value<cl_mem_flags>(memory.flags());
    case CL_MEM_SIZE:
      return answer.Value<size_t>(memory.size_bytes());
    case CL_MEM_HOST_PTR:
      return answer.Value<void*>(memory.host_pointer());
    case CL_MEM_MAP_COUNT:
      return answer.Value<cl_uint>(memory.mapping_count());
    case CL_MEM_REFERENCE_COUNT:
      return answer.Value<cl_uint>(ReferenceCount(handle));
    case CL_MEM_CONTEXT:
      return answer.Value<cl_context>(HandleOf<cl_context>(&memory.context()));
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return answer.Value<cl_mem>(HandleOf<cl_mem>(memory.parent()));
    case CL_MEM_OFFSET:
      return answer.Value<size_t>(memory.offset_in_parent_bytes());
    case CL_MEM_USES_SVM_POINTER:
      return answer.Value<cl_bool>(
          memory.context().shared_memory().Find(memory.host_pointer()).has_value());
    case CL_MEM_DEVICE_ADDRESS_EXT:
      return AnswerDeviceAddresses(answer, memory);
    case CL_MEM_VA_API_MEDIA_SURFACE_INTEL:
      if (!memory.media_plane())
        return Error(CL_INVALID_MEM_OBJECT, "it is not of a VA-API surface");
      return answer.Value<VASurfaceID*>(memory.media_plane()->surface_pointer);
    case CL_MEM_PROPERTIES:
      return answer.Array<cl_mem_properties>(memory.properties());
    default:
      return UnknownQuery(name);
  }
}

absl::Status SetMemObjectDestructorCallback(cl_mem handle, void(CL_CALLBACK* notify)(cl_mem, void*),
                                            void* user_data) {
  LOOK_UP(memory, handle);
  if (!notify) return Error(CL_INVALID_VALUE, "the callback is null");
  memory.destructor_callbacks().Add([=] { notify(handle, user_data); });
  return absl::OkStatus();
}

absl::Status EnqueueUnmapMemObject(cl_command_queue queue_handle, cl_mem handle, void* address,
                                   cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(core::Memory* const memory, MemoryFor(queue, handle));
  RETURN_IF_ERROR(ReadWaitList(queue, {wait_count, wait_list}).status());
  core::Memory::Mappings::node_type mapping = memory->RemoveMapping(address);
  if (!mapping) return Error(CL_INVALID_VALUE, "the pointer is not a mapping of this memory");
  absl::Cleanup undo = [&] { memory->RestoreMapping(std::move(mapping)); };
  RETURN_IF_ERROR(Enqueue(queue, CL_COMMAND_UNMAP_MEM_OBJECT,
                          core::UnmapWork(*memory, mapping.mapped()),
                          {wait_count, wait_list, event}));
  std::move(undo).Cancel();
  return absl::OkStatus();
}

absl::Status EnqueueMigrateMemObjects(cl_command_queue queue_handle, cl_uint count,
                                      const cl_mem* handles, cl_mem_migration_flags flags,
                                      cl_uint wait_count, const cl_event* wait_list,
                                      cl_event* event) {
  LOOK_UP(queue, queue_handle);
  if (count == 0 || !handles) return Error(CL_INVALID_VALUE, "there are no memory objects");
  RETURN_IF_ERROR(CheckMigrationFlags(flags));
  std::vector<core::Memory*> objects;
  for (cl_mem handle : std::span(handles, count)) {
    ASSIGN_OR_RETURN(objects.emplace_back(), MemoryFor(queue, handle));
  }
  // The host keeps no copy of its own, and undefined contents need no moving.
  return Enqueue(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS,
                 flags ? nullptr : core::MigrateWork(objects), {wait_count, wait_list, event});
}

}  // namespace

absl::Status CheckMemoryFlags(cl_mem_flags flags) {
  const bool is_valid =
      !(flags &
        ~(kKernelAccess | kHostAccess | kHostPointer | CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL)) &&
      std::popcount(flags & kKernelAccess) <= 1 && std::popcount(flags & kHostAccess) <= 1 &&
      (!(flags & CL_MEM_USE_HOST_PTR) || std::popcount(flags & kHostPointer) == 1);
  return is_valid ? absl::OkStatus()
                  : Error(CL_INVALID_VALUE, "the flags are unknown or in conflict");
}

absl::StatusOr<core::MemoryOptions> ReadMemoryOptions(const core::Context& context,
                                                      const cl_mem_properties* properties,
                                                      cl_mem_flags flags, void* host_pointer) {
  ASSIGN_OR_RETURN(auto list, CopyMemoryProperties(context, properties));
  if (IsImport(context, list) && flags & kHostPointer) {
    return Error(CL_INVALID_VALUE, "an imported object cannot have the host's memory");
  }
  const bool needs_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
  if (needs_pointer != (host_pointer != nullptr))
    return Error(CL_INVALID_HOST_PTR, "the host pointer and the flags disagree");
  return core::MemoryOptions{flags, host_pointer, std::move(list)};
}

absl::StatusOr<core::MemoryOptions> ReadChildOptions(const core::Memory& parent,
                                                     const cl_mem_properties* properties,
                                                     cl_mem_flags flags) {
  if (parent.pipe()) return Error(CL_INVALID_IMAGE_DESCRIPTOR, "a pipe has no views");
  RETURN_IF_ERROR(CheckMemoryFlags(flags));
  if (flags & kHostPointer) return Error(CL_INVALID_VALUE, "a view takes no host-pointer flags");
  ASSIGN_OR_RETURN(core::MemoryOptions options,
                   ReadMemoryOptions(parent.context(), properties, flags, nullptr));
  if (IsImport(parent.context(), options.properties)) {
    return Error(CL_INVALID_PROPERTY, "a view of another object cannot be imported");
  }
  for (const cl_mem_flags group : {kKernelAccess, kHostAccess, kHostPointer}) {
    if (group != kHostPointer && parent.flags() & CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL) continue;
    const cl_mem_flags own = flags & group, inherited = parent.flags() & group;
    const bool narrows = inherited == 0 || inherited == CL_MEM_READ_WRITE || own == inherited ||
                         own == CL_MEM_HOST_NO_ACCESS;
    if (own == 0) options.flags |= inherited;
    if (own != 0 && !narrows)
      return Error(CL_INVALID_VALUE, "the flags allow more than the parent's");
  }
  return options;
}

absl::StatusOr<cl_mem> PublishMemory(const core::Context& context,
                                     const core::Memory::Result& memory) {
  if (memory.ok()) return Publish<cl_mem>(*memory);
  context.Report(memory.status());
  return memory.status();
}

void AddMemoryEntries(Entries& table) {
  SET_ENTRY(table, clCreateBuffer, CreateBuffer);
  SET_ENTRY(table, clCreateBufferWithProperties, CreateBufferWithProperties);
  SET_ENTRY(table, clCreateSubBuffer, CreateSubBuffer);
  SET_ENTRY(table, clRetainMemObject, Retain<cl_mem>);
  SET_ENTRY(table, clReleaseMemObject, Release<cl_mem>);
  SET_ENTRY(table, clGetMemObjectInfo, GetMemObjectInfo);
  SET_ENTRY(table, clSetMemObjectDestructorCallback, SetMemObjectDestructorCallback);
  SET_ENTRY(table, clEnqueueUnmapMemObject, EnqueueUnmapMemObject);
  SET_ENTRY(table, clEnqueueMigrateMemObjects, EnqueueMigrateMemObjects);
}

}  // namespace cruller::api
