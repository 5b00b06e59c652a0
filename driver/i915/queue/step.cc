// Cuts boxes of groups.
#include "driver/i915/queue/step.h"

#include <algorithm>
#include <cstddef>

namespace cruller::i915 {

absl::StatusOr<uint64_t> Timestamp::Nanoseconds() {
  const uint64_t nanoseconds = nanoseconds_;
  if (nanoseconds == 0) return absl::UnavailableError("the GPU gave no time");
  return nanoseconds;
}

GroupIndex CountGroups(const hal::Launch& box) {
  return GroupIndex{box.group_count[0]} * box.group_count[1] * box.group_count[2];
}

hal::Launch Slice(const hal::Launch& box, GroupIndex first, uint64_t most) {
  if (first == 0 && CountGroups(box) <= most) return box;
  hal::Launch slice = box;
  for (size_t axis = 0; axis < box.group_count.size(); ++axis) {
    const uint32_t extent = box.group_count[axis];
    const uint32_t start = first % extent;
    first /= extent;
    slice.group_offset[axis] += start;
    slice.group_count[axis] = std::min<uint64_t>(extent - start, most);
    // Only whole rows can be stacked, and only whole planes.
    most = slice.group_count[axis] == extent ? most / extent : 1;
  }
  return slice;
}

}  // namespace cruller::i915
