// Times one thread as if it had an EU to itself: each instruction waits for its operands, and
// nothing hides the wait. The result is the thread's critical path.
#pragma once

#include <array>
#include <cstdint>

#include "hardware/isa/cost.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

struct Operation;

// For each of `isa::kMemoryLatencies`.
using PathCycles = std::array<uint64_t, isa::kMemoryLatencies.size()>;

class Scoreboard {
 public:
  // Comes before the operation runs, since that may change where its operands are.
  void Issue(const Operation& op, const Thread& thread, const isa::InstructionSet& set);
  const PathCycles& now() const { return now_; }

 private:
  static constexpr int kFirstFlag = isa::kRegisterCount;
  static constexpr int kOthers = kFirstFlag + 4;  // The address register and the accumulators.

  PathCycles now_ = {};
  std::array<PathCycles, kOthers + 1> ready_ = {};
};

}  // namespace cruller::simulator
