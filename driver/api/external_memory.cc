#include "driver/api/external_memory.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "driver/api/enqueue.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

// What a list of properties says.
struct Request {
  std::optional<int> descriptor;
  std::vector<core::Device*> devices;
  size_t list_length = 0;  // With its end.

  bool Includes(const core::Device* device) const {
    return std::find(devices.begin(), devices.end(), device) != devices.end();
  }
};

absl::StatusOr<Request> ReadRequest(const core::Context& context, const cl_mem_properties* list) {
  Request request;
  const cl_mem_properties* next = list;
  while (const cl_mem_properties name = *next++) {
    if (name == CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR && !request.descriptor && *next <= INT_MAX) {
      request.descriptor = *next++;
    } else if (name == CL_MEM_DEVICE_HANDLE_LIST_KHR && request.devices.empty() && *next != 0) {
      while (const cl_mem_properties handle = *next++) {
        core::Device* const device = Find(reinterpret_cast<cl_device_id>(handle));
        if (!device || !context.Has(*device)) {
          return Error(CL_INVALID_DEVICE, "a listed device is not in the context");
        }
        request.devices.push_back(device);
      }
    } else {
      return Error(CL_INVALID_PROPERTY, "a property is unknown, repeated or invalid");
    }
  }
  request.list_length = next - list;
  if (!request.descriptor) {
    if (request.devices.empty()) return request;
    return Error(CL_INVALID_PROPERTY, "a list of devices needs a handle to import");
  }
  if (request.devices.empty())
    request.devices.assign(context.devices().begin(), context.devices().end());
  if (ImportableTypes(request.devices).empty()) {
    return Error(CL_INVALID_DEVICE, "a device cannot import a dma-buf");
  }
  return request;
}

// With a layout, it is an image.
core::Memory::Result Import(core::Context& context, const core::MemoryOptions& options,
                            uint64_t size_bytes, const core::ImageLayout* layout) {
  ASSIGN_OR_RETURN(const Request request, ReadRequest(context, options.properties.data()));
  core::Aliases aliases(context.devices().size());
  for (const core::Device* device : request.devices) {
    const auto memory = device->hal().ImportDmaBuffer(*request.descriptor, layout != nullptr);
    if (!memory.ok()) {
      const bool is_unsuitable = absl::IsInvalidArgument(memory.status());
      return core::WithErrorCode(
          memory.status(), is_unsuitable ? CL_INVALID_PROPERTY : CL_MEM_OBJECT_ALLOCATION_FAILURE);
    }
    if (size_bytes > (*memory)->size_bytes()) {
      return Error(layout ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE,
                   "the object is larger than the dma-buf");
    }
    aliases[context.IndexOf(*device)] = *memory;
  }
  std::shared_ptr memory = core::Memory::CreateAlias(context, options, aliases, {0, size_bytes});
  if (layout) {
    ASSIGN_OR_RETURN(memory, core::Memory::ImportImage(options, *layout, memory));
  }
  close(*request.descriptor);
  return memory;
}

template <cl_command_type kType, core::Handover kHandover>
absl::Status EnqueueHandover(cl_command_queue queue_handle, cl_uint count, const cl_mem* handles,
                             cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  if ((count == 0) != (handles == nullptr)) {
    return Error(CL_INVALID_VALUE, "the list of objects does not match its count");
  }
  std::vector<core::Memory*> objects;
  for (cl_mem handle : std::span(handles, count)) {
    LOOK_UP(memory, handle);
    if (!IsImport(memory.properties())) {
      return Error(CL_INVALID_MEM_OBJECT, "an object was not imported");
    }
    ASSIGN_OR_RETURN(const Request request,
                     ReadRequest(memory.context(), memory.properties().data()));
    if (&memory.context() != &queue.context() || !request.Includes(&queue.device())) {
      return Error(CL_INVALID_COMMAND_QUEUE, "an object was not imported for the queue's device");
    }
    objects.push_back(&memory);
  }
  return Enqueue(queue, kType, core::HandoverWork(kHandover, objects),
                 {wait_count, wait_list, event});
}

}  // namespace

std::vector<cl_external_memory_handle_type_khr> ImportableTypes(
    std::span<core::Device* const> devices) {
  const auto imports = [](const core::Device* device) {
    return device->info().imports_dma_buffers;
  };
  if (devices.empty() || !std::all_of(devices.begin(), devices.end(), imports)) return {};
  return {CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR};
}

absl::StatusOr<std::vector<cl_mem_properties>> CopyMemoryProperties(const core::Context& context,
                                                                    const cl_mem_properties* list) {
  if (!list) return std::vector<cl_mem_properties>();
  ASSIGN_OR_RETURN(const Request request, ReadRequest(context, list));
  return std::vector(list, list + request.list_length);
}

core::Memory::Result ImportBuffer(core::Context& context, const core::MemoryOptions& options,
                                  uint64_t size_bytes) {
  return Import(context, options, size_bytes, nullptr);
}

core::Memory::Result ImportImage(core::Context& context, const core::MemoryOptions& options,
                                 const core::ImageLayout& layout) {
  return Import(context, options, layout.slice_pitch_bytes * layout.extent[2], &layout);
}

void* FindExternalMemoryFunction(std::string_view name) {
  using enum core::Handover;
  if (name == "clEnqueueAcquireExternalMemObjectsKHR") {
    return reinterpret_cast<void*>(
        kEntry<"clEnqueueAcquireExternalMemObjectsKHR",
               EnqueueHandover<CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, kAcquire>>);
  }
  if (name == "clEnqueueReleaseExternalMemObjectsKHR") {
    return reinterpret_cast<void*>(
        kEntry<"clEnqueueReleaseExternalMemObjectsKHR",
               EnqueueHandover<CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, kRelease>>);
  }
  return nullptr;
}

}  // namespace cruller::api
