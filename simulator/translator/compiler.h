// Turns a kernel into host machine code. This header hides LLVM from the rest of the simulator.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "simulator/translator/context.h"

namespace cruller::simulator::jit {

class Compiler {
 public:
  virtual ~Compiler() = default;
  static absl::StatusOr<std::unique_ptr<Compiler>> Create();

  // The code may outlive the compiler.
  virtual absl::StatusOr<Code> Compile(const Outline& outline,
                                       const Specialization& specialization) = 0;
};

}  // namespace cruller::simulator::jit
