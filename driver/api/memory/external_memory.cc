#include "driver/api/memory/external_memory.h"

#include <CL/cl_ext_cruller.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/queue/enqueue.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"
#include "support/text.h"

namespace cruller::api {
namespace {

constexpr uint64_t kOffsetAlignmentBytes = 16;

// What a list of properties says.
struct Request {
  std::optional<int> descriptor;
  std::vector<core::Device*> devices;
  std::optional<uint64_t> offset_bytes, modifier, has_device_address;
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
    } else if (name == CL_MEM_DMA_BUF_OFFSET_CRULLER && !request.offset_bytes) {
      request.offset_bytes = *next++;
    } else if (name == CL_MEM_DMA_BUF_MODIFIER_CRULLER && !request.modifier) {
      request.modifier = *next++;
    } else if (name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && !request.has_device_address &&
               *next <= CL_TRUE) {
      request.has_device_address = *next++;
    } else {
      return Error(CL_INVALID_PROPERTY,
                   FormatText("property 0x%04X is unknown, repeated or invalid", name));
    }
  }
  request.list_length = next - list;
  if (!request.descriptor) {
    if (request.devices.empty() && !request.offset_bytes && !request.modifier) return request;
    return Error(CL_INVALID_PROPERTY,
                 "a list of devices, an offset or a modifier needs a handle to import");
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
  const uint64_t offset_bytes = request.offset_bytes.value_or(0);
  if (request.modifier.value_or(0) != 0 &&
      !(layout && layout->geometry == program::Geometry::k2d)) {
    return Error(CL_INVALID_PROPERTY, "only a 2D image can be tiled");
  }
  if (offset_bytes % kOffsetAlignmentBytes != 0)
    return Error(CL_INVALID_PROPERTY, "the offset is not a multiple of 16");
  core::Aliases aliases(context.devices().size());
  for (const core::Device* device : request.devices) {
    const auto memory =
        device->hal().ImportDmaBuffer(*request.descriptor, layout && !request.modifier);
    if (!memory.ok()) {
      const bool is_unsuitable = absl::IsInvalidArgument(memory.status());
      return core::WithErrorCode(
          memory.status(), is_unsuitable ? CL_INVALID_PROPERTY : CL_MEM_OBJECT_ALLOCATION_FAILURE);
    }
    if (SaturatingAdd(offset_bytes, size_bytes) > (*memory)->size_bytes()) {
      return Error(layout ? CL_INVALID_IMAGE_SIZE : CL_INVALID_BUFFER_SIZE,
                   "the object is larger than the dma-buf");
    }
    aliases[context.IndexOf(*device)] = *memory;
  }
  std::shared_ptr memory = core::Memory::CreateAlias(context, options, aliases,
                                                     {offset_bytes, offset_bytes + size_bytes});
  if (layout) {
    core::ImageLayout modified = *layout;
    modified.modifier = hal::Modifier(request.modifier.value_or(0));
    const core::Memory::Result image = core::Memory::ImportImage(options, modified, memory);
    if (absl::IsUnimplemented(image.status()))
      return core::WithErrorCode(image.status(), CL_INVALID_PROPERTY);
    ASSIGN_OR_RETURN(memory, image);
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
    if (!IsImport(memory.context(), memory.properties())) {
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

bool IsImport(const core::Context& context, std::span<const cl_mem_properties> properties) {
  return !properties.empty() && ReadRequest(context, properties.data())->descriptor;
}

bool HasDeviceAddress(const core::Context& context, std::span<const cl_mem_properties> properties) {
  return !properties.empty() &&
         ReadRequest(context, properties.data())->has_device_address == CL_TRUE;
}

core::Memory::Result ImportBuffer(core::Context& context, const core::MemoryOptions& options,
                                  uint64_t size_bytes) {
  return Import(context, options, size_bytes, nullptr);
}

core::Memory::Result ImportImage(core::Context& context, const core::MemoryOptions& options,
                                 const core::ImageLayout& layout) {
  return Import(context, options, layout.size_bytes(), &layout);
}

void AddExternalMemoryEntries(Entries& table) {
  using enum core::Handover;
  SET_EXTENSION(table, clEnqueueAcquireExternalMemObjectsKHR,
                EnqueueHandover<CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, kAcquire>);
  SET_EXTENSION(table, clEnqueueReleaseExternalMemObjectsKHR,
                EnqueueHandover<CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, kRelease>);
}

}  // namespace cruller::api
