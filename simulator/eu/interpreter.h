// The reference engine: it starts at once, and can check and count everything.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "simulator/eu/kernel.h"
#include "simulator/eu/thread.h"

namespace cruller::simulator {

struct Operation;

// Many host threads may use one at once. The host must round to nearest and keep denormals.
class Interpreter {
 public:
  explicit Interpreter(std::shared_ptr<const Kernel> kernel);
  ~Interpreter();

  // Runs the thread from `thread.next` until it stops.
  Stop Run(Thread& thread, Group& group) const;

  // Executes one step that is not a branch or jump, on the channels in `thread.active`, and leaves
  // `thread.next` alone. The translator calls this for what it has no code of its own for.
  Stop Execute(uint32_t step, Thread& thread, Group& group) const;

 private:
  std::shared_ptr<const Kernel> kernel_;
  std::vector<Operation> operations_;  // One for each step, then an illegal one.
};

}  // namespace cruller::simulator
