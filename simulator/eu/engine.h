// The two ways to run a kernel's threads have this in common.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

// A kernel that is ready to run. Many host threads use one at once.
class Engine {
 public:
  virtual ~Engine() = default;

  // Runs the thread from `thread.next` until it stops. An endless loop must yield now and then.
  // The host rounds to nearest and keeps denormals on entry, and must do so again on return.
  virtual Stop Run(Thread& thread, Group& group) const = 0;
};

class Translator {
 public:
  virtual ~Translator() = default;

  // An engine for this dispatch of the kernel, from the translator's own cache if it has one.
  // An Unimplemented error leaves the dispatch to the interpreter; any other fails it.
  virtual absl::StatusOr<std::shared_ptr<const Engine>> Translate(
      const std::shared_ptr<const Kernel>& kernel, const Dispatch& dispatch) = 0;
};

}  // namespace cruller::simulator
