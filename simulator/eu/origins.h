// Follows values that a program never wrote through a thread's registers, byte by byte.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "simulator/checks/undefined.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

struct Operation;

// Such values come only from memory, so until a thread has loaded one this costs nothing. Where a
// result may not depend on an undefined operand, it counts as defined.
class Origins {
 public:
  void Reset();

  // Call before the operation runs. Returns kFaulted or kNone.
  Stop Follow(const Operation& op, const Thread& thread, Group& group) {
    return has_any_ ? FollowSlowly(op, thread, group) : Stop::kNone;
  }

  // Those of some of the thread's registers, as a message reads and writes them.
  std::span<std::byte> Of(std::span<const std::byte> registers, const Thread& thread);
  void NoteResponse(std::span<const std::byte> origins);

 private:
  Stop FollowSlowly(const Operation& op, const Thread& thread, Group& group);
  void FollowArithmetic(const Operation& op, const Thread& thread);
  Origin& OfFlag(const isa::Instruction& in, int lane);

  bool has_any_ = false;
  std::array<Origin, sizeof(Thread)> bytes_ = {};  // By offset in the Thread. Not for the flags.
  std::array<Origin, 64> flags_ = {};
};

}  // namespace cruller::simulator
