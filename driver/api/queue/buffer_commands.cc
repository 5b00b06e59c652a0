// Entry points that read, write, copy, fill and map buffers.
#include "driver/api/entries.h"
#include "driver/api/handles.h"
#include "driver/api/memory/bounds.h"
#include "driver/api/queue/enqueue.h"
#include "driver/api/queue/recordable.h"
#include "driver/core/memory/memory_work.h"
#include "support/status.h"

namespace cruller::api {
namespace {

using core::Direction;
using core::Memory;
using core::Position;

absl::StatusOr<blit::Region> ReadRegion(const size_t* region) {
  if (!region || region[0] == 0 || region[1] == 0 || region[2] == 0)
    return Error(CL_INVALID_VALUE, "the region is null or empty");
  return blit::Region{region[0], region[1], region[2]};
}

absl::StatusOr<Position> ReadRectangle(const size_t* origin, const blit::Region& region,
                                       size_t row_pitch_bytes, size_t slice_pitch_bytes) {
  if (!origin) return Error(CL_INVALID_VALUE, "an origin is null");
  ASSIGN_OR_RETURN(const Position position,
                   ResolvePitches({origin[0], origin[1], origin[2]}, region, row_pitch_bytes,
                                  slice_pitch_bytes));
  if (slice_pitch_bytes % position.row_pitch_bytes != 0)
    return Error(CL_INVALID_VALUE, "the slice pitch is not a multiple of the row pitch");
  return position;
}

// `Pointer` is void* for a read, and const void* for a write.
template <cl_command_type kType, Direction kDirection, typename Pointer>
absl::Status EnqueueRange(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                          size_t offset_bytes, size_t size_bytes, Pointer pointer,
                          cl_uint wait_count, const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(Memory* const buffer, BufferFor(queue, handle));
  const Position position = {{offset_bytes}};
  const blit::Region region = {size_bytes};
  RETURN_IF_ERROR(CheckInBuffer(*buffer, position, region));
  ASSIGN_OR_RETURN(const core::HostBox host, LocateOnHost(pointer, {}, region));
  return EnqueueTransfer(queue, kType, kDirection, *buffer, position, host, region,
                         {wait_count, wait_list, event}, blocking);
}

template <cl_command_type kType, Direction kDirection, typename Pointer>
absl::Status EnqueueRectangle(cl_command_queue queue_handle, cl_mem handle, cl_bool blocking,
                              const size_t* buffer_origin, const size_t* host_origin,
                              const size_t* size, size_t buffer_row_pitch,
                              size_t buffer_slice_pitch, size_t host_row_pitch,
                              size_t host_slice_pitch, Pointer pointer, cl_uint wait_count,
                              const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(Memory* const buffer, BufferFor(queue, handle));
  ASSIGN_OR_RETURN(const blit::Region region, ReadRegion(size));
  ASSIGN_OR_RETURN(const Position in_buffer,
                   ReadRectangle(buffer_origin, region, buffer_row_pitch, buffer_slice_pitch));
  RETURN_IF_ERROR(CheckInBuffer(*buffer, in_buffer, region));
  ASSIGN_OR_RETURN(const Position on_host,
                   ReadRectangle(host_origin, region, host_row_pitch, host_slice_pitch));
  ASSIGN_OR_RETURN(const core::HostBox host, LocateOnHost(pointer, on_host, region));
  return EnqueueTransfer(queue, kType, kDirection, *buffer, in_buffer, host, region,
                         {wait_count, wait_list, event}, blocking);
}

WorkOrError CheckedCopy(Memory& source, const Position& from, Memory& destination,
                        const Position& to, const blit::Region& region) {
  RETURN_IF_ERROR(CheckInBuffer(source, from, region));
  RETURN_IF_ERROR(CheckInBuffer(destination, to, region));
  if (region.width_bytes == 0) return nullptr;
  RETURN_IF_ERROR(CheckNoOverlap(source, from, destination, to, region));
  return core::CopyWork(source, from, destination, to, region);
}

WorkOrError CopyBuffer(core::Queue& queue, cl_mem source_handle, cl_mem destination_handle,
                       size_t from_bytes, size_t to_bytes, size_t size_bytes) {
  ASSIGN_OR_RETURN(Memory* const source, BufferFor(queue, source_handle));
  ASSIGN_OR_RETURN(Memory* const destination, BufferFor(queue, destination_handle));
  return CheckedCopy(*source, {{from_bytes}}, *destination, {{to_bytes}}, {size_bytes});
}

WorkOrError CopyBufferRect(core::Queue& queue, cl_mem source_handle, cl_mem destination_handle,
                           const size_t* source_origin, const size_t* destination_origin,
                           const size_t* size, size_t source_row_pitch, size_t source_slice_pitch,
                           size_t destination_row_pitch, size_t destination_slice_pitch) {
  ASSIGN_OR_RETURN(Memory* const source, BufferFor(queue, source_handle));
  ASSIGN_OR_RETURN(Memory* const destination, BufferFor(queue, destination_handle));
  ASSIGN_OR_RETURN(const blit::Region region, ReadRegion(size));
  ASSIGN_OR_RETURN(const Position from,
                   ReadRectangle(source_origin, region, source_row_pitch, source_slice_pitch));
  ASSIGN_OR_RETURN(
      const Position to,
      ReadRectangle(destination_origin, region, destination_row_pitch, destination_slice_pitch));
  if (source == destination && from.row_pitch_bytes != to.row_pitch_bytes &&
      from.slice_pitch_bytes != to.slice_pitch_bytes) {
    return Error(CL_INVALID_VALUE, "within one buffer, the source and destination pitches differ");
  }
  return CheckedCopy(*source, from, *destination, to, region);
}

WorkOrError FillBuffer(core::Queue& queue, cl_mem handle, const void* pattern, size_t pattern_bytes,
                       size_t offset_bytes, size_t size_bytes) {
  ASSIGN_OR_RETURN(Memory* const buffer, BufferFor(queue, handle));
  RETURN_IF_ERROR(CheckInBuffer(*buffer, {{offset_bytes}}, {size_bytes}));
  return FillWork(*buffer, {offset_bytes, offset_bytes + size_bytes}, pattern, pattern_bytes);
}

absl::StatusOr<void*> EnqueueMapBuffer(cl_command_queue queue_handle, cl_mem handle,
                                       cl_bool blocking, cl_map_flags flags, size_t offset_bytes,
                                       size_t size_bytes, cl_uint wait_count,
                                       const cl_event* wait_list, cl_event* event) {
  LOOK_UP(queue, queue_handle);
  ASSIGN_OR_RETURN(Memory* const buffer, BufferFor(queue, handle));
  if (size_bytes == 0) return Error(CL_INVALID_VALUE, "the size is 0");
  RETURN_IF_ERROR(CheckInBuffer(*buffer, {{offset_bytes}}, {size_bytes}));
  ASSIGN_OR_RETURN(const core::HostBox host,
                   EnqueueMap(queue, CL_COMMAND_MAP_BUFFER, *buffer, flags, {{offset_bytes}},
                              {size_bytes}, {wait_count, wait_list, event}, blocking));
  return host.start;
}

}  // namespace

void AddBufferCommandEntries(Entries& table) {
  using enum Direction;
  SET_ENTRY(table, clEnqueueReadBuffer, EnqueueRange<CL_COMMAND_READ_BUFFER, kToHost, void*>);
  SET_ENTRY(table, clEnqueueWriteBuffer,
            EnqueueRange<CL_COMMAND_WRITE_BUFFER, kToDevice, const void*>);
  SET_ENTRY(table, clEnqueueReadBufferRect,
            EnqueueRectangle<CL_COMMAND_READ_BUFFER_RECT, kToHost, void*>);
  SET_ENTRY(table, clEnqueueWriteBufferRect,
            EnqueueRectangle<CL_COMMAND_WRITE_BUFFER_RECT, kToDevice, const void*>);
  SET_RECORDABLE(table, CopyBuffer, CL_COMMAND_COPY_BUFFER, CopyBuffer);
  SET_RECORDABLE(table, CopyBufferRect, CL_COMMAND_COPY_BUFFER_RECT, CopyBufferRect);
  SET_RECORDABLE(table, FillBuffer, CL_COMMAND_FILL_BUFFER, FillBuffer);
  SET_ENTRY(table, clEnqueueMapBuffer, EnqueueMapBuffer);
}

}  // namespace cruller::api
