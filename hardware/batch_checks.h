// What a driver and a render node that checks accesses tell each other about a batch. The node
// learns only addresses and reports only numbers: the driver has the names.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cruller::hardware {

struct Bound {
  uint64_t start = 0;
  uint64_t size_bytes = 0;

  bool Contains(uint64_t address, uint64_t bytes) const {
    const uint64_t offset = address - start;
    return offset < size_bytes && bytes <= size_bytes - offset;
  }
};

// The bytes that a walker's threads may reach, which page tables are too coarse to say.
struct WalkerBounds {
  std::vector<Bound> global;  // Addresses of 48 bits.
  std::vector<Bound> local;
  Bound first_private;  // Channel 0's, in its thread's scratch. Each other channel's follows.
};

// An access that is out of bounds or misaligned.
struct BadAccess {
  enum class Memory : uint8_t { kGlobal, kLocal, kPrivate, kImage };

  Memory memory = Memory::kGlobal;
  bool write = false;
  uint32_t size_bytes = 0;
  uint32_t missed_alignment_bytes = 0;  // 0 if it is out of bounds.
  int64_t address = 0;                  // In private memory, from the start of the channel's.
  uint32_t surface = 0;                 // Of an image: its index in the binding table.
  std::array<int32_t, 3> texel = {};
};

struct ThreadFault {
  std::array<uint32_t, 3> group = {};
  uint32_t channel_in_group = 0;   // Counted through the group's threads.
  uint32_t code_offset_bytes = 0;  // From the kernel's start.
  bool misses_barrier = false;     // The offset is then that of the barrier.
  std::optional<BadAccess> access;
};

struct BatchChecks {
  // From the driver, in the batch's order. A walker with no bounds may reach all of its objects.
  std::vector<std::optional<WalkerBounds>> walkers;

  // From the node, to be read once the batch has ended.
  std::string fault;                      // Empty unless the batch faulted.
  std::optional<size_t> faulting_walker;  // Its place in the batch.
  std::optional<ThreadFault> thread_fault;
};

}  // namespace cruller::hardware
