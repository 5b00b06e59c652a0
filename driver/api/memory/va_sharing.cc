#include "driver/api/memory/va_sharing.h"

#include <algorithm>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/memory.h"
#include "driver/api/platform.h"
#include "driver/api/properties.h"
#include "driver/api/queue/enqueue.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Handover;

core::Device* DeviceOf(const interop::VaDisplay& display, std::span<core::Device* const> devices) {
  const auto found = std::ranges::find_if(
      devices, [&](const core::Device* each) { return display.IsOn(each->hal()); });
  return found == devices.end() ? nullptr : *found;
}

absl::Status CheckAccess(cl_mem_flags flags) {
  if (flags == CL_MEM_READ_WRITE || flags == CL_MEM_READ_ONLY || flags == CL_MEM_WRITE_ONLY)
    return absl::OkStatus();
  return Error(CL_INVALID_VALUE, "the flags are not just one kind of access by kernels");
}

// Only the display's own GPU can share with it, so both sets are that one device.
absl::Status GetDeviceIds(cl_platform_id platform, cl_va_api_device_source_intel source,
                          void* adapter, cl_va_api_device_set_intel set, cl_uint capacity,
                          cl_device_id* handles, cl_uint* count) {
  if (platform != PlatformHandle())
    return Error(CL_INVALID_PLATFORM, "the platform is not Cruller's");
  if (source != CL_VA_API_DISPLAY_INTEL ||
      (set != CL_PREFERRED_DEVICES_FOR_VA_API_INTEL && set != CL_ALL_DEVICES_FOR_VA_API_INTEL)) {
    return Error(CL_INVALID_VALUE, "the type of adapter or the set of devices is unknown");
  }
  if (handles ? capacity == 0 : !count)
    return Error(CL_INVALID_VALUE, "there is nowhere to put the result");
  if (count) *count = 0;
  ASSIGN_OR_RETURN(const std::vector<core::Device*> devices, DevicesOfType(CL_DEVICE_TYPE_GPU));
  const auto display = OpenVaDisplay(adapter, devices);
  if (!display.ok()) return Error(CL_DEVICE_NOT_FOUND, display.status().message());
  if (handles) *handles = HandleOf<cl_device_id>(DeviceOf(**display, devices));
  if (count) *count = 1;
  return absl::OkStatus();
}

absl::Status GetSupportedFormats(cl_context handle, cl_mem_flags flags, cl_mem_object_type type,
                                 cl_uint plane, cl_uint capacity, VAImageFormat* formats,
                                 cl_uint* count) {
  LOOK_UP(context, handle);
  RETURN_IF_ERROR(CheckAccess(flags == CL_MEM_KERNEL_READ_AND_WRITE ? CL_MEM_READ_WRITE : flags));
  if (type != CL_MEM_OBJECT_IMAGE2D || (formats && capacity == 0))
    return Error(CL_INVALID_VALUE, "the type is not a 2D image, or the list has no room");
  const std::vector<VAImageFormat> all = interop::FormatsWithPlane(plane);
  if (formats) std::copy_n(all.begin(), std::min<size_t>(capacity, all.size()), formats);
  if (count) *count = all.size();
  return absl::OkStatus();
}

absl::Status WithCodeOfImport(const absl::Status& status) {
  return core::WithErrorCode(status,
                             absl::IsNotFound(status)        ? CL_INVALID_VA_API_MEDIA_SURFACE_INTEL
                             : absl::IsOutOfRange(status)    ? CL_INVALID_VALUE
                             : absl::IsUnimplemented(status) ? CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
                                                             : CL_OUT_OF_RESOURCES);
}

core::Memory::Result ImportPlane(core::Context& context, cl_mem_flags flags, VASurfaceID surface,
                                 cl_uint plane) {
  const core::Device& device = *DeviceOf(*context.va_display(), context.devices());
  ASSIGN_OR_RETURN(const hal::ImageDescription view,
                   context.va_display()->ImportPlane(device.hal(), surface, plane));
  const uint64_t pitch_bytes = view.view_row_pitch_bytes, start_bytes = view.view.offset_bytes;
  const core::ImageLayout layout = {
      view.geometry, view.format,       view.extent, pitch_bytes, pitch_bytes * view.extent[1],
      pitch_bytes,   view.view_modifier};
  core::Aliases aliases(context.devices().size());
  aliases[context.IndexOf(device)] = view.view.memory;
  return core::Memory::ImportImage(
      {flags}, layout,
      core::Memory::CreateAlias(context, {flags}, aliases,
                                {start_bytes, start_bytes + layout.size_bytes()}));
}

absl::StatusOr<cl_mem> CreateFromSurface(cl_context handle, cl_mem_flags flags,
                                         VASurfaceID* surface, cl_uint plane) {
  LOOK_UP(context, handle);
  if (!context.va_display())
    return Error(CL_INVALID_CONTEXT, "the context was not created with a VA-API display");
  RETURN_IF_ERROR(CheckAccess(flags));
  if (!surface)
    return Error(CL_INVALID_VA_API_MEDIA_SURFACE_INTEL, "the surface's pointer is null");
  const core::Memory::Result image = ImportPlane(context, flags, *surface, plane);
  if (!image.ok()) return PublishMemory(context, WithCodeOfImport(image.status()));
  (*image)->media_plane().emplace(surface, *surface, plane);
  return Publish<cl_mem>(*image);
}

// Unless the application has said that it orders the two APIs itself, an acquisition waits for the
// surface's decoder, and a release waits for the queue so that an encoder may follow at once.
template <Handover kHandover>
absl::Status EnqueueHandover(cl_command_queue queue_handle, cl_uint count, const cl_mem* handles,
                             cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  constexpr bool kAcquires = kHandover == Handover::kAcquire;
  LOOK_UP(queue, queue_handle);
  const core::Context& context = queue.context();
  if (!context.va_display())
    return Error(CL_INVALID_CONTEXT, "the context was not created with a VA-API display");
  if ((count == 0) != (handles == nullptr))
    return Error(CL_INVALID_VALUE, "the list of objects does not match its count");
  const bool orders = FindProperty(context.properties(), CL_CONTEXT_INTEROP_USER_SYNC) != CL_TRUE;

  std::vector<core::Memory*> images;
  images.reserve(count);
  absl::Cleanup undo = [&] {
    for (core::Memory* image : images) image->media_plane()->is_acquired = !kAcquires;
  };
  for (cl_mem handle : std::span(handles, count)) {
    ASSIGN_OR_RETURN(core::Memory* const image, MemoryFor(queue, handle));
    if (!image->media_plane())
      return Error(CL_INVALID_MEM_OBJECT, "an object is not of a VA-API surface");
    if (image->media_plane()->is_acquired.exchange(kAcquires) == kAcquires) {
      return kAcquires ? Error(CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL,
                               "an image has been acquired already")
                       : Error(CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL,
                               "an image has not been acquired");
    }
    images.push_back(image);
    if (kAcquires && orders)
      RETURN_IF_ERROR(context.va_display()->Await(image->media_plane()->surface));
  }
  RETURN_IF_ERROR(ReadWaitList(queue, {wait_count, wait_list}).status());
  std::move(undo).Cancel();
  if (!kAcquires && orders && !queue.is_in_order())
    RETURN_IF_ERROR(Enqueue(queue, CL_COMMAND_BARRIER, nullptr, {}));
  return Enqueue(queue,
                 kAcquires ? CL_COMMAND_ACQUIRE_VA_API_MEDIA_SURFACES_INTEL
                           : CL_COMMAND_RELEASE_VA_API_MEDIA_SURFACES_INTEL,
                 core::HandoverWork(kHandover, images), {wait_count, wait_list, event},
                 /*blocking=*/!kAcquires && orders);
}

}  // namespace

absl::StatusOr<std::shared_ptr<interop::VaDisplay>> OpenVaDisplay(
    VADisplay display, std::span<core::Device* const> devices) {
  auto opened = interop::VaDisplay::Open(display);
  if (!opened.ok())
    return core::WithErrorCode(opened.status(), CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL);
  if (DeviceOf(**opened, devices)) return opened;
  return Error(CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL, "the VA-API display is on another GPU");
}

void AddVaSharingEntries(Entries& table) {
  SET_EXTENSION(table, clGetDeviceIDsFromVA_APIMediaAdapterINTEL, GetDeviceIds);
  SET_EXTENSION(table, clGetSupportedVA_APIMediaSurfaceFormatsINTEL, GetSupportedFormats);
  SET_EXTENSION(table, clCreateFromVA_APIMediaSurfaceINTEL, CreateFromSurface);
  SET_EXTENSION(table, clEnqueueAcquireVA_APIMediaSurfacesINTEL,
                EnqueueHandover<Handover::kAcquire>);
  SET_EXTENSION(table, clEnqueueReleaseVA_APIMediaSurfacesINTEL,
                EnqueueHandover<Handover::kRelease>);
}

}  // namespace cruller::api
