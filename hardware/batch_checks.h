// What a driver and a render node that checks accesses tell each other about a batch. The node
// learns only addresses and reports only numbers: the driver has the names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/checks/written_bytes.h"

namespace cruller::hardware {

struct Bound {
  uint64_t start = 0;
  uint64_t size_bytes = 0;

  bool Contains(uint64_t address, uint64_t bytes) const {
    const uint64_t offset = address - start;
    return offset < size_bytes && bytes <= size_bytes - offset;
  }
};

struct GlobalBound : Bound {
  bool may_read = true;
  bool may_write = true;
  bool is_output = false;                 // The kernel has code that writes it, and so may race.
  std::shared_ptr<WrittenBytes> written;  // Null if all of it counts as written.
  uint64_t written_start = 0;             // The address of that record's first byte.
};

struct MappedBound : Bound {
  bool for_writing = false;
};

// The bytes that a walker's threads may reach, which page tables are too coarse to say.
struct WalkerBounds {
  std::vector<GlobalBound> global;  // Addresses of 48 bits.
  std::vector<MappedBound> mapped;  // By the host.
  std::vector<Bound> local;
  Bound first_private;  // Channel 0's, in its thread's scratch. Each other channel's follows.

  // Each access in the code is one work-item's, and each fence in its source is a message. That
  // allows the checks of races, of permissions and of undefined values.
  bool is_thorough = false;
  Bound variable_notes;  // These have no memory, and a read of one gives an undefined value.
};

struct ThreadPlace {
  std::array<uint32_t, 3> group = {};
  uint32_t channel_in_group = 0;   // Counted through the group's threads.
  uint32_t code_offset_bytes = 0;  // From the kernel's start.
};

struct BadAccess {
  enum class Fault : uint8_t {
    kStray,
    kMisaligned,
    kForbidden,
    kMapped,
    kRace,
    // With these, the access is the read that gave a value that was never written.
    kUndefinedData,
    kUndefinedAddress,
    kUndefinedBranch,
    // These are of asynchronous copies, and have no access.
    kDifferentCall,
    kUnknownEvent,
    kUnwaitedCopy,
  };
  enum class Memory : uint8_t { kGlobal, kLocal, kPrivate, kImage };

  Fault fault = Fault::kStray;
  Memory memory = Memory::kGlobal;
  bool write = false;
  uint32_t size_bytes = 0;  // Of a misaligned one: the alignment that it lacks.
  int64_t address = 0;      // In private memory, from the start of the channel's.
  uint32_t surface = 0;     // Of an image: its index in the binding table.
  std::array<int32_t, 3> texel = {};
  ThreadPlace other;  // Of a race, the earlier access; of a different call, the group's first.
  bool other_writes = false;
};

struct ThreadFault {
  ThreadPlace place;
  bool misses_barrier = false;  // The place's offset is then that of the barrier.
  std::optional<BadAccess> access;
};

// The sums over all executions of one instruction.
struct InstructionCost {
  uint32_t code_offset_bytes = 0;
  uint64_t issue_cycles = 0;
  uint64_t cache_lines = 0;
  uint64_t spill_bytes = 0;
  uint64_t lanes = 0;
  uint64_t idle_lanes = 0;
};

struct WalkerChecks {
  // From the driver. A walker with no bounds may reach all of its objects.
  std::optional<WalkerBounds> bounds;
  bool goes_on_after_findings = false;
  bool wants_costs = false;

  // From the node.
  std::vector<ThreadFault> findings;
  std::vector<InstructionCost> costs;
};

// What comes from the node is to be read once the batch has ended.
struct BatchChecks {
  std::vector<WalkerChecks> walkers;  // In the batch's order.

  std::string fault;                      // Empty unless the batch faulted.
  std::optional<size_t> faulting_walker;  // Its place in the batch.
  std::optional<ThreadFault> thread_fault;
};

}  // namespace cruller::hardware
