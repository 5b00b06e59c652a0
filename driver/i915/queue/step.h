// What a queue remembers of its work until the GPU has done it, so that it can be cut into batches
// as late as possible, and be submitted again if it was lost behind a hang.
#pragma once

#include <atomic>
#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "driver/hal/argument_block.h"
#include "driver/hal/queue.h"
#include "driver/hal/recorded_dispatch.h"
#include "driver/i915/queue/pace.h"

namespace cruller::i915 {

// A place in a queue. Both numbers rise along it.
struct Position {
  hal::CommandId command = 0;  // 0 before the first `BeginCommand`, where each step is on its own.
  uint64_t serial = 0;
  auto operator<=>(const Position&) const = default;
};

class Timestamp final : public hal::Timestamp {
 public:
  absl::StatusOr<uint64_t> Nanoseconds() override;
  void Set(uint64_t nanoseconds) { nanoseconds_ = nanoseconds; }

 private:
  std::atomic<uint64_t> nanoseconds_ = 0;
};

// Groups are numbered along x, then y, then z, and each axis has 32 bits.
using GroupIndex = unsigned __int128;

GroupIndex CountGroups(const hal::Launch& box);
// The largest box of at most `most` groups that starts at group `first` of `box`, and whose groups
// have consecutive numbers.
hal::Launch Slice(const hal::Launch& box, GroupIndex first, uint64_t most);

struct Section;

// A box of one dispatch's groups, a section of a recording, or only a point in time.
struct Step {
  absl::InlinedVector<hal::CommandId, 2> prerequisites;  // In the first step of a command.
  std::optional<hal::RecordedDispatch> dispatch;
  hal::Launch box = {.group_count = {1, 1, 1}};
  Workload workload;
  std::shared_ptr<Section> section;
  std::shared_ptr<Timestamp> timestamp;

  GroupIndex submitted_groups = 0;
  GroupIndex finished_groups = 0;
  int times_dropped = 0;  // By Linux, before it started and through no fault of ours.
  absl::Status failure;
};

// A step never moves, and passing it from one map to another allocates nothing.
using Steps = std::map<Position, Step>;

}  // namespace cruller::i915
