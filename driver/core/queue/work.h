// What a command does, apart from when it does it.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "driver/core/memory/memory.h"
#include "driver/core/queue/stream.h"

namespace cruller::core {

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

  // If not 0, `Run` waits for the device and moves about this many bytes, so it never runs in a
  // call that must not block.
  virtual uint64_t host_bytes() const { return 0; }
  // Whether it keeps a staging chunk from `Run` until the command is complete.
  virtual bool holds_staging() const { return false; }

  // A kernel's name, for the log and the timeline. Null if the command's type says it all.
  virtual const char* name() const { return nullptr; }

  virtual absl::Status Run(Stream&) { return absl::OkStatus(); }
  // Called after a successful `Run`, when the device has finished, before the command is complete.
  virtual void Conclude() {}

 private:
  absl::InlinedVector<Use, 4> uses_;
};

}  // namespace cruller::core
