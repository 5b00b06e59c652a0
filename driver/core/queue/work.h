// What a command does, apart from when it does it.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "driver/core/memory/memory.h"
#include "driver/core/memory/poison.h"
#include "driver/core/queue/stream.h"

namespace cruller::core {

// What work does to some bytes.
struct Access {
  bool reads = false;
  bool may_write = false;
  bool replaces = false;  // If it succeeds, it has written every one of them.
};

inline constexpr Access kReads = {.reads = true};
inline constexpr Access kReplaces = {.may_write = true, .replaces = true};

class Work {
 public:
  struct Use {
    std::shared_ptr<Memory> memory;
    bool writes = false;
  };

  virtual ~Work() = default;

  // The queue makes these current before `Run`, and they live until the command is complete.
  const absl::InlinedVector<Use, 4>& uses() const { return uses_; }
  void AddUse(Memory& memory, bool writes) { uses_.push_back({Share(memory), writes}); }
  // A use of one box of it.
  void AddUse(Memory& memory, const Position& position, const blit::Region& region, Access access);

  // Says which bytes a failure of the work spoils, and whose poison fails it. The caller keeps
  // `poison` alive, as a rule by a use.
  void AddAccess(Poison& poison, const Footprint& footprint, Access access) {
    accesses_.push_back({&poison, footprint, access});
  }
  // Takes on the uses and accesses of work that runs as its next part.
  void AddPart(const Work& part);
  // The failure that spoiled something that it reads, if there is one.
  absl::Status FindPoisonedInput() const;
  void PoisonOutputs(const absl::Status& cause) const;
  void RemovePoisonFromOutputs() const;
  // For checks, before it runs. Kernels' writes are noted by their device.
  void NoteReplacedBytes() const;

  // If not 0, `Run` waits for the device and moves about this many bytes, so it never runs in a
  // call that must not block.
  virtual uint64_t host_bytes() const { return 0; }
  // Whether it keeps a buffer of the device's pools from `Run` until the command is complete.
  virtual bool holds_staging() const { return false; }

  // Whether `Run` does nothing but record dispatches, the same ones each time.
  virtual bool is_replayable() const { return false; }

  // A kernel's name, for the log and the timeline. Null if the command's type says it all.
  virtual const char* name() const { return nullptr; }

  virtual absl::Status Run(Stream&) { return absl::OkStatus(); }
  // Called after a successful `Run`, when the device has finished or faulted, before the command
  // ends.
  virtual void Conclude() {}

 protected:
  // For work that has no uses or accesses yet.
  void CopyParts(const Work& whole) {
    uses_ = whole.uses_;
    accesses_ = whole.accesses_;
  }

 private:
  struct PlacedAccess {
    Poison* poison;
    Footprint footprint;
    Access access;
    WrittenBytes* written = nullptr;
  };

  absl::InlinedVector<Use, 4> uses_;
  absl::InlinedVector<PlacedAccess, 4> accesses_;
};

}  // namespace cruller::core
