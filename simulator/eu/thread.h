// The state of one EU thread and of its work-group, which both engines work on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "hardware/isa/instruction.h"
#include "simulator/dispatch/dispatch.h"

namespace cruller::simulator {

class Units;
class Checks;
class Definedness;
class Origins;
struct Profile;

// A thread starts with its payload in r0 and up. Its other registers, flags and accumulators hold
// junk, or what the last thread left there.
struct Thread {
  static constexpr int kGrfBytes = isa::kRegisterCount * isa::kRegisterBytes;
  // r0.5 holds the offset of the thread's scratch slot and, below it, the thread's ID.
  static constexpr int kScratchDword = 5;
  static constexpr uint32_t kThreadIdMask = 0x3FF;

  alignas(64) std::array<std::byte, kGrfBytes> grf;
  std::array<uint16_t, 16> address;      // a0
  std::array<uint32_t, 2> flags;         // f0, f1
  std::array<uint32_t, 4> control;       // cr0
  std::array<uint32_t, 4> state;         // sr0
  std::array<uint32_t, 4> notification;  // n0
  std::array<uint32_t, 5> timestamp;     // tm0; brought up to date when it is read.
  uint32_t instruction_pointer;          // ip; likewise.

  // acc0 and acc1, by element. An integer is held at full precision, and a float as its bits.
  std::array<int64_t, 32> accumulator;

  uint32_t next;    // The index in Kernel::steps() where the thread goes on; at first, the entry.
  uint32_t active;  // The channels that are at `next`.
  // For each channel that a branch has turned off, the step at which it joins in again.
  std::array<uint32_t, isa::kMaxChannels> resume;
  uint32_t waiting;  // The channels that have an entry in `resume`.

  bool at_barrier;  // It has signalled the barrier, and not yet finished its `wait`.
  uint32_t dispatch_mask;
  uint32_t index;            // In the work-group.
  uint32_t scratch_slot;     // Also the thread's ID in r0.5.
  Definedness* definedness;  // Kept by the interpreter under Strictness::kManual; else null.
  Origins* origins;          // Likewise, if the checks follow values.

  template <typename T>
  T Read(int byte_offset) const {
    T value;
    std::memcpy(&value, &grf[byte_offset], sizeof value);
    return value;
  }
  template <typename T>
  void Write(int byte_offset, T value) {
    std::memcpy(&grf[byte_offset], &value, sizeof value);
  }
};

// A running work-group. One host thread runs all its threads in turn.
struct Group {
  const Dispatch* dispatch = nullptr;
  Units* functions = nullptr;  // This host thread's data port and sampler.
  std::array<uint32_t, 3> id = {};
  std::span<std::byte> local_memory;
  std::span<Thread> threads;

  uint32_t barrier_id = 0;        // As r0.2 holds it.
  uint32_t barrier_arrivals = 0;  // Threads that have signalled the barrier since it last opened.
  uint32_t barrier_step = 0;      // Where the first of them did.

  uint64_t instructions = 0;   // Executed by the interpreter, over all this host thread's groups.
  Profile* profile = nullptr;  // Null unless forms or costs are recorded.
  Checks* checks = nullptr;    // Null unless accesses are checked.
  absl::Status fault;
  int faulting_channel = -1;    // Negative if the fault is the whole thread's.
  bool misses_barrier = false;  // The fault is a work-item's absence there.
};

// Why a thread is no longer running.
enum class Stop : uint32_t {
  kNone,     // It can go on: the result of a single instruction only.
  kEnded,    //
  kWaiting,  // At a `wait` with no notification; `next` is that `wait`.
  kYielded,  // On a back edge, to let other threads run and the dispatch be cancelled.
  kFaulted,  // Group::fault says why, and `next` where.
};

}  // namespace cruller::simulator
