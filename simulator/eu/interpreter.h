// The reference engine: it starts at once, and can check and count everything.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "simulator/eu/engine.h"

namespace cruller::simulator {

struct Operation;

class Interpreter final : public Engine {
 public:
  explicit Interpreter(std::shared_ptr<const Kernel> kernel);
  ~Interpreter() override;

  Stop Run(Thread& thread, Group& group) const override;

  // Executes one step that is not a branch or jump, on the channels in `thread.active`, and leaves
  // `thread.next` alone. The translator calls this for what it has no code of its own for.
  Stop Execute(uint32_t step, Thread& thread, Group& group) const;

 private:
  std::shared_ptr<const Kernel> kernel_;
  std::vector<Operation> operations_;  // One for each step.
};

}  // namespace cruller::simulator
