// What the executor asks of the second engine, which turns a kernel into host code.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "simulator/dispatch/dispatch.h"
#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

// Work-groups in linear order, x fastest, counted from Dispatch::group_start.
struct GroupRange {
  uint64_t first = 0;
  uint64_t count = 0;
};

// A kernel as host code. Many host threads use one at once.
class Translation {
 public:
  virtual ~Translation() = default;

  // Called once on each host thread, to run ranges until `next` gives an empty one. The threads of
  // `group` are ready to start, but for the group's ID. `cancel` may be null. The host rounds to
  // nearest and keeps denormals on entry.
  virtual absl::Status Run(Group& group, absl::FunctionRef<GroupRange()> next,
                           const std::atomic<bool>* cancel) const = 0;
};

class Translator {
 public:
  virtual ~Translator() = default;

  // The translation for this dispatch of the kernel if there is one already; else null.
  virtual std::shared_ptr<const Translation> Find(const std::shared_ptr<const Kernel>& kernel,
                                                  const Dispatch& dispatch) = 0;

  // Unimplemented and ResourceExhausted leave the dispatch to the interpreter; other errors fail
  // it.
  virtual absl::StatusOr<std::shared_ptr<const Translation>> Translate(
      const std::shared_ptr<const Kernel>& kernel, const Dispatch& dispatch) = 0;
};

}  // namespace cruller::simulator
