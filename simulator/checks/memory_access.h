// The one interface through which a check sees what kernels do to memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "hardware/batch_checks.h"

namespace cruller::simulator {

// The work-item, and the instruction, that makes an access.
struct Actor {
  hardware::ThreadPlace place;
  uint32_t thread = 0;           // In the group.
  bool is_whole_thread = false;  // The message is not one lane's, as for a block or a scalar.
  bool is_copying = false;       // It stands for an asynchronous copy, which is no work-item's.
};

// One lane's read, write or atomic, of one element or texel.
struct MemoryAccess {
  enum class Space : uint8_t {
    kGlobal,   // `address` is a GPU address.
    kLocal,    // It is an offset in the group's local memory.
    kPrivate,  // It is an offset in the general state heap, where the lane has `own_bytes`.
    kScratch,  // It is an offset in the thread's slot. Compilers spill there.
    kBuffer,   // It is an offset in `surface`.
    kImage,    // `texel` is a position in `surface`.
  };

  // In the terms of the driver, which has no bounds for spills or for buffers with a surface.
  std::optional<hardware::BadAccess> ForDriver(hardware::BadAccess::Fault fault) const;

  Space space = Space::kGlobal;
  bool write = false;  // Also true of an atomic.
  bool atomic = false;
  bool has_memory = false;       // If not, silicon reads zeros and drops a write.
  bool changes_nothing = false;  // It writes what is there already.
  int lane = 0;

  uint64_t address = 0;  // As the kernel gave it, with the low bits that silicon ignores.
  uint32_t size_bytes = 0;
  uint32_t alignment_bytes = 1;  // What the message needs.
  hardware::Bound own_bytes;

  uint8_t surface = 0;  // The index in the binding table.
  std::array<int32_t, 3> texel = {};
  std::array<uint32_t, 3> image_size = {};
};

// What is wrong with an access: in words, and in numbers for a driver that has better words.
struct Objection {
  std::string text;
  std::optional<hardware::BadAccess> access;
};

// Each host thread has its own for a dispatch, and runs one work-group at a time.
class AccessObserver {
 public:
  virtual ~AccessObserver() = default;

  // Called before the access happens.
  virtual std::optional<Objection> Observe(const MemoryAccess& access, const Actor& actor) = 0;

  virtual void StartGroup(const std::array<uint32_t, 3>& /*id*/) {}
  virtual void Fence(uint32_t /*thread*/, bool /*is_local_too*/) {}
  virtual void OpenBarrier(bool /*has_local_fence*/) {}
};

}  // namespace cruller::simulator
