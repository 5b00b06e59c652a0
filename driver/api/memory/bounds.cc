#include "driver/api/memory/bounds.h"

#include "driver/core/error.h"

namespace cruller::api {
namespace {

using core::Error;
using core::Position;

uint64_t OffsetOf(const Position& position, uint64_t x_bytes, uint64_t y, uint64_t z) {
  return SaturatingAdd(SaturatingAdd(position.origin[0], x_bytes),
                       SaturatingAdd(SaturatingMultiply(y, position.row_pitch_bytes),
                                     SaturatingMultiply(z, position.slice_pitch_bytes)));
}

uint64_t EndOf(const Position& position, const blit::Region& region) {
  return OffsetOf(position, region.width_bytes, region.rows - 1, region.slices - 1);
}

bool LinearBoxesOverlap(const Position& a, const Position& b, const blit::Region& region) {
  if (EndOf(a, region) <= b.origin[0] || EndOf(b, region) <= a.origin[0]) return false;
  // Each box's rows are in ascending order, so merge the two lists.
  const uint64_t rows = region.rows * region.slices;
  for (uint64_t i = 0, j = 0; i < rows && j < rows;) {
    const uint64_t in_a = OffsetOf(a, 0, i % region.rows, i / region.rows);
    const uint64_t in_b = OffsetOf(b, 0, j % region.rows, j / region.rows);
    if (in_a < in_b + region.width_bytes && in_b < in_a + region.width_bytes) return true;
    ++(in_a < in_b ? i : j);
  }
  return false;
}

}  // namespace

absl::StatusOr<Position> ResolvePitches(const hal::Size3& origin, const blit::Region& region,
                                        uint64_t row_pitch_bytes, uint64_t slice_pitch_bytes) {
  if (row_pitch_bytes == 0) row_pitch_bytes = region.width_bytes;
  const uint64_t slice_bytes = SaturatingMultiply(row_pitch_bytes, region.rows);
  if (slice_pitch_bytes == 0) slice_pitch_bytes = slice_bytes;
  if (row_pitch_bytes < region.width_bytes || slice_pitch_bytes < slice_bytes) {
    return Error(CL_INVALID_VALUE, "a pitch is too small for the region");
  }
  Position position = {{}, row_pitch_bytes, slice_pitch_bytes};
  position.origin[0] = OffsetOf(position, origin[0], origin[1], origin[2]);
  return position;
}

absl::Status CheckInBuffer(const core::Memory& buffer, const Position& position,
                           const blit::Region& region) {
  return EndOf(position, region) <= buffer.size_bytes()
             ? absl::OkStatus()
             : Error(CL_INVALID_VALUE, "the region is outside the buffer");
}

absl::StatusOr<core::HostBox> LocateOnHost(const void* pointer, const Position& position,
                                           const blit::Region& region) {
  if (!pointer || EndOf(position, region) > kAddressSpaceBytes)
    return Error(CL_INVALID_VALUE, "the host pointer is null, or its region overflows");
  return core::HostBox{static_cast<std::byte*>(const_cast<void*>(pointer)) + position.origin[0],
                       position.row_pitch_bytes, position.slice_pitch_bytes};
}

absl::Status CheckNoOverlap(const core::Memory& source, const Position& from,
                            const core::Memory& destination, const Position& to,
                            const blit::Region& region) {
  const bool overlap =
      source.SharesStorageWith(destination) &&
      LinearBoxesOverlap(source.Linearize(from), destination.Linearize(to), region);
  return overlap ? Error(CL_MEM_COPY_OVERLAP, "the source and the destination overlap")
                 : absl::OkStatus();
}

}  // namespace cruller::api
