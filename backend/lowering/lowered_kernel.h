// What shared lowering hands to a target. README.md describes the IR.
#pragma once

#include <memory>

#include "backend/program/program.h"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cruller::lowering {

struct LoweredKernel {
  std::unique_ptr<llvm::Module> module;
  llvm::Function* function = nullptr;
  // Complete but for the slots, `private_bytes` and the fields from `code` on, which a target
  // fills.
  program::Kernel kernel;
  bool optimize = true;
};

}  // namespace cruller::lowering
