// Turns a kernel into host machine code.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "simulator/translator/request.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace cruller::simulator::jit {

class Compiler {
 public:
  Compiler();
  ~Compiler();

  // Fails with kUnimplemented for a kernel that is left to the interpreter.
  absl::StatusOr<Reply> Compile(const Request& request) const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;  // For this processor.
};

}  // namespace cruller::simulator::jit
