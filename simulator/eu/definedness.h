// Tracks which of a thread's bytes and flag bits still hold the junk that they started with.
#pragma once

#include <array>
#include <cstdint>

#include "simulator/eu/thread.h"

namespace cruller::simulator {

struct Access;
struct Operation;

// Junk may be copied and computed with, since compilers do that in unused channels. It is a fault
// when junk decides a branch, an any or all predicate, or where a message goes. In doubt, as for a
// partly written element, a value counts as defined.
class Definedness {
 public:
  // For a thread that starts with this many bytes of payload.
  void Reset(int payload_bytes);

  // Call before the operation runs. Returns kFaulted or kNone.
  Stop Check(const Operation& op, const Thread& thread, Group& group);

 private:
  uint32_t DefinedLanes(const Operation& op, const Access& access, const Thread& thread) const;
  void Define(const Operation& op, const Access& access, const Thread& thread, uint32_t lanes,
              uint32_t defined);
  int CountDefined(int offset, int bytes) const;
  void Set(int offset, int bytes, bool defined);

  Stop FollowFlags(const isa::Instruction& in, bool writes_flag, Group& group);
  Stop CheckPredicate(const Operation& op, const Thread& thread, Group& group) const;
  Stop CheckArithmetic(const Operation& op, const Thread& thread, Group& group);
  Stop CheckMacro(const Operation& op, Group& group);
  Stop CheckSend(const Operation& op, const Thread& thread, Group& group);

  std::array<bool, sizeof(Thread)> bytes_;  // By offset in the Thread. Not for the flags.
  std::array<uint32_t, 2> flags_;
  std::array<bool, 2> flag_is_unread_;  // By flag register: nothing has waited for its last write.
  std::array<int, isa::Operand::kNoMme> mme_owners_;  // The general register that each extends.
};

}  // namespace cruller::simulator
